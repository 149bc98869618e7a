//! Finds the header of a CSV file or a sheet, which may stand below a title, and names the columns by it.

use std::iter;

use csv::StringRecord;

use crate::{
    cases::import::{
        Mapping, Table, on_line, refused,
        table::{LEADING_ROWS, Row},
    },
    refusal::Refusal,
    require, text,
};

/// Says what a cell to the right of the header's last one is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ExtraCells {
    /// In a sheet, someone wrote a remark beside the table.
    Remarks,
    /// In a CSV file, a separator may have cut a cell in two.
    Refused,
}

/// Returns the header's place among the first rows of a file.
pub(super) fn find(leading: &[&StringRecord], mapping: &Mapping) -> Option<usize> {
    let known_names = |row: &StringRecord| row.iter().filter(|name| mapping.knows_column(name)).count();
    let is_unmistakable = |row: &&StringRecord| mapping.finds_input(row.iter()) && known_names(row) > 1;
    if let Some(place) = leading.iter().position(is_unmistakable) {
        return Some(place);
    }
    // One known name could be a case's label, so the search ends at the first row that is as full as most are.
    let widths: Vec<_> = leading.iter().map(|row| row.iter().filter(|cell| !cell.trim().is_empty()).count()).collect();
    let rows_as_wide = |width: usize| widths.iter().filter(|other| **other == width).count();
    let usual = widths.iter().copied().max_by_key(|width| (rows_as_wide(*width), *width))?;
    let first_full = widths.iter().position(|width| *width >= usual)?;
    let names_input = |place: &usize| mapping.finds_input(leading[*place].iter());
    // A title with a date beside it is as full as a row of two columns, so the row after it gets a chance too.
    let starts_with_input =
        |place: &usize| leading.get(*place).is_some_and(|row| mapping.finds_input(row.iter().take(1)));
    let below_title = Some(first_full + 1).filter(starts_with_input);
    (0..=first_full).filter(names_input).max_by_key(|place| widths[*place]).or(below_title).or(Some(first_full))
}

impl Table {
    /// Takes the header out of the rows, with whatever stands above it, and names the columns.
    pub(super) fn with_header(mut self, mapping: &Mapping, extra_cells: ExtraCells) -> Self {
        let start_of = |row: &Row| text::preview(&row.cells.iter().map(text::preview).collect::<Vec<_>>().join(", "));
        self.leading_lines = self.rows.iter().take(LEADING_ROWS).map(|row| (row.line, start_of(row))).collect();
        self.fault = self.take_header(mapping, extra_cells).err();
        self
    }

    fn take_header(&mut self, mapping: &Mapping, extra_cells: ExtraCells) -> Result<(), Refusal> {
        let place = match mapping.header_line {
            Some(0) => None,
            Some(line) => {
                let blank = || refused(format!("Line {line} is blank or missing, so it cannot be the header."));
                Some(self.rows.iter().position(|row| row.line == line).ok_or_else(|| blank().at("header_line"))?)
            }
            None => find(&self.rows.iter().take(LEADING_ROWS).map(|row| &row.cells).collect::<Vec<_>>(), mapping),
        };
        let Some(place) = place else {
            self.header_line = Some(0);
            self.name_columns(&StringRecord::new());
            return Ok(());
        };
        let header = self.rows.remove(place);
        self.header_line = Some(header.line);
        if place > 0 {
            self.rows.drain(..place);
            self.notices.push(format!("The header is on line {}. What stands above it was left out.", header.line));
        }
        self.name_columns(&header.cells);
        for row in &self.rows {
            if extra_cells == ExtraCells::Refused {
                row.require_within(&header)?;
            }
            row.require_no_markdown()?;
        }
        if let Some(repeat) = self.rows.iter().find(|row| row.cells == header.cells) {
            self.notices.push(format!("Rows that repeat the header were left out, from line {} on.", repeat.line));
            self.rows.retain(|row| row.cells != header.cells);
        }
        if header.cells.len() > 1 && header.cells.iter().skip(1).all(|name| name.starts_with(' ')) {
            self.rows.iter_mut().try_for_each(Row::drop_spaces_after_separators)?;
        }
        Ok(())
    }

    /// A column that the header does not name is known by its number.
    fn name_columns(&mut self, header: &StringRecord) {
        let width = self.rows.iter().map(|row| row.cells.len()).fold(header.len(), usize::max);
        let names = header.iter().map(str::trim).chain(iter::repeat("")).take(width);
        let name = |(index, name): (usize, &str)| match name {
            "" => format!("column {}", index + 1),
            name => name.to_owned(),
        };
        self.columns = names.enumerate().map(name).collect();
        self.holds_variables = self.columns.iter().any(|name| name.starts_with("__expected"));
    }
}

impl Row {
    /// A spreadsheet pads every line to one width, so an unnamed column is safe only in a row as wide as the header.
    fn require_within(&self, header: &Self) -> Result<(), Refusal> {
        if self.cells.len() <= header.cells.len() || self.width == header.width {
            return Ok(());
        }
        let cause = format!(
            "this row has {} values, but the header on line {} names {}. Name every column, and put a value that holds \
             the separator in double quotes.",
            self.cells.len(),
            header.line,
            header.cells.len()
        );
        Err(on_line(self.line, refused(cause)))
    }

    /// Markdown's own lines would otherwise become cases.
    fn require_no_markdown(&self) -> Result<(), Refusal> {
        let cells = || self.cells.iter().map(str::trim).filter(|cell| !cell.is_empty());
        let fence = "this closes a code fence. Remove it, and whatever stands outside the fence.";
        require!(!cells().eq(["```"]), on_line(self.line, refused(fence)));
        let is_rule = |cell: &str| cell.contains("--") && cell.trim_matches(':').bytes().all(|byte| byte == b'-');
        let rule = "this is the rule of a Markdown table. Paste the table into a spreadsheet, and save it as CSV.";
        require!(self.cells.len() < 2 || !cells().all(is_rule), on_line(self.line, refused(rule)));
        Ok(())
    }

    /// Mends a file that is typed `like, this`, as its header shows.
    fn drop_spaces_after_separators(&mut self) -> Result<(), Refusal> {
        let unread_quote = || on_line(self.line, refused("remove the space in front of the quoted value."));
        require!(!self.cells.iter().skip(1).any(|cell| cell.starts_with(" \"")), unread_quote());
        let later = self.cells.iter().skip(1).map(|cell| cell.strip_prefix(' ').unwrap_or(cell));
        self.cells = self.cells.iter().take(1).chain(later).collect();
        Ok(())
    }
}
