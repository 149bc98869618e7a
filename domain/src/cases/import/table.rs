//! The cells of a file, whatever its format, and the limits on how many there may be.

use csv::StringRecord;

use super::{Mapping, UNPACKED_BYTES, on_line, past_limit, refused, too_many_rows, too_much_unpacked};
use crate::{limits, refusal::Refusal, require, text::grouped};

pub(super) const MOST_COLUMNS: usize = 256;
const MOST_CELLS: usize = 5_000_000;
/// How many rows are looked at to find the header.
pub(super) const LEADING_ROWS: usize = 30;

#[derive(Debug, Default)]
pub struct Table {
    pub(super) columns: Vec<String>,
    pub(super) rows: Vec<Row>,
    pub(super) notices: Vec<String>,
    /// Its columns are the variables of a prompt that promptfoo keeps in another file.
    pub(super) holds_variables: bool,
    cells: usize,
    bytes: usize,
}

#[derive(Debug)]
pub(super) struct Row {
    pub line: usize,
    pub cells: StringRecord,
}

impl Row {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default()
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

    /// For a file that is typed `like, this`, as its header shows.
    fn drop_spaces_after_separators(&mut self) -> Result<(), Refusal> {
        let unread_quote = || on_line(self.line, refused("remove the space in front of the quoted cell."));
        require!(!self.cells.iter().skip(1).any(|cell| cell.starts_with(" \"")), unread_quote());
        let later = self.cells.iter().skip(1).map(|cell| cell.strip_prefix(' ').unwrap_or(cell));
        self.cells = self.cells.iter().take(1).chain(later).collect();
        Ok(())
    }
}

fn filled(cells: &StringRecord) -> usize {
    cells.iter().filter(|cell| !cell.trim().is_empty()).count()
}

pub(super) fn too_many_columns() -> Refusal {
    past_limit(&format!("{MOST_COLUMNS} columns"))
}

/// The header is the first row that names a column we look for, or that is as full as most rows are.
pub(super) fn header_among(leading: &[&StringRecord], mapping: &Mapping) -> Option<usize> {
    let widths: Vec<_> = leading.iter().map(|cells| filled(cells)).collect();
    let usual = widths.iter().max_by_key(|width| (widths.iter().filter(|other| other == width).count(), **width))?;
    leading.iter().zip(&widths).position(|(cells, width)| width >= usual || mapping.finds_input(cells.iter()))
}

impl Table {
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    /// Each row, with a cell for every column.
    pub fn rows(&self) -> impl Iterator<Item = Vec<&str>> {
        self.rows.iter().map(|row| (0..self.columns.len()).map(|column| row.cell(column)).collect())
    }

    pub(super) fn filled_cells(&self, column: usize) -> impl Iterator<Item = &str> {
        self.rows.iter().map(move |row| row.cell(column)).filter(|cell| !cell.trim().is_empty())
    }

    /// Keeps a row unless it is blank.
    pub(super) fn push(&mut self, line: usize, cells: &[impl AsRef<str>]) -> Result<(), Refusal> {
        let Some(last) = cells.iter().rposition(|cell| !cell.as_ref().trim().is_empty()) else { return Ok(()) };
        let cells = &cells[..=last];
        let bytes = cells.iter().map(|cell| cell.as_ref().len()).sum();
        self.cells += cells.len();
        self.bytes += bytes;
        require!(self.rows.len() < limits::UPLOAD_ROWS + LEADING_ROWS, too_many_rows());
        require!(self.cells <= MOST_CELLS, past_limit(&format!("{} cells", grouped(MOST_CELLS))));
        require!(self.bytes <= UNPACKED_BYTES, too_much_unpacked());
        let mut record = StringRecord::with_capacity(bytes, cells.len());
        record.extend(cells);
        self.rows.push(Row { line, cells: record });
        Ok(())
    }

    /// Takes the columns' names from the header row, for formats that have one.
    pub(super) fn with_header(mut self, mapping: &Mapping) -> Result<Self, Refusal> {
        let leading: Vec<_> = self.rows.iter().take(LEADING_ROWS).map(|row| &row.cells).collect();
        let Some(position) = header_among(&leading, mapping) else { return Ok(self) };
        let header = self.rows.remove(position);
        if position > 0 {
            self.rows.drain(..position);
            self.notices.push(format!("The header is on line {}. What stands above it was left out.", header.line));
        }
        if let Some(row) = self.rows.iter().find(|row| row.cells.len() > header.cells.len()) {
            let cause = format!(
                "this row has {} cells, but the header on line {} names {}. Name every column, and put a cell that \
                 holds the separator in double quotes.",
                row.cells.len(),
                header.line,
                header.cells.len()
            );
            return Err(on_line(row.line, refused(cause)));
        }
        self.rows.iter().try_for_each(Row::require_no_markdown)?;
        if let Some(repeat) = self.rows.iter().find(|row| row.cells == header.cells) {
            self.notices.push(format!("Rows that repeat the header were left out, from line {} on.", repeat.line));
            self.rows.retain(|row| row.cells != header.cells);
        }
        if header.cells.len() > 1 && header.cells.iter().skip(1).all(|name| name.starts_with(' ')) {
            self.rows.iter_mut().try_for_each(Row::drop_spaces_after_separators)?;
        }
        let name = |(index, name): (usize, &str)| match name.trim() {
            "" => format!("column {}", index + 1),
            name => name.to_owned(),
        };
        self.columns = header.cells.iter().enumerate().map(name).collect();
        self.holds_variables = self.columns.iter().any(|name| name.starts_with("__expected"));
        Ok(self)
    }
}
