//! The slow path: remove, wait out or report whatever stopped a claim, and try again.

use super::timeline::Now;
use super::{Host, Issuer, Wait};
use crate::time::Span;
use crate::{Error, Layout, Result};

/// Waits are cut into naps, so that a call soon sees a clock or a lease that has changed.
pub(super) const NAP_MS: i64 = 10;

#[derive(Clone, Copy, Debug)]
pub(super) enum Obstacle {
    StalePermit,
    NoShard,
    ShardTooWide(i64),
    ClockJumped(Span),
    ClockBehind(Now),
    /// The next ID would have the time `at_ms`, which some limit forbids.
    Limit {
        at_ms: i64,
        now: Now,
    },
}

/// What one call has waited for so far.
#[derive(Default)]
pub(super) struct Patience {
    waited: bool,
    pub lease_wanted_since_monotonic_ms: Option<i64>,
}

impl<H: Host> Issuer<'_, H> {
    #[cold]
    #[inline(never)]
    pub(super) fn next_with_patience(self, layout: Layout, shard: Option<i64>) -> Result<i64> {
        if let Some(shard) = shard {
            layout.fitting("shard_id", shard, layout.max_shard())?;
        }
        let patience = &mut Patience::default();
        loop {
            self.renew_permit()?;
            match self.attempt(layout, shard) {
                Ok(id) => return Ok(id),
                Err(Obstacle::StalePermit) => {}
                Err(Obstacle::NoShard) => self.await_shard(shard, patience)?,
                Err(Obstacle::ShardTooWide(shard)) => {
                    return Err(Error::ShardTooWide { shard, layout, leased: self.needs_lease() });
                }
                Err(Obstacle::ClockJumped(jump)) => return Err(Error::ClockJumped(jump)),
                Err(Obstacle::ClockBehind(now)) => {
                    if self.settings.refuses_clock_behind(now.behind_ms()) {
                        return Err(Error::ClockBehind(Span(now.behind_ms())));
                    }
                    self.nap(now.behind_ms(), Wait::Clock, patience);
                }
                Err(Obstacle::Limit { at_ms, now }) => {
                    self.pass_limit(layout, at_ms, now, patience)?;
                }
            }
        }
    }

    fn pass_limit(self, layout: Layout, at_ms: i64, now: Now, wait: &mut Patience) -> Result<()> {
        let too_early_ms = at_ms - now.steady_ms - self.settings.max_lead_ms;
        if self.generator.fence_ceiling_ms.get() == 0 {
            // Until the fence has been read, even steady time may be wrong.
            self.refresh_fence(now.steady_ms)
        } else if at_ms >= layout.issuable_until_ms() {
            Err(Error::Exhausted(layout))
        } else if at_ms < layout.epoch_ms() {
            Err(Error::FutureEpoch(layout))
        } else if too_early_ms > 0 {
            self.await_steady_time(now, too_early_ms, wait);
            Ok(())
        } else if at_ms >= self.generator.fence_due_ms.get() {
            self.refresh_fence(at_ms)
        } else {
            self.await_lease(wait)
        }
    }

    fn await_steady_time(self, now: Now, wanted_ms: i64, patience: &mut Patience) {
        let timeline = &self.shared.timeline;
        if now.behind_ms() > 0 {
            timeline.push(self.host, now.steady_ms, wanted_ms);
        }
        let left_ms = now.steady_ms + wanted_ms - timeline.steady_ms();
        if left_ms > 0 {
            self.nap(left_ms, Wait::Clock, patience);
        }
    }

    pub(super) fn nap(self, ms: i64, reason: Wait, patience: &mut Patience) {
        if !std::mem::replace(&mut patience.waited, true) {
            self.generator.waits.increment();
        }
        self.host.sleep(ms.min(NAP_MS), reason);
    }
}
