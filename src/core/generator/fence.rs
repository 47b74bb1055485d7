//! The fence: a durable ceiling over the times of one database's IDs.
//!
//! Nothing is issued at or past the ceiling until a higher one is on disk. After a crash, the
//! stored value is thus above every ID that anyone saw, and the next run issues only from there.

use super::Generator;
use super::healing::mark_of;
use super::host::{Fence, Host, IfBusy, Notice};
use super::patience::Patience;
use super::timeline::{Now, WINDOW_MS};
use crate::sync::SeqCst;
use crate::time::{Span, Utc};
use crate::{Error, Result};

/// A raise is tried this long before it is needed, so that the other backends need not queue.
const EARLY_MS: i64 = 250;
const RETRY_MS: i64 = 5;
/// How far one database may move the time of the others.
pub(super) const SHARED_REACH_MS: i64 = 3_600_000;

/// What a backend makes of its database's fence.
pub(super) enum Verdict {
    /// IDs may be issued below this time.
    Ceiling(i64),
    /// It holds another's ceiling, which cannot be the floor until steady time has moved on.
    NotYet { now: Now, wanted_ms: i64 },
}

impl<H: Host> Generator<'_, H> {
    /// Works towards a known ceiling that covers `at_ms`. The caller looks again afterwards.
    pub(super) fn refresh_fence(self, at_ms: i64, patience: &mut Patience) -> Result<()> {
        let known = &self.slot.fence;
        let if_busy = if at_ms >= known.ceiling_ms.get() { IfBusy::Queue } else { IfBusy::Skip };
        let raise = |fence: &dyn Fence| self.raise_fence(fence, at_ms + EARLY_MS);
        match self.host.with_fence(if_busy, raise)?.transpose()? {
            Some(Verdict::Ceiling(ceiling_ms)) => {
                known.ceiling_ms.set(ceiling_ms);
                known.due_ms.set(ceiling_ms - EARLY_MS);
            }
            Some(Verdict::NotYet { now, wanted_ms }) => {
                known.forget();
                self.await_steady_time(now, wanted_ms, patience);
            }
            None => known.due_ms.set((at_ms + RETRY_MS).min(known.ceiling_ms.get())),
        }
        Ok(())
    }

    /// Raises the stored ceiling if it does not lie past `past_ms`.
    pub(super) fn raise_fence(self, fence: &dyn Fence, past_ms: i64) -> Result<Verdict> {
        let (mut stored_ms, notes) = (fence.read(), &self.shared.notes);
        let mut is_own = self.shared.own_fences.contains(fence.database(), stored_ms);
        if !is_own || self.resumes_as_subscriber(fence, stored_ms) {
            let now = self.believe(fence, stored_ms)?;
            if let Some(healed_ms) = self.heal(fence, stored_ms, now) {
                (stored_ms, is_own) = (healed_ms, false);
            }
        }
        if !is_own {
            let verdict = self.inherit(fence.database(), stored_ms)?;
            if let Verdict::NotYet { .. } = verdict {
                notes.healed.store(mark_of(fence, stored_ms), SeqCst);
                return Ok(verdict);
            }
            notes.healed.store(0, SeqCst);
        } else if stored_ms > past_ms {
            return Ok(Verdict::Ceiling(stored_ms));
        }
        // Rule 5: from steady time, or borrowed ticks would add up over restarts.
        let ceiling_ms = self.shared.timeline.steady_ms() + WINDOW_MS;
        if ceiling_ms <= stored_ms {
            return Ok(Verdict::Ceiling(stored_ms));
        }
        fence.write(ceiling_ms);
        // Rule 2: only after the write, as others take a value of this run as durable. An error
        // before this line leaves a value that counts as a floor.
        self.shared.own_fences.insert(fence.database(), ceiling_ms);
        Ok(Verdict::Ceiling(ceiling_ms))
    }

    /// How far ahead of the clock a database may take steady time unasked.
    fn reach_ms(self, fence: &dyn Fence) -> i64 {
        let is_shared = self.shared.own_fences.has_other_than(fence.database());
        self.settings.max_clock_jump_ms.min(if is_shared { SHARED_REACH_MS } else { i64::MAX })
    }

    /// Why a ceiling will not be obeyed, if so. One that was there at the start is the server's own past.
    pub(super) fn doubt(self, fence: &dyn Fence, stored_ms: i64, now: Now) -> Option<Error> {
        let written_ms = stored_ms.saturating_sub(WINDOW_MS);
        if !now.trusts_floor(stored_ms, self.settings.max_clock_jump_ms) {
            return Some(Error::FenceAhead { fence: Utc(stored_ms), clock: Utc(now.wall_ms) });
        }
        let needs_consent = written_ms > now.steady_ms
            && written_ms > now.wall_ms + self.reach_ms(fence)
            && fence.was_set_in_this_run();
        needs_consent.then_some(Error::FenceUnconfirmed(Utc(stored_ms)))
    }

    fn believe(self, fence: &dyn Fence, stored_ms: i64) -> Result<Now> {
        let now = self
            .shared
            .timeline
            .observe(self.host, self.settings.max_clock_jump_ms)
            .map_err(Error::ClockJumped)?;
        self.doubt(fence, stored_ms, now).map_or(Ok(now), Err)
    }

    /// Gives an operator's consent to this database's fence, if it needs that.
    pub fn accept_fence(self, fence: &dyn Fence) {
        let stored_ms = fence.read();
        if let Err(Error::FenceUnconfirmed(_)) = self.believe(fence, stored_ms) {
            self.shared.timeline.raise(self.host, 0, stored_ms - WINDOW_MS);
            self.shared.last_leap.record(fence.database(), stored_ms - WINDOW_MS);
        }
    }

    /// Rule 3: makes a floor of a ceiling that this run did not write.
    ///
    /// The caller holds the fence's lock, and overwrites the value only afterwards. So a backend
    /// that finds this run's own ceiling there also finds the floor.
    ///
    /// The floor binds every database, so it is published only once none would have to wait for
    /// it. Until then the value stays where it is, and holds back the backends of this one.
    fn inherit(self, database: u32, stored_ms: i64) -> Result<Verdict> {
        let Self { shared, settings, host, .. } = self;
        let max_jump_ms = settings.max_clock_jump_ms;
        let timeline = &shared.timeline;
        let mut now = timeline.observe(host, max_jump_ms).map_err(Error::ClockJumped)?;
        // Its writer's steady time was one window earlier.
        let written_ms = stored_ms.saturating_sub(WINDOW_MS);
        if written_ms > now.steady_ms {
            timeline.raise(host, 0, written_ms);
            shared.last_leap.record(database, written_ms);
            let leap = Span(written_ms - now.steady_ms);
            host.notify(Notice::FenceMovedTime(host.database_name(database), leap));
            now.steady_ms = written_ms;
        }
        if stored_ms > timeline.floor_ms() {
            let first_usable_ms = shared.longest_tick().starting_from(stored_ms);
            let wanted_ms = first_usable_ms - now.steady_ms - settings.max_lead_ms;
            if wanted_ms > 0 {
                return Ok(Verdict::NotYet { now, wanted_ms });
            }
            timeline.raise(host, stored_ms, 0);
        }
        Ok(Verdict::Ceiling(stored_ms))
    }
}
