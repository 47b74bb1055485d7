//! What the SQL for existing tables needs from the library.

use crate::pg::planner::defaults;
use crate::pg::types::{NodeTree, RawText, Row, SqlLayout, Timestamp};
use crate::pg::{OrRaise, latest, session, settings};
use pgrx::iter::SetOfIterator;
use pgrx::pg_extern;
use snowflake_id_core::Error;
use snowflake_id_core::generator::Clock;
use snowflake_id_core::layout::Fields;
use snowflake_id_core::time::Utc;

#[pg_extern(sql = false)]
fn snowflake_tree_layouts(default: NodeTree) -> SetOfIterator<'static, Option<SqlLayout>> {
    SetOfIterator::new(defaults::issued_layouts(default).into_iter().map(|it| it.map(Into::into)))
}

#[pg_extern(sql = false)]
fn snowflake_ask_latest(query: RawText) -> Option<RawText> {
    latest::ask(query).or_raise()
}

/// Checks a backfill's arguments. Returns the start of its tick, the tick's length, and the
/// number of IDs in a tick.
#[pg_extern(sql = false)]
fn snowflake_backfill_start(
    created_at: Timestamp,
    shard: i64,
    layout: SqlLayout,
    set_for_a_role_or_database: bool,
) -> Row<(i64, i32, i32)> {
    let (layout, time_ms) = (layout.get(), created_at.unix_ms());
    session::with_generator(|generator| {
        if time_ms > generator.host.wall_ms() {
            return Err(Error::FutureBackfill(Utc(time_ms)));
        }
        let first_id = layout.make(Fields { time_ms, shard, sequence: 0 })?;
        generator.check_settings()?;
        let leased = generator.shared.lease.grant().map(|grant| i64::from(grant.shard));
        if set_for_a_role_or_database
            || generator.settings.may_issue(shard)
            || [settings::configured_shard(), leased].contains(&Some(shard))
        {
            return Err(Error::LiveShard(shard));
        }
        let capacity = layout.max_sequence() + 1;
        Ok(Row((layout.decode(first_id)?.time_ms, layout.tick().ms() as i32, capacity as i32)))
    })
    .or_raise()
}
