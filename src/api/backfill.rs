//! IDs with old times. `snowflake_backfill()` itself is SQL.

use crate::pg::types::{Row, SqlLayout, Timestamp};
use crate::pg::{OrRaise, citus, raise, session, settings};
use pgrx::pg_extern;
use snowflake_id_core::Error;
use snowflake_id_core::generator::Clock;
use snowflake_id_core::layout::Fields;
use snowflake_id_core::time::Utc;

/// Checks a backfill's arguments. Returns the start of its tick, the tick's length, and the
/// number of IDs in a tick.
#[pg_extern(sql = false)]
fn snowflake_backfill_start(
    created_at: Timestamp,
    shard: i64,
    layout: SqlLayout,
    set_for_a_role_or_database: bool,
) -> Row<(i64, i32, i32)> {
    if citus::node().is_some_and(|node| node.is_worker()) {
        raise(Error::BackfillOnWorker);
    }
    let (time_ms, layout) = (created_at.unix_ms(), layout.get());
    let tick_start_ms = session::with_generator(|generator| {
        if time_ms > generator.host.wall_ms() {
            return Err(Error::FutureBackfill(Utc(time_ms)));
        }
        if time_ms < layout.issuable_from_ms() {
            let (from, until) = (Utc(layout.issuable_from_ms()), Utc(layout.end_ms()));
            return Err(Error::TimeRange {
                at: Utc(time_ms),
                what: format!("layout {layout}"),
                from,
                until,
            });
        }
        if layout.max_shard() == 0 && generator.settings.may_issue(0) {
            return Err(Error::NoShardToSpare(layout.to_string()));
        }
        let first_id = layout.make(Fields { time_ms, shard, sequence: 0 })?;
        generator.check_settings()?;
        let leased = generator.shared.lease.grant().map(|grant| i64::from(grant.shard));
        if set_for_a_role_or_database
            || generator.settings.may_issue(shard)
            || generator.settings.fleet.contains(shard)
            || [settings::configured_shard(), leased].contains(&Some(shard))
        {
            return Err(Error::LiveShard(shard));
        }
        Ok(layout.decode(first_id)?.time_ms)
    });
    Row((tick_start_ms.or_raise(), layout.tick().ms() as i32, layout.max_sequence() as i32 + 1))
}
