//! What the SQL for existing tables needs from the library.

use crate::pg::call::{Set, export};
use crate::pg::server::Server;
use crate::pg::{NodeTree, Timestamp, defaults, session, settings};
use snowflake_id_core::generator::Clock;
use snowflake_id_core::layout::Fields;
use snowflake_id_core::time::Utc;
use snowflake_id_core::{Error, Layout, Result};

export!(snowflake_tree_layouts, snowflake_backfill_start);

fn snowflake_tree_layouts(default: NodeTree) -> Result<Set<Option<Layout>>> {
    Ok(Set::new(defaults::issued_layouts(default).into_iter().map(Ok)))
}

/// Checks a backfill's arguments. Returns the start of its tick, the tick's length, and the
/// number of IDs in a tick.
fn snowflake_backfill_start(
    created_at: Timestamp,
    shard: i64,
    layout: Layout,
    set_for_a_role_or_database: bool,
) -> Result<(i64, i32, i32)> {
    let time_ms = created_at.unix_ms();
    if time_ms > Server.wall_ms() {
        return Err(Error::FutureBackfill(Utc(time_ms)));
    }
    let first_id = layout.make(Fields { time_ms, shard, sequence: 0 })?;
    let session = session::current()?;
    session.issuer().check_settings()?;
    let leased = session.segment.shared.lease.grant().map(|grant| i64::from(grant.shard));
    if set_for_a_role_or_database
        || session.issuer().settings.may_issue(shard)
        || [settings::configured_shard(), leased].contains(&Some(shard))
    {
        return Err(Error::LiveShard(shard));
    }
    let capacity = layout.max_sequence() + 1;
    Ok((layout.decode(first_id)?.time_ms, layout.tick().ms() as i32, capacity as i32))
}
