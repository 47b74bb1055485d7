//! Steady time, which never steps back, and the floor, below which nothing is issued.

use super::host::{Clock, Notice};
use crate::layout::Tick;
use crate::sync::{AtomicI64, SeqCst, pin_layout};
use crate::time::Span;

/// How far past steady time a fence's ceiling is set. Stored fences depend on it: never change it.
pub const WINDOW_MS: i64 = 1000;
/// The most monotonic time that a push may spend, so that an idle spell buys no burst.
const MAX_PUSH_CREDIT_MS: i64 = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Now {
    pub steady_ms: i64,
    pub wall_ms: i64,
}

impl Now {
    #[inline]
    pub fn behind_ms(self) -> i64 {
        self.steady_ms - self.wall_ms
    }

    /// The earliest tick that a claim may have. Rule 3: one that begins below the floor may have
    /// been used, so it is skipped whole.
    #[inline]
    pub fn first_tick(self, tick: Tick, floor_ms: i64) -> i64 {
        tick.holding(self.steady_ms.max(tick.starting_from(floor_ms)))
    }

    /// Whether obeying `floor_ms` would leave steady time alone, or within reach of the clock.
    pub fn trusts_floor(self, floor_ms: i64, max_jump_ms: i64) -> bool {
        floor_ms.saturating_sub(WINDOW_MS) <= self.steady_ms.max(self.wall_ms + max_jump_ms)
    }
}

#[derive(Default)]
#[repr(C, align(64))]
pub struct Timeline {
    steady_ms: AtomicI64,
    floor_ms: AtomicI64,
    /// The last accepted reading. It follows the clock down, so that a step is counted once.
    last_wall_ms: AtomicI64,
    /// The highest accepted difference between the wall clock and the monotonic one.
    offset_ms: AtomicI64,
    /// The monotonic time up to which steady time has been paid for.
    paced_monotonic_ms: AtomicI64,
    regressions: AtomicI64,
}

pin_layout!(Timeline, 64 bytes {
    steady_ms: 0,
    floor_ms: 8,
    last_wall_ms: 16,
    offset_ms: 24,
    paced_monotonic_ms: 32,
    regressions: 40,
});

impl Timeline {
    /// Reads the clock into steady time. A refused forward jump changes nothing, and is the error.
    #[inline]
    pub fn observe(&self, clock: &impl Clock, max_jump_ms: i64) -> Result<Now, Span> {
        let steady_ms = self.steady_ms();
        let wall_ms = clock.wall_ms();
        if wall_ms == steady_ms {
            return Ok(Now { steady_ms, wall_ms });
        }
        self.reconcile(clock, max_jump_ms)
    }

    #[cold]
    #[inline(never)]
    fn reconcile(&self, clock: &impl Clock, max_jump_ms: i64) -> Result<Now, Span> {
        loop {
            // Load first: after the reading, another backend's newer time would look like a step.
            let steady_ms = self.steady_ms();
            let last_ms = self.last_wall_ms.load(SeqCst);
            let wall_ms = clock.wall_ms();
            if wall_ms > steady_ms {
                let monotonic_ms = clock.monotonic_ms();
                self.check_jump(wall_ms - monotonic_ms, max_jump_ms)?;
                self.offset_ms.fetch_max(wall_ms - monotonic_ms, SeqCst);
                self.paced_monotonic_ms.store(monotonic_ms, SeqCst);
            }
            if wall_ms != last_ms && !replace(&self.last_wall_ms, last_ms, wall_ms) {
                continue;
            }
            if wall_ms < last_ms {
                self.regressions.fetch_add(1, SeqCst);
                clock.notify(Notice::ClockSteppedBack(Span(last_ms - wall_ms)));
            }
            if wall_ms <= steady_ms || replace(&self.steady_ms, steady_ms, wall_ms) {
                return Ok(Now { steady_ms: steady_ms.max(wall_ms), wall_ms });
            }
        }
    }

    /// What `observe` would say, without moving anything.
    pub fn peek(&self, clock: &impl Clock, max_jump_ms: i64) -> Result<Now, Span> {
        let steady_ms = self.steady_ms();
        let wall_ms = clock.wall_ms();
        if wall_ms > steady_ms {
            self.check_jump(wall_ms - clock.monotonic_ms(), max_jump_ms)?;
        }
        Ok(Now { steady_ms: steady_ms.max(wall_ms), wall_ms })
    }

    /// The time to go by while a jump is refused: the last one accepted.
    pub fn last_accepted(&self) -> Now {
        Now { steady_ms: self.steady_ms(), wall_ms: self.last_wall_ms.load(SeqCst) }
    }

    fn check_jump(&self, offset_ms: i64, max_jump_ms: i64) -> Result<(), Span> {
        let jump_ms = offset_ms - self.offset_ms.load(SeqCst);
        if jump_ms > max_jump_ms { Err(Span(jump_ms)) } else { Ok(()) }
    }

    /// Moves steady time up to `wanted_ms` on from `from_ms`, no faster than the monotonic clock.
    pub fn push(&self, clock: &impl Clock, from_ms: i64, wanted_ms: i64) {
        let paced_ms = self.paced_monotonic_ms.load(SeqCst);
        let monotonic_ms = clock.monotonic_ms();
        let credit_from_ms = paced_ms.max(monotonic_ms - MAX_PUSH_CREDIT_MS);
        let step_ms = wanted_ms.min(monotonic_ms - credit_from_ms);
        if step_ms > 0 && replace(&self.paced_monotonic_ms, paced_ms, credit_from_ms + step_ms) {
            replace(&self.steady_ms, from_ms, from_ms + step_ms);
        }
    }

    /// Obeys the ceiling of a shard's last holder, at once.
    pub fn inherit(&self, clock: &impl Clock, ceiling_ms: i64) {
        self.raise(clock, ceiling_ms, ceiling_ms.saturating_sub(WINDOW_MS));
    }

    pub fn raise(&self, clock: &impl Clock, floor_ms: i64, steady_ms: i64) {
        if self.steady_ms.fetch_max(steady_ms, SeqCst) < steady_ms {
            self.paced_monotonic_ms.store(clock.monotonic_ms(), SeqCst);
        }
        self.floor_ms.fetch_max(floor_ms, SeqCst);
    }

    pub fn accept_clock(&self, clock: &impl Clock) {
        self.offset_ms.fetch_max(clock.wall_ms() - clock.monotonic_ms(), SeqCst);
    }

    /// Takes the clock as right, and returns the new floor. That lies a window ahead, so that a
    /// needless reset repeats none of the ticks that were just borrowed.
    pub fn reset(&self, clock: &impl Clock) -> i64 {
        let wall_ms = clock.wall_ms();
        self.offset_ms.store(wall_ms - clock.monotonic_ms(), SeqCst);
        self.last_wall_ms.store(wall_ms, SeqCst);
        self.floor_ms.store(wall_ms + WINDOW_MS, SeqCst);
        self.steady_ms.store(wall_ms, SeqCst);
        wall_ms + WINDOW_MS
    }

    #[inline]
    pub fn steady_ms(&self) -> i64 {
        self.steady_ms.load(SeqCst)
    }

    #[inline]
    pub fn floor_ms(&self) -> i64 {
        self.floor_ms.load(SeqCst)
    }

    pub fn regressions(&self) -> i64 {
        self.regressions.load(SeqCst)
    }
}

/// Unlike a maximum, this cannot bring back a time that a reset has just lowered.
fn replace(word: &AtomicI64, from: i64, to: i64) -> bool {
    word.compare_exchange(from, to, SeqCst, SeqCst).is_ok()
}
