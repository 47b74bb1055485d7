//! Monitoring, and the repairs of the clock.

use crate::pg::call::{Set, export};
use crate::pg::server::{self, Server};
use crate::pg::{self, Timestamp, session};
use snowflake_id_core::generator::{Counts, Host, ShardSource};
use snowflake_id_core::{Layout, Result, health};

export!(snowflake_status, snowflake_backends, snowflake_server_checks);
export!(snowflake_advance, snowflake_accept_clock, snowflake_reset_clock);

type Limit = Option<Timestamp>;
type StatusRow =
    (Option<i32>, &'static str, i64, i64, i64, i64, i64, i64, Limit, Limit, Option<i64>);

fn snowflake_status() -> Result<StatusRow> {
    let session = session::current()?;
    let fence_ms = pg::stored_ceiling_ms()?;
    let status = session.issuer().status(fence_ms);
    if status.shard_source == ShardSource::Lease {
        Server.start_lease_worker();
    }
    let counts = Counts::total(session.segment.generators);
    let lease_ms = status.lease.map(|grant| grant.ceiling_ms);
    Ok((
        status.shard.map(|shard| shard as i32),
        status.shard_source.name(),
        counts.ids_issued,
        status.lead_ms,
        status.clock_behind_ms,
        status.clock_regressions,
        counts.sequence_overflows,
        counts.waits,
        (fence_ms > 0).then(|| Timestamp::or_infinity(fence_ms)),
        lease_ms.map(Timestamp::or_infinity),
        lease_ms.map(|ms| (ms - status.steady_ms).max(0)),
    ))
}

type BackendRow = (i32, i64, i64, Option<i64>);

fn snowflake_backends() -> Result<Set<BackendRow>> {
    let sees_all = server::may_read_all_stats();
    Ok(Set::new(pg::segment()?.generators.iter().filter_map(move |it| {
        let pid = it.pid().filter(|&pid| sees_all || pid == server::pid())?;
        Some(Ok((pid, it.backend_ids_issued(), it.backend_waits(), it.last_id())))
    })))
}

type CheckRow = (&'static str, &'static str, String, Option<String>);

fn snowflake_server_checks() -> Result<Set<CheckRow>> {
    let session = session::current()?;
    let issuer = session.issuer();
    let leases_later = server::is_standby() && issuer.settings.lease_pool.is_some();
    let shard_check = (!leases_later).then(|| issuer.check_shard());
    let status = issuer.status(pg::stored_ceiling_ms()?);
    let checks = health::checks(&status, issuer.settings, shard_check);
    Ok(Set::new(checks.map(|it| Ok((it.name, it.status, it.detail, it.hint)))))
}

fn snowflake_advance(id: i64, layout: Layout) -> Result<()> {
    server::require_read_write()?;
    session::current()?.issuer().advance(id, layout)
}

fn snowflake_accept_clock() -> Result<()> {
    session::current()?.issuer().accept_clock();
    Ok(())
}

fn snowflake_reset_clock() -> Result<()> {
    session::current()?.issuer().reset_clock()
}
