//! The state of the generator, read without moving it.

use super::Generator;
use super::host::Host;
use super::timeline::WINDOW_MS;
use crate::grant::{Grant, Problem};
use crate::time::{Span, Utc};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShardSource {
    Unset,
    Setting,
    Lease,
}

impl ShardSource {
    pub fn name(self) -> &'static str {
        match self {
            Self::Unset => "unset",
            Self::Setting => "setting",
            Self::Lease => "lease",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Status {
    pub shard: Option<u32>,
    pub shard_source: ShardSource,
    pub steady_ms: i64,
    pub lead_ms: i64,
    pub clock_behind_ms: i64,
    pub clock_jump: Option<Span>,
    pub clock_regressions: i64,
    /// Why this database's fence will not be obeyed.
    pub fence_error: Option<Error>,
    pub lease: Option<Grant>,
    pub lease_problem: Option<Problem>,
}

impl<H: Host> Generator<'_, H> {
    pub fn status(self, fence_ms: i64) -> Status {
        let Self { shared, settings, host, .. } = self;
        let reading = shared.timeline.peek(host, settings.max_clock_jump_ms);
        let now = reading.unwrap_or(shared.timeline.last_accepted());
        let fence_trusted = now.trusts_floor(fence_ms, settings.max_clock_jump_ms);
        // What the first call in this database will make of steady time.
        let steady_ms = match fence_trusted {
            true => now.steady_ms.max(fence_ms.saturating_sub(WINDOW_MS)),
            false => now.steady_ms,
        };
        let (lease, lease_problem) = shared.lease.grant_and_problem();
        let (shard, shard_source) = match settings.shard_id {
            _ if self.needs_lease() => (lease.map(|grant| grant.shard), ShardSource::Lease),
            Some(shard) => (Some(shard), ShardSource::Setting),
            None => (None, ShardSource::Unset),
        };
        Status {
            shard,
            shard_source,
            steady_ms,
            lead_ms: (shared.lanes.peek_highest_ms() - steady_ms).max(0),
            clock_behind_ms: steady_ms - now.wall_ms,
            clock_jump: reading.err(),
            clock_regressions: shared.timeline.regressions(),
            fence_error: (!fence_trusted && reading.is_ok())
                .then_some(Error::FenceAhead { fence: Utc(fence_ms), clock: Utc(now.wall_ms) }),
            lease,
            lease_problem,
        }
    }

    /// The error that a call for this server's own shard would get, after the same short wait.
    pub fn check_shard(self) -> Result<()> {
        self.await_own_shard(self.shared.timeline.steady_ms())
    }
}
