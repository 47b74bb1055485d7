//! A `timestamptz`, over its whole range and with its infinities.

use super::abi::{argument, result};
use crate::pg::versions::{date_as_instant, timestamp_as_instant};
use pgrx::pg_sys::{self, Datum};
use snowflake_id_core::Error;
use snowflake_id_core::time::Utc;
use std::ops::Range;

/// Microseconds since 2000.
#[derive(Clone, Copy)]
pub struct Timestamp(i64);
argument!(Timestamp, |datum| Timestamp(datum.value() as i64));
result!(Timestamp, "timestamptz", |Timestamp(us)| Datum::from(us));

/// A `timestamp` or a `date`, as the instant that a comparison takes it for: in the session's time
/// zone, and an infinity where that is out of range.
pub struct LocalTime(pub Timestamp);
argument!(LocalTime, |datum| LocalTime(Timestamp(timestamp_as_instant(datum.value() as i64))));

pub struct LocalDate(pub Timestamp);
argument!(LocalDate, |datum| LocalDate(Timestamp(date_as_instant(datum.value() as i32))));
pgrx::impl_sql_translatable!(LocalTime, arg_only = "timestamp");
pgrx::impl_sql_translatable!(LocalDate, arg_only = "date");

impl Timestamp {
    const EPOCH_MS: i64 = 946_684_800_000;
    /// From 1970 to the end of timestamptz, in the year 294276.
    const UNIX_MS: Range<i64> = 0..9_223_371_331_200_000 + Self::EPOCH_MS;

    /// What `now()` gives.
    pub fn of_transaction() -> Self {
        // SAFETY: it only reads a variable of this process.
        Self(unsafe { pg_sys::GetCurrentTransactionStartTimestamp() })
    }

    /// Rounds down. The infinities become the ends of `i64`.
    #[inline]
    pub fn unix_ms(self) -> i64 {
        match self.0 {
            i64::MIN | i64::MAX => self.0,
            us => us.div_euclid(1000) + Self::EPOCH_MS,
        }
    }

    /// The microsecond before; an infinity stays.
    pub fn previous(self) -> Self {
        Self(if self.0 == i64::MAX { self.0 } else { self.0.saturating_sub(1) })
    }

    #[inline]
    pub fn from_unix_ms(ms: i64) -> Result<Self, Error> {
        if Self::UNIX_MS.contains(&ms) {
            Ok(Self((ms - Self::EPOCH_MS) * 1000))
        } else {
            Err(Self::misfit(ms))
        }
    }

    /// For limits, where a time too late to show is as good as none.
    pub fn or_infinity(ms: i64) -> Self {
        Self::from_unix_ms(ms.max(0)).unwrap_or(Self(i64::MAX))
    }

    /// For the times inside UUIDs, all of which fit.
    pub fn from_unix_us(us: i64) -> Self {
        Self(us - Self::EPOCH_MS * 1000)
    }

    #[cold]
    fn misfit(ms: i64) -> Error {
        let Range { start, end } = Self::UNIX_MS;
        Error::TimeRange {
            at: Utc(ms),
            what: "timestamptz".into(),
            from: Utc(start),
            until: Utc(end),
        }
    }
}
