//! The state of the generator, read without moving it.

use super::Generator;
use super::host::{Fence, Host};
use super::timeline::WINDOW_MS;
use crate::lease::grant::Grant;
use crate::lease::problem::Problem;
use crate::settings::ShardSource;
use crate::time::Span;
use crate::{Error, Layout, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Status {
    pub shard: Option<u32>,
    pub shard_source: ShardSource,
    pub steady_ms: i64,
    pub lead_ms: i64,
    pub clock_behind_ms: i64,
    /// Whose fence put steady time ahead of the clock, in words.
    pub moved_ahead_by: Option<String>,
    pub clock_jump: Option<Span>,
    pub clock_regressions: i64,
    /// Why this database's fence will not be obeyed.
    pub fence_error: Option<Error>,
    pub lease: Option<Grant>,
    pub lease_problem: Option<Problem>,
}

impl<H: Host> Generator<'_, H> {
    pub fn status(self, fence: &dyn Fence) -> Status {
        let Self { shared, settings, host, .. } = self;
        let reading = shared.timeline.peek(host, settings.max_clock_jump_ms);
        let now = reading.unwrap_or(shared.timeline.last_accepted());
        let fence_ms = fence.read();
        let doubt = self.doubt(fence, fence_ms, now);
        // What the first call in this database will make of steady time.
        let steady_ms = match doubt.is_none() {
            true => now.steady_ms.max(fence_ms.saturating_sub(WINDOW_MS)),
            false => now.steady_ms,
        };
        let (lease, lease_problem) = shared.lease.grant_and_problem();
        let (shard, shard_source) = match self.needs_lease() {
            true => (lease.map(|grant| grant.shard), ShardSource::Lease),
            false => (settings.shard_id, settings.shard_source),
        };
        Status {
            shard,
            shard_source,
            steady_ms,
            lead_ms: (shared.lanes.peek_highest_ms() - steady_ms).max(0),
            clock_behind_ms: steady_ms - now.wall_ms,
            moved_ahead_by: match shared.last_leap.still_felt(now) {
                _ if steady_ms > now.steady_ms => Some("this database".into()),
                other => other.map(|it| format!("database \"{}\"", host.database_name(it))),
            },
            clock_jump: reading.err(),
            clock_regressions: shared.timeline.regressions(),
            fence_error: doubt.filter(|_| reading.is_ok()),
            lease,
            lease_problem,
        }
    }

    /// Whether this server issues the IDs of `shard` now, for this session or any other.
    pub fn owns_shard(self) -> impl Fn(i64) -> bool {
        let leased = self.shared.lease.grant().map(|grant| grant.shard);
        let (own, logical) = ([self.settings.shard_id, leased], &self.settings.logical_shards);
        move |shard| {
            own.iter().flatten().any(|&it| i64::from(it) == shard) || logical.contains(shard)
        }
    }

    /// Whether a later call in the database of `fence` could return `id`, or one below it in its
    /// shard. That is never so for an ID that the database issued itself.
    pub fn has_yet_to_pass(self, id: i64, layout: Layout, fence: &dyn Fence) -> Result<bool> {
        let Self { shared, settings, host, .. } = self;
        let (key, tick, timeline) = (layout.decode(id)?, layout.tick(), &shared.timeline);
        let floor_ms = self.floor_with(fence);
        let now =
            timeline.peek(host, settings.max_clock_jump_ms).unwrap_or(timeline.last_accepted());
        let position = shared.lanes.get(shared.lanes.index(&layout, key.shard)).position();
        let next = position.successor(now.first_tick(tick, floor_ms), layout.max_sequence(), || 0);
        Ok((tick.holding(key.time_ms), key.sequence) >= next)
    }

    /// The floor as it will be once a call has read this fence.
    pub(super) fn floor_with(self, fence: &dyn Fence) -> i64 {
        let stored_ms = fence.read();
        let is_own = self.shared.own_fences.contains(fence.database(), stored_ms);
        self.shared.timeline.floor_ms().max(if is_own { 0 } else { stored_ms })
    }

    /// The error that a call for this server's own shard would get, after the same short wait.
    pub fn check_shard(self) -> Result<()> {
        self.await_own_shard(self.shared.timeline.steady_ms())
    }
}
