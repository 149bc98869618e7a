//! A first pass over a workbook's parts, which keeps none of their content.
//!
//! The workbook library loads shared strings and styles whole, so their sizes are checked here before it starts.
//! It also does not say which rows are hidden, so those are noted here.

use std::{
    collections::HashMap,
    io::{self, BufRead, BufReader, Cursor, Read},
};

use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use crate::{
    cases::import::{
        ROW_BYTES, UNPACKED_BYTES, past_limit, refused, row_too_long,
        table::{MOST_CELLS, MOST_ROWS_WITH_BLANKS},
        too_many_rows, too_much_unpacked,
    },
    refusal::Refusal,
    require,
    text::grouped,
};

const MOST_SHARED_STRINGS: usize = 1_000_000;
/// Excel itself stops at about 65,000 cell formats.
const MOST_DEFINITIONS: usize = 100_000;
/// Every style that uses a number format or a font holds a copy of its name.
const LONGEST_STYLE_NAME: usize = 512;

#[derive(Default)]
pub(super) struct Survey {
    /// The relationship id of each sheet, in the workbook's order.
    sheet_ids: Vec<String>,
    /// The part that each of the workbook's relationships leads to.
    targets: HashMap<String, String>,
    hidden_lines_by_part: HashMap<String, Vec<usize>>,
    rows: usize,
    cells: usize,
    shared_strings: usize,
    definitions: usize,
}

impl Survey {
    /// An archive can understate its sizes, so each part is really unpacked.
    pub fn take(bytes: &[u8]) -> Result<Self, Refusal> {
        let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?;
        let mut survey = Self::default();
        let mut room = UNPACKED_BYTES as u64;
        for index in 0..archive.len() {
            let part = archive.by_index(index).map_err(unreadable)?;
            require!(part.size() <= room, too_much_unpacked());
            let name = String::from_utf8_lossy(part.name_raw()).into_owned();
            let mut unpacked = BufReader::new(part.take(room + 1));
            survey.read_part(&name, &mut unpacked)?;
            io::copy(&mut unpacked, &mut io::sink()).map_err(unreadable)?;
            room = unpacked.get_ref().limit().checked_sub(1).ok_or_else(too_much_unpacked)?;
        }
        Ok(survey)
    }

    /// Returns the hidden lines of the sheet at this place in the workbook, in rising order.
    pub fn hidden_lines(&self, sheet: usize) -> &[usize] {
        let Some(target) = self.sheet_ids.get(sheet).and_then(|id| self.targets.get(id)) else { return &[] };
        let part = self.hidden_lines_by_part.iter().find(|(name, _)| name.ends_with(target.trim_start_matches('/')));
        part.map_or(&[], |(_, lines)| lines)
    }

    /// Reads as far as the part is XML. A picture soon stops being that.
    fn read_part(&mut self, name: &str, part: impl BufRead) -> Result<(), Refusal> {
        let mut reader = quick_xml::Reader::from_reader(part.take(0));
        reader.config_mut().check_end_names = false;
        let mut buffer = Vec::new();
        let mut line = 0;
        loop {
            buffer.clear();
            reader.get_mut().set_limit(ROW_BYTES as u64);
            let event = reader.read_event_into(&mut buffer);
            require!(reader.get_ref().limit() > 0, row_too_long());
            match event {
                Ok(Event::Start(element) | Event::Empty(element)) => self.note(name, &element, &mut line)?,
                Ok(Event::Eof) | Err(_) => return Ok(()),
                Ok(_) => {}
            }
        }
    }

    fn note(&mut self, part: &str, element: &BytesStart, line: &mut usize) -> Result<(), Refusal> {
        match element.local_name().as_ref() {
            "c" => count(&mut self.cells, MOST_CELLS, "cells")?,
            "si" => count(&mut self.shared_strings, MOST_SHARED_STRINGS, "different texts")?,
            "row" => {
                self.rows += 1;
                require!(self.rows <= MOST_ROWS_WITH_BLANKS, too_many_rows());
                *line =
                    attribute(element, "r").and_then(|number| number.parse().ok()).unwrap_or(line.saturating_add(1));
                if matches!(attribute(element, "hidden").as_deref(), Some("1" | "true")) {
                    self.hidden_lines_by_part.entry(part.to_owned()).or_default().push(*line);
                }
            }
            "numFmt" | "name" => {
                require!(
                    element.len() <= LONGEST_STYLE_NAME,
                    past_limit(&format!("{LONGEST_STYLE_NAME} bytes in a style"))
                );
                self.count_definition()?;
            }
            "xf" | "font" | "fill" | "border" | "definedName" => self.count_definition()?,
            "sheet" => {
                self.count_definition()?;
                self.sheet_ids.push(attribute(element, "id").unwrap_or_default());
            }
            "Relationship" if part.ends_with("workbook.xml.rels") => {
                self.count_definition()?;
                self.targets.extend(attribute(element, "Id").zip(attribute(element, "Target")));
            }
            _ => {}
        }
        Ok(())
    }

    fn count_definition(&mut self) -> Result<(), Refusal> {
        count(&mut self.definitions, MOST_DEFINITIONS, "styles, names and sheets")
    }
}

fn count(so_far: &mut usize, most: usize, what: &str) -> Result<(), Refusal> {
    *so_far += 1;
    require!(*so_far <= most, past_limit(&format!("{} {what}", grouped(most))));
    Ok(())
}

fn attribute(element: &BytesStart, name: &str) -> Option<String> {
    let mut attributes = element.attributes();
    let found =
        attributes.with_checks(false).flatten().find(|attribute| attribute.key.local_name().as_ref() == name)?;
    Some(found.value.into_owned())
}

pub(super) fn unreadable(_: impl std::error::Error) -> Refusal {
    refused("This is not an xlsx workbook, or it is damaged. Save it again as .xlsx or CSV.")
}
