//! Sleeping inside a call.

use super::Generator;
use super::host::{Host, SleepReason};
use super::timeline::Now;

/// Waits are cut into naps, so that a call soon sees a clock or a lease that has changed.
pub(super) const NAP_MS: i64 = 10;

/// What one call has waited for so far.
#[derive(Default)]
pub(super) struct Patience {
    has_slept: bool,
    pub lease_wanted_since_monotonic_ms: Option<i64>,
}

impl<H: Host> Generator<'_, H> {
    pub(super) fn nap(self, ms: i64, reason: SleepReason, patience: &mut Patience) {
        if !std::mem::replace(&mut patience.has_slept, true) {
            self.slot.waits.increment();
        }
        self.host.sleep(ms.min(NAP_MS), reason);
    }

    /// Brings steady time nearer to `wanted_ms` past `now`. The caller looks again afterwards.
    pub(super) fn await_steady_time(self, now: Now, wanted_ms: i64, patience: &mut Patience) {
        let timeline = &self.shared.timeline;
        if now.behind_ms() > 0 {
            timeline.push(self.host, now.steady_ms, wanted_ms);
        }
        let left_ms = now.steady_ms + wanted_ms - timeline.steady_ms();
        if left_ms > 0 {
            self.nap(left_ms, SleepReason::Clock, patience);
        }
    }
}
