//! The cells of a file, whatever its format, and the limits on how many there may be.

use csv::StringRecord;

use super::{LogSummary, UNPACKED_BYTES, log::LogColumns, past_limit, too_many_rows, too_much_unpacked};
use crate::{limits, refusal::Refusal, require, text::grouped};

pub(super) const MOST_COLUMNS: usize = 256;
pub(super) const MOST_CELLS: usize = 5_000_000;
/// A spreadsheet may save all of its million rows, blank or not.
pub(super) const MOST_ROWS_WITH_BLANKS: usize = 1_200_000;
/// The header is looked for among this many rows, which do not count as cases.
pub(super) const LEADING_ROWS: usize = 30;

#[derive(Debug, Default)]
pub struct Table {
    pub(super) columns: Vec<String>,
    pub(super) rows: Vec<Row>,
    pub(super) notices: Vec<String>,
    /// Its columns are the variables of a prompt that promptfoo keeps in another file.
    pub(super) holds_variables: bool,
    pub(super) header_line: Option<usize>,
    pub(super) leading_lines: Vec<(usize, String)>,
    /// This says why the rows give no cases. It is held back so that a preview can offer another header or other paths.
    pub(super) fault: Option<Refusal>,
    /// Other columns were taken from inside these.
    pub(super) entered: Vec<usize>,
    pub(super) log: Option<LogColumns>,
    rows_read: usize,
    cells: usize,
    bytes: usize,
}

#[derive(Debug)]
pub(super) struct Row {
    pub line: usize,
    /// Blank cells at the end are not kept.
    pub cells: StringRecord,
    /// This counts how many cells the file gave, blank ones included.
    pub width: usize,
}

impl Row {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default()
    }

    /// Returns a cell unless it is blank.
    pub fn filled(&self, column: usize) -> Option<&str> {
        Some(self.cell(column)).filter(|cell| !cell.trim().is_empty())
    }
}

pub(super) fn too_many_columns() -> Refusal {
    past_limit(&format!("{MOST_COLUMNS} columns"))
}

impl Table {
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    pub fn log(&self) -> Option<&LogSummary> {
        self.log.as_ref().map(|log| &log.summary)
    }

    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    /// Returns the line that was taken for the header: 0 for none, and `None` in a format that has no header.
    pub fn header_line(&self) -> Option<usize> {
        self.header_line
    }

    /// Returns the number and the start of each line that could be the header.
    pub fn leading_lines(&self) -> &[(usize, String)] {
        &self.leading_lines
    }

    /// Returns each row, with a cell for every column.
    pub fn rows(&self) -> impl Iterator<Item = Vec<&str>> {
        self.rows.iter().map(|row| (0..self.columns.len()).map(|column| row.cell(column)).collect())
    }

    pub(super) fn filled_cells(&self, column: usize) -> impl Iterator<Item = &str> {
        self.rows.iter().filter_map(move |row| row.filled(column))
    }

    /// Keeps a row unless it is blank.
    pub(super) fn push(&mut self, line: usize, cells: &[impl AsRef<str>]) -> Result<(), Refusal> {
        self.rows_read += 1;
        require!(self.rows_read <= MOST_ROWS_WITH_BLANKS, too_many_rows());
        let width = cells.len();
        let Some(last) = cells.iter().rposition(|cell| !cell.as_ref().trim().is_empty()) else { return Ok(()) };
        let cells = &cells[..=last];
        let bytes = cells.iter().map(|cell| cell.as_ref().len()).sum();
        self.cells += cells.len();
        self.bytes += bytes;
        require!(self.rows.len() < limits::UPLOAD_ROWS + LEADING_ROWS, too_many_rows());
        require!(self.cells <= MOST_CELLS, past_limit(&format!("{} values", grouped(MOST_CELLS))));
        require!(self.bytes <= UNPACKED_BYTES, too_much_unpacked());
        let mut record = StringRecord::with_capacity(bytes, cells.len());
        record.extend(cells);
        self.rows.push(Row { line, cells: record, width });
        Ok(())
    }
}
