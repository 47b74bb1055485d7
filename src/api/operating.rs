//! Monitoring, and the repairs of the clock.

use crate::pg::session::with_generator;
use crate::pg::set_shard::set_shard;
use crate::pg::types::{Row, SqlLayout, Timestamp};
use crate::pg::{self, OrRaise, fence, server};
use pgrx::iter::TableIterator;
use pgrx::{name, pg_extern};
use snowflake_id_core::generator::{Counts, Host};
use snowflake_id_core::settings::ShardSource;
use snowflake_id_core::{Error, health};

type Limit = Option<Timestamp>;
type Status = (Option<i32>, &'static str, i64, i64, i64, i64, i64, i64, Limit, Limit, Option<i64>);

#[pg_extern(sql = false)]
fn snowflake_status() -> Row<Status> {
    let (fence_ms, status) =
        with_generator(|generator| fence::peek(|it| (it.read(), generator.status(it)))).or_raise();
    if status.shard_source == ShardSource::Lease {
        server::Server.start_lease_worker();
    }
    let counts = Counts::total(pg::segment().slots);
    let lease_ms = status.lease.map(|grant| grant.ceiling_ms);
    Row((
        status.shard.and_then(|shard| shard.try_into().ok()),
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

#[pg_extern(sql = false)]
fn snowflake_backends() -> TableIterator<
    'static,
    (name!(pid, i32), name!(ids_issued, i64), name!(waits, i64), name!(last_id, Option<i64>)),
> {
    let sees_all = server::may_read_all_stats();
    TableIterator::new(pg::segment().slots.iter().filter_map(move |it| {
        let pid = it.pid().filter(|&pid| sees_all || pid == server::pid())?;
        Some((pid, it.backend_ids_issued(), it.backend_waits(), it.last_id()))
    }))
}

#[pg_extern(sql = false)]
fn snowflake_server_checks() -> TableIterator<
    'static,
    (
        name!(check_name, &'static str),
        name!(status, &'static str),
        name!(detail, String),
        name!(hint, Option<String>),
    ),
> {
    let checks = with_generator(|generator| {
        let leases_later = server::is_standby() && generator.settings.lease_pool.is_some();
        let shard_check = match leases_later {
            true => generator.check_settings().err().map(Err),
            false => Some(generator.check_shard()),
        };
        let mut status = fence::peek(|it| generator.status(it))?;
        status.fence_error = fence::check().err().or(status.fence_error);
        Ok(health::checks(&status, generator.settings, shard_check))
    });
    TableIterator::new(checks.or_raise().map(|it| (it.name, it.status, it.detail, it.hint)))
}

#[pg_extern(sql = false)]
fn snowflake_advance(id: i64, layout: SqlLayout) {
    server::require_read_write().or_raise();
    with_generator(|generator| generator.advance(id, layout.get())).or_raise();
}

#[pg_extern(sql = false)]
fn snowflake_accept_clock() {
    pg::segment().shared.accept_clock(&server::Server);
    with_generator(|generator| _ = fence::peek(|it| generator.accept_fence(it)));
}

#[pg_extern(sql = false)]
fn snowflake_set_shard(shard: Option<i32>, keep_in_copies: Option<bool>) {
    shard
        .ok_or(Error::NullArgument("shard_id"))
        .and_then(|it| set_shard(it, keep_in_copies))
        .or_raise();
}

#[pg_extern(sql = false)]
fn snowflake_reset_clock() {
    with_generator(|generator| generator.reset_clock()).or_raise();
}

#[pg_extern(sql = false)]
fn snowflake_reset_lease(shard_id: Option<i32>) {
    server::require_read_write().or_raise();
    with_generator(|generator| generator.reset_lease(shard_id.map(i64::from))).or_raise();
}
