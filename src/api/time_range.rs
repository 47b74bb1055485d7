//! The calls that the planner writes into a range of keys. None of them fails for any time.

use crate::pg::types::{LocalDate, LocalTime, SqlLayout, SqlUlid, Timestamp};
use pgrx::pg_extern;
use snowflake_id_core::format::sequencer::Millisecond;
use snowflake_id_core::format::ulid::Ulid;
use snowflake_id_core::time_range::Comparison;

/// The outermost millisecond that can satisfy the comparison, and whether it is the last.
fn edge(at: Timestamp, strategy: i32) -> (i64, bool) {
    match Comparison::from_strategy(strategy) {
        Some(Comparison::Before) => (at.previous().unix_ms(), true),
        Some(Comparison::UpTo) => (at.unix_ms(), true),
        _ => (at.unix_ms(), false),
    }
}

#[pg_extern(sql = false)]
fn snowflake_key_bound(at: Timestamp, strategy: i32, layout: SqlLayout) -> i64 {
    match edge(at, strategy) {
        (time_ms, true) => layout.get().last_id_at(time_ms),
        (time_ms, false) => layout.get().first_id_at(time_ms),
    }
}

#[pg_extern(sql = false)]
fn ulid_key_bound(at: Timestamp, strategy: i32) -> SqlUlid {
    let (time_ms, is_last) = edge(at, strategy);
    SqlUlid(Ulid::at(Millisecond::clamped(time_ms), if is_last { u128::MAX } else { 0 }))
}

#[pg_extern(sql = false)]
fn snowflake_instant_of_time(at: LocalTime) -> Timestamp {
    at.0
}

#[pg_extern(sql = false)]
fn snowflake_instant_of_date(at: LocalDate) -> Timestamp {
    at.0
}
