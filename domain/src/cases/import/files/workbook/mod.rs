//! Excel workbooks, read cell by cell so that a sheet's declared size costs nothing.

mod shown;
mod survey;

use std::{borrow::Cow, collections::BTreeSet, io::Cursor, mem};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};

use self::{
    shown::CellFormats,
    survey::{Survey, unreadable},
};
use super::header::ExtraCells;
use crate::{
    cases::import::{
        Mapping, ROW_BYTES, Table, on_line, quoted_list, row_too_long,
        table::{MOST_COLUMNS, too_many_columns},
    },
    refusal::Refusal,
    require,
    text::counted,
};

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

/// A cover sheet or two may stand in front of the cases.
const SHEETS_TRIED: usize = 5;

/// Reads the first sheet with an input column, or else the first that holds anything.
pub(super) fn read(bytes: &[u8], mapping: &Mapping) -> Result<Table, Refusal> {
    let survey = Survey::take(bytes)?;
    let mut workbook = Workbook::new(Cursor::new(bytes)).map_err(unreadable)?;
    let sheets = workbook.sheets_metadata().iter().enumerate();
    let visible =
        sheets.filter(|(_, sheet)| sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet);
    let visible: Vec<_> = visible.map(|(index, sheet)| (index, sheet.name.clone())).collect();
    let mut read = |(index, name): &(usize, String)| -> Result<Table, Refusal> {
        let mut table = read_sheet(&mut workbook, name, survey.hidden_lines(*index))?;
        if visible.len() > 1 {
            let others = visible.iter().map(|(_, other)| other.as_str()).filter(|other| other != name);
            table.notices.push(format!("Only the sheet “{name}” was read, not {}.", quoted_list(others)));
        }
        Ok(table.with_header(mapping, ExtraCells::Remarks))
    };
    // The fallback is read a second time, so that only one sheet is ever in memory.
    let mut fallback = None;
    for sheet in visible.iter().take(SHEETS_TRIED) {
        let table = read(sheet)?;
        if visible.len() == 1 || mapping.finds_input(table.columns.iter().map(String::as_str)) {
            return Ok(table);
        }
        if !table.leading_lines.is_empty() {
            fallback.get_or_insert(sheet);
        }
    }
    fallback.map_or_else(|| Ok(Table::default()), read)
}

fn read_sheet(workbook: &mut Workbook, name: &str, hidden_lines: &[usize]) -> Result<Table, Refusal> {
    let mut formats = CellFormats::new(workbook.has_1904_epoch());
    let mut reader = workbook.worksheet_cells_reader(name).map_err(unreadable)?;
    let mut table = Table::default();
    let mut row = SheetRow::default();
    let (mut left_out, mut with_errors) = (BTreeSet::new(), BTreeSet::new());
    while let Some((cell, style)) = reader.next_cell_with_style_id().map_err(unreadable)? {
        let (line, column) = (cell.get_position().0 as usize + 1, cell.get_position().1 as usize);
        let value = cell.get_value();
        if matches!(value, DataRef::Empty) {
            continue;
        }
        if hidden_lines.binary_search(&line).is_ok() {
            left_out.insert(line);
            continue;
        }
        if matches!(value, DataRef::Error(_)) {
            with_errors.insert(line);
            continue;
        }
        if line != row.line {
            let finished = mem::replace(&mut row, SheetRow { line, ..SheetRow::default() });
            table.push(finished.line, &finished.cells)?;
        }
        let format = reader.styles().get(style).and_then(|style| style.number_format.as_ref());
        row.set(column, formats.show(value, format))?;
    }
    table.push(row.line, &row.cells)?;
    if let Some(first) = left_out.first() {
        table.notices.push(format!("Left out {}, from line {first} on.", counted(left_out.len(), "hidden row")));
    }
    if let Some(first) = with_errors.first() {
        let rows = counted(with_errors.len(), "row");
        table.notices.push(format!("Errors, such as #N/A, were read as empty: {rows}, from line {first} on."));
    }
    Ok(table)
}

/// Many cells can name one shared string, so a row borrows its texts and counts them before any is copied.
#[derive(Default)]
struct SheetRow<'a> {
    line: usize,
    cells: Vec<Cow<'a, str>>,
    bytes: usize,
}

impl<'a> SheetRow<'a> {
    fn set(&mut self, column: usize, text: Cow<'a, str>) -> Result<(), Refusal> {
        if text.is_empty() {
            return Ok(());
        }
        self.bytes += text.len();
        require!(self.bytes <= ROW_BYTES, on_line(self.line, row_too_long()));
        require!(column < MOST_COLUMNS, too_many_columns());
        self.cells.resize(self.cells.len().max(column + 1), Cow::Borrowed(""));
        self.cells[column] = text;
        Ok(())
    }
}
