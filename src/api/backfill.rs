//! IDs with old times.

use crate::pg::ledger::{self, Wanted};
use crate::pg::planner::backfill::Original;
use crate::pg::types::{Callee, Row, SqlLayout, Timestamp};
use crate::pg::{BackendLocal, OrRaise, server, session, settings};
use pgrx::pg_extern;
use pgrx::pg_sys::Oid;
use snowflake_id_core::generator::Clock;
use snowflake_id_core::layout::Fields;
use snowflake_id_core::time::Utc;
use snowflake_id_core::{Error, Layout, Result};
use std::cell::Cell;

/// A run of calls in one transaction, whose shards the SQL function has each accepted once.
struct Batch {
    transaction: u32,
    twin: Oid,
    original: Original,
    ledger: Oid,
    shards: Vec<i64>,
}

static BATCH: BackendLocal<Cell<Option<Batch>>> = BackendLocal::new(Cell::new(None));

/// Checks a backfill's arguments. Returns the start of its tick, the tick's length, and the
/// number of IDs in a tick.
#[pg_extern(sql = false)]
fn snowflake_backfill_start(
    created_at: Timestamp,
    shard: i64,
    layout: SqlLayout,
    set_for_a_role_or_database: bool,
) -> Row<(i64, i32, i32)> {
    let wanted = check(created_at, shard, layout.get(), set_for_a_role_or_database).or_raise();
    Row((wanted.time_ms, wanted.tick_ms, wanted.capacity))
}

#[pg_extern(sql = false)]
fn snowflake_backfill_directly(
    created_at: Timestamp,
    shard: i64,
    layout: SqlLayout,
    twin: Callee,
) -> Option<i64> {
    let (transaction, Callee(twin)) = (server::local_transaction(), twin);
    let known = BATCH.take().filter(|it| (it.transaction, it.twin) == (transaction, twin));
    let mut batch = known.unwrap_or_else(|| {
        let original = Original::beside(twin).or_raise();
        Batch { transaction, twin, original, ledger: Oid::INVALID, shards: Vec::new() }
    });
    batch.original.require_right_to_call();
    let place = batch.shards.binary_search(&shard);
    let taken = place.ok().filter(|_| server::require_read_write().is_ok()).and_then(|_| {
        ledger::take(batch.ledger, check(created_at, shard, layout.get(), false).or_raise())
    });
    let id = match taken {
        Some((time_ms, sequence)) => {
            layout.get().make(Fields { time_ms, shard, sequence: sequence.into() }).or_raise()
        }
        None => {
            let id = batch.original.call(created_at, shard, layout)?;
            batch.ledger = batch.original.ledger();
            if let Err(index) = place {
                batch.shards.insert(index, shard);
            }
            id
        }
    };
    BATCH.set(Some(batch));
    Some(id)
}

fn check(
    created_at: Timestamp,
    shard: i64,
    layout: Layout,
    is_set_elsewhere: bool,
) -> Result<Wanted> {
    let time_ms = created_at.unix_ms();
    session::with_generator(|generator| {
        if time_ms > generator.host.wall_ms() {
            return Err(Error::FutureBackfill(Utc(time_ms)));
        }
        let first_id = layout.make(Fields { time_ms, shard, sequence: 0 })?;
        generator.check_settings()?;
        let leased = generator.shared.lease.grant().map(|grant| i64::from(grant.shard));
        if is_set_elsewhere
            || generator.settings.may_issue(shard)
            || [settings::configured_shard(), leased].contains(&Some(shard))
        {
            return Err(Error::LiveShard(shard));
        }
        Ok(Wanted {
            time_ms: layout.decode(first_id)?.time_ms,
            shard: shard as i32,
            tick_ms: layout.tick().ms() as i32,
            capacity: layout.max_sequence() as i32 + 1,
        })
    })
}
