//! Reads `forms.txt`.

use itertools::Itertools;

pub struct Row {
    pub route: String,
    /// The form that uploads a file has none. It holds nothing typed, and the same file twice is one upload.
    pub page: Option<String>,
    pub typed: String,
    pub rival: Option<String>,
}

pub fn rows() -> Vec<Row> {
    let table = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/forms/forms.txt"));
    table.unwrap().lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(Row::read).collect()
}

impl Row {
    fn read(line: &str) -> Self {
        let line = line.replace('~', "/e/{env}");
        let (own, rival) = line.split_once(" | ").map_or((&*line, None), |(own, rival)| (own, Some(rival.to_owned())));
        let mut words = own.split_whitespace().map(str::to_owned);
        let (route, page) = words.next_tuple().expect(&line);
        Self { route, page: Some(page).filter(|page| page != "-"), typed: words.next().unwrap_or_default(), rival }
    }

    pub fn is_for_strangers(&self) -> bool {
        !self.route.starts_with("/e/") && self.route != "/sign-out"
    }
}
