//! The UUID family.

use super::random;
use crate::pg::call::export;
use crate::pg::{BackendLocal, MacAddr, Timestamp, Utf8, server};
use snowflake_id_core::Result;
use snowflake_id_core::format::sequencer::Millisecond;
use snowflake_id_core::format::uuids;
use std::cell::Cell;
use uuid::Uuid;

export!(uuid_v1, uuid_v3, uuid_v4, uuid_v5, uuid_v6, uuid_v7, uuid_v7_at, uuid_v7_min, uuid_v7_max);
export!(uuid_decode, uuid_time);

static LAST_GREGORIAN_TICKS: BackendLocal<Cell<u64>> = BackendLocal::new(Cell::new(0));

fn gregorian_ticks() -> u64 {
    LAST_GREGORIAN_TICKS.update(|last| uuids::next_gregorian_ticks(last, server::wall_ns()));
    LAST_GREGORIAN_TICKS.get()
}

fn uuid_v1() -> Result<Uuid> {
    Ok(uuids::v1(gregorian_ticks(), random::bits()? as u64))
}

fn uuid_v3(namespace: Uuid, Utf8(name): Utf8) -> Result<Uuid> {
    Ok(Uuid::new_v3(&namespace, &name))
}

fn uuid_v4() -> Result<Uuid> {
    Ok(uuids::v4(random::bits()?))
}

fn uuid_v5(namespace: Uuid, Utf8(name): Utf8) -> Result<Uuid> {
    Ok(Uuid::new_v5(&namespace, &name))
}

fn uuid_v6() -> Result<Uuid> {
    Ok(uuids::v6(gregorian_ticks(), random::bits()? as u64))
}

#[inline(always)]
fn uuid_v7() -> Result<Uuid> {
    random::ordered().map(|(stamp, random)| uuids::ordered_v7(stamp, random))
}

fn uuid_v7_at(at: Timestamp) -> Result<Uuid> {
    v7_with_tail(at, random::bits()?)
}

fn uuid_v7_min(at: Timestamp) -> Result<Uuid> {
    v7_with_tail(at, 0)
}

fn uuid_v7_max(at: Timestamp) -> Result<Uuid> {
    v7_with_tail(at, u128::MAX)
}

fn v7_with_tail(at: Timestamp, tail: u128) -> Result<Uuid> {
    Ok(uuids::v7(Millisecond::new(at.unix_ms())?, tail))
}

type Decoded = (Option<i32>, &'static str, Option<Timestamp>, Option<i32>, Option<MacAddr>);

fn uuid_decode(uuid: Uuid) -> Result<Decoded> {
    let parts = uuids::decode(uuid);
    let created_at = parts.unix_us.map(Timestamp::from_unix_us);
    Ok((parts.version, parts.variant, created_at, parts.clock_sequence, parts.node.map(MacAddr)))
}

fn uuid_time(uuid: Uuid) -> Result<Option<Timestamp>> {
    Ok(uuids::decode(uuid).unix_us.map(Timestamp::from_unix_us))
}
