//! The UUID family.

use super::random;
use crate::pg::types::{MacAddr, Row, SqlUuid, Text, Timestamp};
use crate::pg::{BackendLocal, OrRaise, server};
use pgrx::pg_extern;
use snowflake_id_core::format::sequencer::Millisecond;
use snowflake_id_core::format::uuids;
use std::cell::Cell;
use uuid::Uuid;

static LAST_GREGORIAN_TICKS: BackendLocal<Cell<u64>> = BackendLocal::new(Cell::new(0));

fn gregorian_ticks() -> u64 {
    LAST_GREGORIAN_TICKS.update(|last| uuids::next_gregorian_ticks(last, server::wall_ns()));
    LAST_GREGORIAN_TICKS.get()
}

#[pg_extern(sql = false)]
fn uuid_v1() -> SqlUuid {
    SqlUuid(uuids::v1(gregorian_ticks(), random::bits().or_raise() as u64))
}

#[pg_extern(sql = false)]
fn uuid_v2(domain: i32, local_id: i64) -> SqlUuid {
    let random = random::bits().or_raise() as u64;
    SqlUuid(uuids::v2(gregorian_ticks(), random, domain.into(), local_id).or_raise())
}

#[pg_extern(sql = false)]
fn uuid_v3(namespace: SqlUuid, name: Text<'_>) -> SqlUuid {
    SqlUuid(Uuid::new_v3(&namespace.0, name.0))
}

#[pg_extern(sql = false)]
fn uuid_v4() -> SqlUuid {
    SqlUuid(uuids::v4(random::bits().or_raise()))
}

#[pg_extern(sql = false)]
fn uuid_v5(namespace: SqlUuid, name: Text<'_>) -> SqlUuid {
    SqlUuid(Uuid::new_v5(&namespace.0, name.0))
}

#[pg_extern(sql = false)]
fn uuid_v6() -> SqlUuid {
    SqlUuid(uuids::v6(gregorian_ticks(), random::bits().or_raise() as u64))
}

#[pg_extern(sql = false)]
fn uuid_v7() -> SqlUuid {
    let (stamp, random) = random::ordered().or_raise();
    SqlUuid(uuids::ordered_v7(stamp, random))
}

#[pg_extern(sql = false)]
fn uuid_v7_at(at: Timestamp) -> SqlUuid {
    v7_with_tail(at, random::bits().or_raise())
}

#[pg_extern(sql = false)]
fn uuid_v7_min(at: Timestamp) -> SqlUuid {
    v7_with_tail(at, 0)
}

#[pg_extern(sql = false)]
fn uuid_v7_max(at: Timestamp) -> SqlUuid {
    v7_with_tail(at, u128::MAX)
}

fn v7_with_tail(at: Timestamp, tail: u128) -> SqlUuid {
    SqlUuid(uuids::v7(Millisecond::new(at.unix_ms()).or_raise(), tail))
}

type Decoded = (Option<i32>, &'static str, Option<Timestamp>, Option<i32>, Option<MacAddr>);

#[pg_extern(sql = false)]
fn uuid_decode(uuid: SqlUuid) -> Row<Decoded> {
    let parts = uuids::decode(uuid.0);
    let created_at = parts.unix_us.map(Timestamp::from_unix_us);
    Row((parts.version, parts.variant, created_at, parts.clock_sequence, parts.node.map(MacAddr)))
}

#[pg_extern(sql = false)]
fn uuid_time(uuid: SqlUuid) -> Option<Timestamp> {
    uuids::decode(uuid.0).unix_us.map(Timestamp::from_unix_us)
}
