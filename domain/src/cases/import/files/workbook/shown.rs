//! Writes a workbook's cells as their owner sees them: `00420`, `1,234.50` and `15%` are formatted numbers.

use std::{borrow::Cow, collections::HashMap};

use calamine::DataRef;
use ssfmt::{DateSystem, FormatOptions, NumberFormat};

/// Excel shows these two built-in formats in its reader's own order, which the file does not record.
const LOCAL_DATE: u32 = 14;
const LOCAL_DATE_AND_TIME: u32 = 22;

pub(super) struct CellFormats {
    options: FormatOptions,
    /// A format that cannot be read is `None`, and its numbers are written plainly.
    parsed: HashMap<String, Option<NumberFormat>>,
}

impl CellFormats {
    pub fn new(has_1904_epoch: bool) -> Self {
        let date_system = if has_1904_epoch { DateSystem::Date1904 } else { DateSystem::Date1900 };
        Self { options: FormatOptions { date_system, ..FormatOptions::default() }, parsed: HashMap::new() }
    }

    pub fn show<'a>(&mut self, value: &DataRef<'a>, format: Option<&calamine::NumberFormat>) -> Cow<'a, str> {
        let code = match format {
            Some(format) if format.format_id == Some(LOCAL_DATE) => "yyyy-mm-dd",
            Some(format) if format.format_id == Some(LOCAL_DATE_AND_TIME) => "yyyy-mm-dd hh:mm:ss",
            Some(format) => &format.format_code,
            None => "",
        };
        match value {
            DataRef::Empty | DataRef::Error(_) => Cow::Borrowed(""),
            DataRef::SharedString(text) => Cow::Borrowed(*text),
            DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone().into(),
            DataRef::Bool(truth) => Cow::Borrowed(if *truth { "TRUE" } else { "FALSE" }),
            DataRef::Int(number) => self.show_number(*number as f64, code).into(),
            DataRef::Float(number) => self.show_number(*number, code).into(),
            DataRef::DateTime(moment) if is_plain(code) => self.show_number(moment.as_f64(), "yyyy-mm-dd").into(),
            DataRef::DateTime(moment) => self.show_number(moment.as_f64(), code).into(),
        }
    }

    fn show_number(&mut self, number: f64, code: &str) -> String {
        let parse = || NumberFormat::parse(code).ok().filter(|_| !is_plain(code));
        let Some(format) = self.parsed.entry(code.to_owned()).or_insert_with(parse) else {
            // Excel keeps fifteen significant digits, which hides the noise of binary fractions.
            return format!("{number:.14e}").parse().unwrap_or(number).to_string();
        };
        // A typed 1.005 is stored just below that, and Excel still rounds it up.
        let nudged = if number.fract() == 0.0 { number } else { number * (1.0 + 2.0 * f64::EPSILON) };
        format.format(nudged, &self.options).trim().to_owned()
    }
}

fn is_plain(code: &str) -> bool {
    matches!(code, "" | "@") || code.eq_ignore_ascii_case("General")
}
