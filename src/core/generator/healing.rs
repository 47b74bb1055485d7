//! Healing a lost fence. Logical replication and partial dumps bring rows without it, and a slow clock would issue their keys
//! again. So the keys are read before a fence of another run is obeyed, and when a subscriber issues after a pause.

use super::Generator;
use super::fence::SHARED_REACH_MS;
use super::host::{Fence, Host};
use super::timeline::Now;
use crate::sync::SeqCst;

/// A pause must last this many times as long as the last reading did, so that a subscriber spends little time on them.
const PAUSE_PER_READING: i64 = 200;

/// Tells one database's fence with one value from the others, well enough.
pub(super) fn mark_of(fence: &dyn Fence, stored_ms: i64) -> u64 {
    u64::from(fence.database()).rotate_right(21) ^ stored_ms as u64 | 1 << 42
}

impl<H: Host> Generator<'_, H> {
    /// Whether keys may have arrived since this run's own ceiling lapsed.
    pub(super) fn resumes_as_subscriber(self, fence: &dyn Fence, stored_ms: i64) -> bool {
        let notes = &self.shared.notes;
        let pause_ms = self.shared.timeline.steady_ms() - stored_ms;
        pause_ms >= 0 && pause_ms >= notes.healing_ms.load(SeqCst) * PAUSE_PER_READING && {
            let found = self.host.subscriptions();
            let change = found.last_change ^ u64::from(fence.database()) << 32;
            let has_changed =
                found.last_change != 0 && notes.subscription_change.swap(change, SeqCst) != change;
            found.exist || has_changed
        }
    }

    /// Raises the fence past the stored keys, as the run that issued them would have left it. Returns its new value.
    /// Any role that inserts can store a key, so those that lie far ahead are left to the health check.
    pub(super) fn heal(self, fence: &dyn Fence, stored_ms: i64, now: Now) -> Option<i64> {
        let (notes, began_ms) = (&self.shared.notes, self.host.monotonic_ms());
        if notes.healed.load(SeqCst) == mark_of(fence, stored_ms) {
            return None;
        }
        let times_ms =
            now.steady_ms..=now.wall_ms + SHARED_REACH_MS.min(self.settings.max_clock_jump_ms);
        let until_ms = self.host.stored_until_ms(times_ms, &self.owns_shard());
        notes.healing_ms.store(self.host.monotonic_ms() - began_ms, SeqCst);
        until_ms.filter(|&it| it > stored_ms).inspect(|&it| fence.write(it))
    }
}
