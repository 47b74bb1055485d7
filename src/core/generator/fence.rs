//! The fence: a durable ceiling over the times of one database's IDs.
//!
//! Nothing is issued at or past the ceiling until a higher one is on disk. After a crash, the
//! stored value is thus above every ID that anyone saw, and the next run issues only from there.

use super::Generator;
use super::host::{Fence, Host, IfBusy};
use super::timeline::WINDOW_MS;
use crate::time::Utc;
use crate::{Error, Result};

/// A raise is tried this long before it is needed, so that the other backends need not queue.
const EARLY_MS: i64 = 250;
const RETRY_MS: i64 = 5;

impl<H: Host> Generator<'_, H> {
    /// Makes this backend's known ceiling cover `at_ms`, unless a floor then rules that time out.
    pub(super) fn refresh_fence(self, at_ms: i64) -> Result<()> {
        let known = &self.slot.fence;
        let if_busy = if at_ms >= known.ceiling_ms.get() { IfBusy::Queue } else { IfBusy::Skip };
        let raise = |fence: &dyn Fence| self.raise_fence(fence, at_ms + EARLY_MS);
        match self.host.with_fence(if_busy, raise)?.transpose()? {
            Some(ceiling_ms) => {
                known.ceiling_ms.set(ceiling_ms);
                known.due_ms.set(ceiling_ms - EARLY_MS);
            }
            None => known.due_ms.set((at_ms + RETRY_MS).min(known.ceiling_ms.get())),
        }
        Ok(())
    }

    /// Returns the stored ceiling, after raising it if it does not lie past `past_ms`.
    pub(super) fn raise_fence(self, fence: &dyn Fence, past_ms: i64) -> Result<i64> {
        let stored_ms = fence.read();
        if !self.shared.own_fences.contains(fence.database(), stored_ms) {
            self.inherit_fence(stored_ms)?;
        } else if stored_ms > past_ms {
            return Ok(stored_ms);
        }
        // Rule 5: from steady time, or borrowed ticks would add up over restarts.
        let ceiling_ms = self.shared.timeline.steady_ms() + WINDOW_MS;
        if ceiling_ms <= stored_ms {
            return Ok(stored_ms);
        }
        fence.write(ceiling_ms);
        // Rule 2: only after the write, as others take a value of this run as durable. An error
        // before this line leaves a value that counts as a floor.
        self.shared.own_fences.insert(fence.database(), ceiling_ms);
        Ok(ceiling_ms)
    }

    /// Rule 3: makes a floor of a ceiling that this run did not write, if it can be believed.
    ///
    /// The caller holds the fence's lock, and overwrites the value only afterwards. So a backend
    /// that finds this run's own ceiling there also finds the floor.
    fn inherit_fence(self, stored_ms: i64) -> Result<()> {
        let max_jump_ms = self.settings.max_clock_jump_ms;
        let timeline = &self.shared.timeline;
        let now = timeline.observe(self.host, max_jump_ms).map_err(Error::ClockJumped)?;
        if !now.trusts_floor(stored_ms, max_jump_ms) {
            return Err(Error::FenceAhead { fence: Utc(stored_ms), clock: Utc(now.wall_ms) });
        }
        timeline.inherit(self.host, stored_ms);
        Ok(())
    }
}
