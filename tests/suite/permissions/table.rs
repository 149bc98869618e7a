//! Reads `routes.txt`.

use itertools::Itertools;
use reqwest::Method;
use switchproof::api::{ROOT, SCOPE};
use switchproof_domain::team::permission::Permission;

#[derive(PartialEq)]
pub enum Need {
    Nothing,
    RuntimeKey,
    Member { permissions: Vec<Permission>, session: bool },
}

pub struct Row {
    pub method: Method,
    /// As written, with its abbreviation and its parameters' values.
    pub path: String,
    pub need: Need,
    pub input: String,
}

pub fn rows() -> Vec<Row> {
    let table = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/permissions/routes.txt"));
    table.unwrap().lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(Row::read).collect()
}

impl Row {
    fn read(line: &str) -> Self {
        let mut words = line.split_whitespace();
        let (method, path, needs) = words.next_tuple().expect(line);
        let permissions = needs.split(',').filter(|need| !["member", "session"].contains(need));
        let need = match needs {
            "nothing" => Need::Nothing,
            "runtime-key" => Need::RuntimeKey,
            _ => Need::Member {
                permissions: permissions.map(|permission| permission.parse().expect(line)).collect(),
                session: needs.contains("session"),
            },
        };
        Self { method: method.parse().expect(line), path: path.to_owned(), need, input: words.join(" ") }
    }

    pub fn full_path(&self) -> String {
        self.path.strip_prefix("api").map_or_else(|| self.path.clone(), |rest| format!("{ROOT}{SCOPE}{rest}"))
    }

    /// As the router knows it.
    pub fn route(&self) -> String {
        let segment =
            |segment: &str| segment.split_once('=').map_or(segment.to_owned(), |(name, _)| format!("{name}}}"));
        self.full_path().split('/').map(segment).join("/")
    }

    pub fn is_page(&self) -> bool {
        self.path == "/" || self.path.starts_with("/e/")
    }

    pub fn names_a_scope(&self) -> bool {
        self.full_path().contains("{env}")
    }

    /// The key itself says which environment is meant.
    pub fn is_for_keys_only(&self) -> bool {
        !self.is_page() && !self.names_a_scope()
    }

    /// Whether the path names something of ours besides the scope.
    pub fn names_an_id(&self) -> bool {
        self.path.replace("{env}", "").contains('{') && !self.path.starts_with("/e/{env}/api")
    }
}
