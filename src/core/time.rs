//! Times as messages show them.

use std::fmt;

pub const SECOND_MS: i64 = 1000;
pub const HOUR_MS: i64 = 3600 * SECOND_MS;
pub const DAY_MS: i64 = 24 * HOUR_MS;
pub const YEAR_MS: i64 = 365 * DAY_MS + DAY_MS / 4;

/// An instant in Unix milliseconds. The two ends of `i64` stand for the infinities.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Utc(pub i64);

impl fmt::Display for Utc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.0, jiff::Timestamp::from_millisecond(self.0)) {
            (_, Ok(time)) => write!(f, "{} UTC", time.strftime("%Y-%m-%d %H:%M:%S%.3f")),
            (i64::MAX, _) => f.write_str("infinity"),
            (i64::MIN, _) => f.write_str("-infinity"),
            (ms, _) => write!(f, "about the year {}", 1970 + ms / YEAR_MS),
        }
    }
}

/// A length of time in milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span(pub i64);

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [(YEAR_MS, "years"), (DAY_MS, "days"), (HOUR_MS, "hours"), (SECOND_MS, "s")];
        match units.into_iter().find(|(length, _)| self.0 >= *length) {
            Some((length, name)) => write!(f, "{:.1} {name}", self.0 as f64 / length as f64),
            None => write!(f, "{} ms", self.0),
        }
    }
}
