//! Excel workbooks, read cell by cell so that a sheet's declared size costs nothing.

use std::io::{self, Cursor, Read};

use bigdecimal::{BigDecimal, RoundingMode, ToPrimitive};
use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use zip::ZipArchive;

use super::{
    Mapping, Table, UNPACKED_BYTES, quoted_list, refused,
    table::{MOST_COLUMNS, too_many_columns},
    too_much_unpacked,
};
use crate::{refusal::Refusal, require};

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

/// A cover sheet or two may stand in front of the cases.
const SHEETS_TRIED: usize = 5;

fn unreadable(_: impl std::error::Error) -> Refusal {
    refused("This is not an xlsx workbook, or it is damaged. Save it again as .xlsx or CSV.")
}

/// Reads the first sheet with an input column, or else the first that holds anything.
pub(super) fn read(bytes: &[u8], mapping: &Mapping) -> Result<Table, Refusal> {
    check_unpacked_size(bytes)?;
    let mut workbook = Workbook::new(Cursor::new(bytes)).map_err(unreadable)?;
    let sheets = workbook.sheets_metadata().iter();
    let sheets = sheets.filter(|sheet| sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet);
    let names: Vec<_> = sheets.map(|sheet| sheet.name.clone()).collect();
    let mut fallback = None;
    for name in names.iter().take(SHEETS_TRIED) {
        let cells = read_sheet(&mut workbook, name)?;
        if cells.rows.is_empty() {
            continue;
        }
        let mut table = cells.with_header(mapping);
        if let Ok(table) = table.as_mut()
            && names.len() > 1
        {
            let others = quoted_list(names.iter().filter(|other| *other != name).map(String::as_str));
            table.notices.push(format!("Only the sheet “{name}” was read, not {others}."));
        }
        if table.as_ref().is_ok_and(|table| mapping.finds_input(table.columns.iter().map(String::as_str))) {
            return table;
        }
        fallback.get_or_insert(table);
    }
    fallback.unwrap_or_else(|| Ok(Table::default()))
}

/// An archive can understate its sizes, so each part is really unpacked, and thrown away.
fn check_unpacked_size(bytes: &[u8]) -> Result<(), Refusal> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?;
    let mut room = UNPACKED_BYTES as u64;
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(unreadable)?;
        require!(part.size() <= room, too_much_unpacked());
        let unpacked = io::copy(&mut part.take(room + 1), &mut io::sink()).map_err(unreadable)?;
        room = room.checked_sub(unpacked).ok_or_else(too_much_unpacked)?;
    }
    Ok(())
}

fn read_sheet(workbook: &mut Workbook, name: &str) -> Result<Table, Refusal> {
    let mut reader = workbook.worksheet_cells_reader(name).map_err(unreadable)?;
    let (mut table, mut line, mut cells) = (Table::default(), 0, Vec::<String>::new());
    while let Some((cell, style)) = reader.next_cell_with_style_id().map_err(unreadable)? {
        let format = reader.styles().get(style).and_then(|style| style.number_format.as_ref());
        let text = shown(cell.get_value(), format.map_or("", |format| &format.format_code));
        if text.is_empty() {
            continue;
        }
        let (row, column) = (cell.get_position().0 as usize, cell.get_position().1 as usize);
        require!(column < MOST_COLUMNS, too_many_columns());
        if row + 1 != line {
            table.push(line, &std::mem::take(&mut cells))?;
            line = row + 1;
        }
        cells.resize(cells.len().max(column + 1), String::new());
        cells[column] = text;
    }
    table.push(line, &cells)?;
    Ok(table)
}

/// A cell as its owner sees it. Dates are written year first.
fn shown(value: &DataRef, format: &str) -> String {
    match value {
        DataRef::Empty => String::new(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::Bool(truth) => truth.to_string().to_uppercase(),
        DataRef::Int(number) => shown_number(*number as f64, format),
        DataRef::Float(number) => shown_number(*number, format),
        DataRef::Error(error) => error.to_string(),
        DataRef::DateTime(moment) => {
            let (year, month, day, hour, minute, second, _) = moment.to_ymd_hms_milli();
            let (date, time) = (format!("{year}-{month:02}-{day:02}"), format!("{hour:02}:{minute:02}:{second:02}"));
            match moment.as_f64() {
                days if days < 1.0 => time,
                days if days.fract() == 0.0 => date,
                _ => format!("{date} {time}"),
            }
        }
    }
}

/// Follows the formats that keep `00420`, `1.10` and `15%` looking as typed; under any other, the plain number.
fn shown_number(number: f64, format: &str) -> String {
    let (digits, scale, sign) = format.strip_suffix('%').map_or((format, 1.0, ""), |digits| (digits, 100.0, "%"));
    // Excel shows fifteen significant digits, which hides the noise of binary fractions.
    let significant = |number: f64| format!("{number:.14e}");
    let follows = (1..=30).contains(&digits.len()) && digits.chars().all(|char| matches!(char, '0' | '.'));
    match significant(number * scale).parse::<BigDecimal>() {
        Ok(exact) if follows => {
            let decimals = digits.split_once('.').map_or(0, |(_, decimals)| decimals.len());
            // Excel rounds a tie away from zero, where formatting a float rounds it to even.
            let rounded = exact.with_scale_round(decimals as i64, RoundingMode::HalfUp).to_f64().unwrap_or(number);
            format!("{rounded:0width$.decimals$}{sign}", width = digits.len())
        }
        _ => significant(number).parse().unwrap_or(number).to_string(),
    }
}
