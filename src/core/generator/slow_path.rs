//! The slow path: remove, wait out or report whatever stopped a claim, and try again.

use super::Generator;
use super::claim::Obstacle;
use super::host::{Host, SleepReason};
use super::patience::Patience;
use super::timeline::Now;
use crate::settings::ShardSource;
use crate::time::{Span, Utc};
use crate::{Error, Layout, Result};

impl<H: Host> Generator<'_, H> {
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
                    return Err(Error::ShardTooWide {
                        shard,
                        max: layout.max_shard(),
                        layout: layout.to_string(),
                        given_by: match self.settings.shard_source {
                            ShardSource::Map => ShardSource::Map,
                            _ if self.needs_lease() => ShardSource::Lease,
                            other => other,
                        },
                    });
                }
                Err(Obstacle::ClockJumped(jump)) => return Err(Error::ClockJumped(jump)),
                Err(Obstacle::ClockBehind(now)) => {
                    if self.settings.refuses_clock_behind(now.behind_ms()) {
                        return Err(Error::ClockBehind(Span(now.behind_ms())));
                    }
                    self.nap(now.behind_ms(), SleepReason::Clock, patience);
                }
                Err(Obstacle::Limit { at_ms, now }) => {
                    self.pass_limit(layout, at_ms, now, patience)?;
                }
            }
        }
    }

    fn pass_limit(
        self,
        layout: Layout,
        at_ms: i64,
        now: Now,
        patience: &mut Patience,
    ) -> Result<()> {
        let too_early_ms = at_ms - now.steady_ms - self.settings.max_lead_ms;
        if self.slot.fence.ceiling_ms.get() == 0 {
            // Until the fence has been read, even steady time may be wrong.
            self.refresh_fence(now.steady_ms, patience)
        } else if at_ms >= layout.issuable_until_ms() {
            Err(Error::Exhausted {
                layout: layout.to_string(),
                end: Utc(layout.issuable_until_ms()),
                way_on: layout.way_on(),
            })
        } else if at_ms < layout.issuable_from_ms() {
            Err(Error::NotBegun {
                layout: layout.to_string(),
                from: Utc(layout.issuable_from_ms()),
            })
        } else if too_early_ms > 0 {
            self.await_steady_time(now, too_early_ms, patience);
            Ok(())
        } else if at_ms >= self.slot.fence.due_ms.get() {
            self.refresh_fence(at_ms, patience)
        } else {
            self.await_lease(patience)
        }
    }
}
