//! CSV and TSV, as spreadsheets save them.

use std::io::Read;

use csv::{Reader, ReaderBuilder, StringRecord};

use super::{
    Lines,
    header::{self, ExtraCells},
};
use crate::{
    cases::import::{
        Mapping, ROW_BYTES, Table, on_line, refused, row_too_long,
        table::{LEADING_ROWS, MOST_COLUMNS, too_many_columns},
    },
    refusal::Refusal,
    require,
    text::spreadsheet,
};

/// These are in rising order of preference, for a file that fits several equally well.
const SEPARATORS: [u8; 4] = *b"|\t;,";
const SNIFFED_BYTES: usize = 512 * 1024;

pub(super) fn read(text: &str, mapping: &Mapping) -> Result<Table, Refusal> {
    let (separator, start) = match text.as_bytes() {
        // Excel lets a file declare its separator, on a first line of its own.
        [b's', b'e', b'p', b'=', separator, b'\r' | b'\n', ..] => (*separator, "sep=;".len()),
        _ => (SEPARATORS.into_iter().max_by_key(|separator| fit(text, *separator, mapping)).unwrap_or(b','), 0),
    };
    let (mut table, mut lines, mut record) = (Table::default(), Lines::new(text), StringRecord::new());
    let mut reader = reader(text.as_bytes()[start..].take(0), separator);
    let mut offset = start;
    loop {
        require!(!starts_too_wide(&text[offset..], separator), too_many_columns());
        // The reader keeps a whole row in memory, and eight bytes for each cell, so it is given one row's worth.
        reader.get_mut().set_limit(ROW_BYTES as u64);
        let read = reader.read_record(&mut record);
        require!(record.len() <= MOST_COLUMNS, too_many_columns());
        require!(reader.get_ref().limit() > 0, on_line(lines.at(offset), row_too_long()));
        if !read.map_err(|error| refused(format!("This is not readable as CSV: {error}")))? {
            break;
        }
        let end = start + reader.position().byte() as usize;
        let written = text[offset..end].trim_start_matches(['\r', '\n', '\u{feff}']);
        let line = lines.at(end - written.len());
        offset = end;
        let stray_quote = "a value opens with a double quote that does not close at its end. Put the whole value in \
                           double quotes, and write each quote inside it twice.";
        require!(is_well_quoted(written, &record), on_line(line, refused(stray_quote)));
        table.push(line, &record.iter().map(spreadsheet::unguarded).collect::<Vec<_>>())?;
    }
    Ok(table.with_header(mapping, ExtraCells::Refused))
}

/// Says whether the next row has too many cells before its first quote, which spares the reader from noting them all.
fn starts_too_wide(rest: &str, separator: u8) -> bool {
    let row = rest.bytes().take(ROW_BYTES).skip_while(|byte| matches!(byte, b'\r' | b'\n'));
    let unquoted = row.take_while(|byte| !matches!(byte, b'"' | b'\r' | b'\n'));
    unquoted.filter(|byte| *byte == separator).nth(MOST_COLUMNS).is_some()
}

fn reader<R: Read>(text: R, separator: u8) -> Reader<R> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text)
}

/// Ranks a separator: it should give a header that we know, of several columns, over rows of the same width.
fn fit(text: &str, separator: u8, mapping: &Mapping) -> (bool, bool, usize, usize) {
    let records =
        reader(&text.as_bytes()[..text.floor_char_boundary(SNIFFED_BYTES)], separator).into_records().flatten();
    let records: Vec<_> = records.filter(|record| !record.as_slice().trim().is_empty()).take(LEADING_ROWS).collect();
    let Some(position) = header::find(&records.iter().collect::<Vec<_>>(), mapping) else { return Default::default() };
    let (header, rows) = (&records[position], &records[position + 1..]);
    let even = rows.iter().filter(|row| row.len() == header.len()).count();
    (mapping.finds_input(header.iter()), header.len() > 1 && even > 0, even, header.len())
}

/// The CSV reader forgives a stray quote by swallowing the lines after it, which would silently lose cases.
fn is_well_quoted(written: &str, record: &StringRecord) -> bool {
    let mut rest = written;
    record.iter().all(|cell| {
        let after = match rest.strip_prefix('"') {
            Some(inside) => inside.strip_prefix(&cell.replace('"', "\"\"")).and_then(|end| end.strip_prefix('"')),
            None => rest.strip_prefix(cell),
        };
        rest = after.and_then(|after| after.get(1..)).unwrap_or_default();
        after.is_some()
    })
}
