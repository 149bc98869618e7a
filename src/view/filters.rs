//! How templates show amounts, times, counts and vocabulary.

use std::fmt::{self, Display};

use askama::{FastWritable, Result, Values, filter_fn, filters::HtmlSafe};
use switchproof_domain::{
    money::NanoUsd, releases::configuration::ANY_ROUTE, text, timestamp::Timestamp, traffic::embeddings,
};
use time::macros::format_description;

use crate::system::Clock;

/// An amount rounded for reading.
///
/// Written into a page, it carries the exact figure for "Show exact amounts". Formatted into a sentence, it is plain text.
pub struct Rounded {
    shown: NanoUsd,
    exact: NanoUsd,
}

impl Display for Rounded {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shown.fmt(formatter)
    }
}

impl HtmlSafe for Rounded {}

impl FastWritable for Rounded {
    fn write_into(&self, page: &mut dyn fmt::Write, _: &dyn Values) -> Result<()> {
        let Self { shown, exact } = self;
        if shown == exact {
            return Ok(write!(page, "{exact}")?);
        }
        Ok(write!(page, r#"<span class="rounded" title="{exact}"><span>{shown}</span></span>"#)?)
    }
}

#[filter_fn]
pub fn money(amount: &NanoUsd, _: &dyn Values) -> Result<Rounded> {
    Ok(Rounded { shown: amount.rounded(), exact: *amount })
}

/// Shows a maximum, which is never rounded down.
#[filter_fn]
pub fn at_most(amount: &NanoUsd, _: &dyn Values) -> Result<Rounded> {
    Ok(Rounded { shown: amount.rounded_up(), exact: *amount })
}

/// Shows what is left to spend, which is never rounded up.
#[filter_fn]
pub fn at_least(amount: &NanoUsd, _: &dyn Values) -> Result<Rounded> {
    Ok(Rounded { shown: amount.rounded_down(), exact: *amount })
}

/// Shows an estimate, which has no exact figure.
#[filter_fn]
pub fn roughly(amount: &NanoUsd, _: &dyn Values) -> Result<NanoUsd> {
    Ok(amount.roughly())
}

/// Returns what a thousand would cost, where this many cost the amount.
#[filter_fn]
pub fn per_thousand(amount: &NanoUsd, _: &dyn Values, count: i64) -> Result<NanoUsd> {
    Ok(NanoUsd::saturating(i128::from(amount.0) * 1000 / i128::from(count.max(1))))
}

/// Writes `31 Jan 2027`.
#[filter_fn]
pub fn date(at: &Timestamp, _: &dyn Values) -> Result<String> {
    day(*at)
}

/// Writes `31 Jan 2027, 12:00 UTC`.
#[filter_fn]
pub fn datetime(at: &Timestamp, _: &dyn Values) -> Result<String> {
    date_and_time(*at)
}

pub fn date_and_time(at: Timestamp) -> Result<String> {
    Ok(format!("{}, {:02}:{:02} UTC", day(at)?, at.datetime().hour(), at.datetime().minute()))
}

/// Writes `3 hours ago` within the last week, and the date otherwise.
#[filter_fn]
pub fn ago(at: &Timestamp, _: &dyn Values) -> Result<String> {
    let age = Clock::default().now() - *at;
    let (count, unit) = match (age.whole_days(), age.whole_hours(), age.whole_minutes()) {
        (_, _, 0) => return Ok("just now".into()),
        (_, 0, minutes @ 1..) => (minutes, "minute"),
        (0, hours @ 1.., _) => (hours, "hour"),
        (days @ 1..7, _, _) => (days, "day"),
        _ => return day(*at),
    };
    Ok(format!("{} ago", text::counted(count, unit)))
}

/// Writes `840 ms`, `2.4 s`.
#[filter_fn]
pub fn millis(millis: &i64, _: &dyn Values) -> Result<String> {
    Ok(if *millis < 1000 { format!("{millis} ms") } else { format!("{:.1} s", *millis as f64 / 1000.0) })
}

/// Writes `12,345`.
#[filter_fn]
pub fn grouped<T: Display>(number: T, _: &dyn Values) -> Result<String> {
    Ok(text::grouped(number))
}

/// Writes `1 case`, `1,200 cases`.
#[filter_fn]
pub fn counted<T: Display>(count: T, _: &dyn Values, noun: &str) -> Result<String> {
    Ok(text::counted(count, noun))
}

/// Writes `key_created` as `Key created`.
#[filter_fn]
pub fn words<T: Display>(word: T, _: &dyn Values) -> Result<String> {
    Ok(as_words(&word.to_string()))
}

pub fn as_words(word: &str) -> String {
    let words = word.replace('_', " ");
    let mut chars = words.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect()
}

/// Shows a route by its name, and `*` in words.
#[filter_fn]
pub fn route_name<T: Display>(route: T, _: &dyn Values) -> Result<String> {
    let route = route.to_string();
    Ok(match route.as_str() {
        ANY_ROUTE => "Default route".to_owned(),
        embeddings::UNROUTED => "Embeddings".to_owned(),
        _ => route,
    })
}

/// Returns what a screen reader says for a checklist's icon.
pub fn tone_in_words(tone: impl AsRef<str>) -> &'static str {
    match tone.as_ref() {
        "good" => "Yes",
        "bad" => "No",
        "warn" => "Warning",
        "info" => "Note",
        _ => "Not yet",
    }
}

fn day(at: Timestamp) -> Result<String> {
    let format = format_description!("[day padding:none] [month repr:short] [year]");
    at.datetime().format(format).map_err(askama::Error::custom)
}
