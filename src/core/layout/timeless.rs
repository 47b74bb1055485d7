//! Keys that are too small to hold a time, such as a sequence's from before an adoption.
//!
//! They take up a layout's first ticks: those below 2^36, which is 16 seconds in the usual shape. No ID is issued there.
//! Stored indexes depend on this rule: never change it.

use super::{Layout, ones};

const KEY_BITS: u8 = 36;
/// Enough for 2^36 keys in every preset, and little enough that a narrow layout keeps its times.
const MOST_MS: i64 = 5 * 3_600_000;
/// 1 December 2026. A layout with a later epoch gives up only its first second, so that it can issue at once.
const UNTIL_MS: i64 = 1_796_083_200_000;
const LEAST_MS: i64 = 1000;

impl Layout {
    #[inline]
    fn timeless_ticks(&self) -> i64 {
        let by_time = self.tick.holding((UNTIL_MS - self.epoch_ms).clamp(LEAST_MS, MOST_MS));
        by_time.min(1 << KEY_BITS.saturating_sub(self.time_shift()))
    }

    /// The lowest key that holds a time.
    #[inline]
    pub fn first_timed_id(&self) -> i64 {
        self.timeless_ticks() << self.time_shift()
    }

    /// The time of that key.
    #[inline]
    pub fn issuable_from_ms(&self) -> i64 {
        self.epoch_ms + self.timeless_ticks() * self.tick.ms()
    }

    /// Whether it is the first or last ID of a tick, as a bound for a time is. The edge of the keys with no time is none.
    pub fn is_bound(&self, id: i64) -> bool {
        let within_tick = ones(self.time_shift());
        id > self.first_timed_id() && [0, within_tick].contains(&(id & within_tick))
    }

    #[inline]
    pub fn holds_time(&self, key: i64) -> bool {
        // The first test is the quicker, and holds for nearly every ID.
        key >= 1 << KEY_BITS.max(self.time_shift()) || key >= self.first_timed_id()
    }
}
