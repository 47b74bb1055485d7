//! The checks of `snowflake_health()` that need no catalog.

use crate::generator::Status;
use crate::lease::is_far_ahead;
use crate::settings::{Settings, ShardSource};
use crate::time::{Span, Utc};
use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Check {
    pub name: &'static str,
    pub status: &'static str,
    pub detail: String,
    pub hint: Option<String>,
}

fn ok(name: &'static str, detail: String) -> Check {
    Check { name, status: "ok", detail, hint: None }
}

fn warning(name: &'static str, detail: String, hint: &str) -> Check {
    Check { name, status: "warning", detail, hint: Some(hint.into()) }
}

fn critical(name: &'static str, error: &Error) -> Check {
    Check { name, status: "critical", detail: error.to_string(), hint: Some(error.hint()) }
}

/// `shard_check` is None on a standby that would lease its shard once promoted.
pub fn checks(status: &Status, settings: &Settings, shard_check: Option<Result<()>>) -> [Check; 5] {
    let fence = match &status.fence_error {
        Some(error) => critical("fence", error),
        None => ok("fence", "the fence is within reach of the clock".into()),
    };
    [
        shard(status, settings, shard_check.as_ref()),
        clock(status, settings),
        lead(status, settings),
        fence,
        lease(status, settings, shard_check.as_ref()),
    ]
}

fn shard(status: &Status, settings: &Settings, check: Option<&Result<()>>) -> Check {
    if let (Some(entry), Some(Ok(()))) = (&settings.entry_open_to_copies, check) {
        let detail = format!(
            "a copy of this server on any host would take the map's entry \"{entry}\", by its cluster_name"
        );
        let hint = "Give this server a cluster_name that is not on the map, or write that entry with \
            the host's port, as in 'db1:5432=1', which no cluster_name fits.";
        return warning("shard", detail, hint);
    }
    if let Some(shard) = settings.inherited.iter().next() {
        let own = settings.shard_id.filter(|&it| settings.inherited.contains(it.into()));
        return critical("shard", &settings.copy_error(own.unwrap_or(shard).into()));
    }
    match (check, status.shard) {
        (Some(Err(Error::ShardUnset)), _) if !settings.logical_shards.is_empty() => {
            let detail = "snowflake_id.shard_id is not set: only logical shards can be issued";
            warning("shard", detail.into(), &Error::ShardUnset.hint())
        }
        (Some(Err(error)), _) => critical("shard", error),
        (_, Some(shard)) if status.shard_source == ShardSource::Citus => {
            ok("shard", format!("shard {shard}, from this node's group in Citus"))
        }
        (_, Some(shard)) => {
            ok("shard", format!("shard {shard}, from the {}", status.shard_source.name()))
        }
        (_, None) => ok("shard", "a standby leases its shard when it is promoted".into()),
    }
}

fn clock(status: &Status, settings: &Settings) -> Check {
    let behind = Span(status.clock_behind_ms);
    if let Some(jump) = status.clock_jump {
        critical("clock", &Error::ClockJumped(jump))
    } else if settings.refuses_clock_behind(behind.0) {
        critical("clock", &Error::ClockBehind(behind))
    } else if behind.0 > 0 {
        let hint = "Correct the clock, or wait until it has caught up. If it is right now and was \
            ahead before, run: SELECT snowflake_reset_clock();";
        let mut detail = format!("the clock is {behind} behind the time of new IDs");
        if let Some(database) = &status.moved_ahead_by {
            detail += &format!(", which the fence of {database} moved ahead");
        }
        warning("clock", detail, hint)
    } else {
        ok("clock", "the clock is not behind and has not jumped".into())
    }
}

fn lead(status: &Status, settings: &Settings) -> Check {
    let detail = format!(
        "IDs run {} ahead, of at most {}",
        Span(status.lead_ms),
        Span(settings.max_lead_ms)
    );
    if status.lead_ms > 0 && status.lead_ms * 5 >= settings.max_lead_ms * 4 {
        let hint = "If it lasts, IDs are wanted faster than the layout allows: use one with more \
            sequence bits, or spread the load over logical shards.";
        return warning("lead", detail, hint);
    }
    ok("lead", detail)
}

fn lease(status: &Status, settings: &Settings, shard_check: Option<&Result<()>>) -> Check {
    if let Some(Err(error @ Error::NoLease(_))) = shard_check {
        return critical("lease", error);
    }
    let Some(grant) = status.lease.filter(|_| status.shard_source == ShardSource::Lease) else {
        return ok("lease", "this server holds no lease and needs none now".into());
    };
    let left = Span((grant.ceiling_ms - status.steady_ms).max(0));
    let detail =
        format!("shard {} is leased until {}: {left} left", grant.shard, Utc(grant.ceiling_ms));
    let wall_ms = status.steady_ms - status.clock_behind_ms;
    match &status.lease_problem {
        Some(problem) if left.0 == 0 => critical("lease", &Error::NoLease(problem.clone())),
        Some(problem) => warning("lease", format!("{detail}, but {problem}"), problem.hint()),
        None if is_far_ahead(grant.ceiling_ms - settings.lease_ttl_ms, wall_ms) => {
            let hint = "If the clock is wrong, correct it. If it is right now and was ahead before, \
                and the IDs of that span may repeat, as a superuser run: SELECT snowflake_reset_lease();";
            let detail =
                format!("{detail}; that is far ahead, and its next holder will start there");
            warning("lease", detail, hint)
        }
        None if left.0 * 3 < settings.lease_ttl_ms => {
            warning("lease", detail, "Renewal is late: check the health of etcd or ZooKeeper.")
        }
        None => ok("lease", detail),
    }
}
