//! The `ulid` type. It is stored like a uuid, and borrows that type's comparisons and binary I/O.

use super::random;
use crate::pg::call::export;
use crate::pg::{CText, Timestamp};
use snowflake_id_core::Result;
use snowflake_id_core::format::sequencer::Millisecond;
use snowflake_id_core::format::ulid::Ulid;

export!(ulid_in, ulid_out, ulid_smaller, ulid_larger);
export!(gen_ulid, gen_ulid_at, ulid_min, ulid_max, ulid_time);

fn ulid_in(CText(text): CText) -> Result<Ulid> {
    text.parse()
}

fn ulid_out(ulid: Ulid) -> Result<CText> {
    Ok(CText(ulid.to_string()))
}

fn ulid_smaller(left: Ulid, right: Ulid) -> Result<Ulid> {
    Ok(left.min(right))
}

fn ulid_larger(left: Ulid, right: Ulid) -> Result<Ulid> {
    Ok(left.max(right))
}

#[inline(always)]
fn gen_ulid() -> Result<Ulid> {
    random::ordered().map(|(stamp, random)| Ulid::ordered(stamp, random))
}

fn gen_ulid_at(at: Timestamp) -> Result<Ulid> {
    with_tail(at, random::bits()?)
}

fn ulid_min(at: Timestamp) -> Result<Ulid> {
    with_tail(at, 0)
}

fn ulid_max(at: Timestamp) -> Result<Ulid> {
    with_tail(at, u128::MAX)
}

fn with_tail(at: Timestamp, tail: u128) -> Result<Ulid> {
    Ok(Ulid::at(Millisecond::new(at.unix_ms())?, tail))
}

fn ulid_time(ulid: Ulid) -> Result<Timestamp> {
    Timestamp::from_unix_ms(ulid.time_ms())
}
