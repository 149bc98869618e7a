//! Instants, kept as UTC milliseconds because integers sort alike in every database.

use std::{
    fmt,
    ops::{Add, Sub},
    str::FromStr,
};

pub use time::Duration;
use time::{OffsetDateTime, UtcOffset, format_description::well_known::Rfc3339};

use crate::refusal::Refusal;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(pub i64);

impl Timestamp {
    pub fn datetime(self) -> OffsetDateTime {
        OffsetDateTime::UNIX_EPOCH.saturating_add(Duration::milliseconds(self.0))
    }

    pub fn start_of_day(self) -> Self {
        self.datetime().date().midnight().assume_utc().into()
    }

    pub fn start_of_month(self) -> Self {
        self.start_of_day() - Duration::days(i64::from(self.datetime().day()) - 1)
    }
}

impl From<OffsetDateTime> for Timestamp {
    fn from(datetime: OffsetDateTime) -> Self {
        Self(datetime.unix_timestamp() * 1000 + i64::from(datetime.millisecond()))
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0 + duration.whole_milliseconds() as i64)
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        self + -duration
    }
}

impl Sub for Timestamp {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        Duration::milliseconds(self.0 - earlier.0)
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.datetime().format(&Rfc3339).map_err(|_| fmt::Error)?)
    }
}

impl FromStr for Timestamp {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        OffsetDateTime::parse(text, &Rfc3339)
            .ok()
            .and_then(|datetime| datetime.checked_to_offset(UtcOffset::UTC))
            .filter(|datetime| datetime.year() >= 0)
            .map(Self::from)
            .ok_or_else(|| Refusal::invalid("A time is written like 2027-01-31T12:00:00Z."))
    }
}

written_as_string!(Timestamp, r"^\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d:\d\d)$");
stored_as!(Timestamp, i64, |time| time.0, |millis| Ok(Timestamp(millis)));
