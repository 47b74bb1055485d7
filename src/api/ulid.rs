//! The `ulid` type. It is stored like a uuid, and borrows that type's comparisons and binary I/O.

use super::random;
use crate::pg::OrRaise;
use crate::pg::types::{CInput, DigitsOutput, SoftErrors, SqlUlid, Timestamp};
use pgrx::pg_extern;
use snowflake_id_core::format::sequencer::Millisecond;
use snowflake_id_core::format::ulid::Ulid;
use snowflake_id_core::format::uuids;

#[pg_extern(sql = false)]
fn ulid_in(input: CInput<'_>, errors: SoftErrors) -> Option<SqlUlid> {
    Ulid::parse_plain(input.0.0).or_else(|| errors.catch(input.0.to_str().parse())).map(SqlUlid)
}

#[pg_extern(sql = false)]
fn ulid_out(ulid: SqlUlid) -> DigitsOutput {
    DigitsOutput(ulid.0.written())
}

#[pg_extern(sql = false)]
fn ulid_smaller(left: SqlUlid, right: SqlUlid) -> SqlUlid {
    SqlUlid(left.0.min(right.0))
}

#[pg_extern(sql = false)]
fn ulid_larger(left: SqlUlid, right: SqlUlid) -> SqlUlid {
    SqlUlid(left.0.max(right.0))
}

/// It is a UUIDv7 too, so that it tells the same time in a `uuid` column.
#[pg_extern(sql = false)]
fn gen_ulid() -> SqlUlid {
    let (stamp, random) = random::ordered().or_raise();
    SqlUlid(Ulid(uuids::ordered_v7(stamp, random).as_u128()))
}

#[pg_extern(sql = false)]
fn gen_ulid_at(at: Timestamp) -> SqlUlid {
    let time = Millisecond::new(at.unix_ms()).or_raise();
    SqlUlid(Ulid(uuids::v7(time, random::bits().or_raise()).as_u128()))
}

#[pg_extern(sql = false)]
fn ulid_min(at: Timestamp) -> SqlUlid {
    with_tail(at, 0)
}

#[pg_extern(sql = false)]
fn ulid_max(at: Timestamp) -> SqlUlid {
    with_tail(at, u128::MAX)
}

fn with_tail(at: Timestamp, tail: u128) -> SqlUlid {
    SqlUlid(Ulid::at(Millisecond::new(at.unix_ms()).or_raise(), tail))
}

#[pg_extern(sql = false)]
fn ulid_time(ulid: SqlUlid) -> Timestamp {
    Timestamp::from_unix_ms(ulid.0.time_ms()).or_raise()
}
