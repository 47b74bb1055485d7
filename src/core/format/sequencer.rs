//! The shared word that orders UUIDv7s and ULIDs across sessions (RFC 9562, section 6.2).

use crate::sync::{AtomicU64, SeqCst, pin_layout};
use crate::time::Utc;
use crate::{Error, Result};

const COUNTER_BITS: u32 = 16;
const END_MS: i64 = 1 << 48;
/// A clock further behind than this is followed, at the price of one step back in the order.
pub const MAX_STEP_BACK_MS: u64 = 10_000;

/// A time that fits the 48 bits of a UUIDv7 or a ULID.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Millisecond(u64);

impl Millisecond {
    #[inline]
    pub fn new(unix_ms: i64) -> Result<Self> {
        match unix_ms {
            0..END_MS => Ok(Self(unix_ms as u64)),
            _ => Err(out_of_range(unix_ms)),
        }
    }

    /// The nearest time that fits.
    pub fn clamped(unix_ms: i64) -> Self {
        Self(unix_ms.clamp(0, END_MS - 1) as u64)
    }

    #[inline]
    pub fn get(self) -> u64 {
        self.0
    }
}

#[cold]
fn out_of_range(unix_ms: i64) -> Error {
    let what = "a UUIDv7 or a ULID".into();
    Error::TimeRange { at: Utc(unix_ms), what, from: Utc(0), until: Utc(END_MS) }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp(u64);

impl Stamp {
    #[inline]
    pub fn time(self) -> Millisecond {
        Millisecond(self.0 >> COUNTER_BITS)
    }

    #[inline]
    pub fn counter(self) -> u16 {
        self.0 as u16
    }
}

#[derive(Default)]
#[repr(C)]
pub struct Sequencer(AtomicU64);

pin_layout!(Sequencer, 8 bytes { 0: 0 });

impl Sequencer {
    /// A new millisecond's counter starts at random in its lower half; a full one carries over.
    #[inline(always)]
    pub fn next(
        &self,
        wall_ms: impl Fn() -> i64,
        mut random: impl FnMut() -> u64,
    ) -> Result<Stamp> {
        let mut now = Millisecond::new(wall_ms())?.get();
        let mut last = self.0.load(SeqCst);
        loop {
            let last_ms = Stamp(last).time().get();
            let far_behind = |now: u64| now + MAX_STEP_BACK_MS < last_ms;
            if far_behind(now) {
                // The reading may be stale. One taken after loading the word cannot be.
                now = Millisecond::new(wall_ms())?.get();
            }
            let next = match now > last_ms || far_behind(now) {
                true => now << COUNTER_BITS | random() >> (u64::BITS - COUNTER_BITS + 1),
                false => last.saturating_add(1),
            };
            match self.0.compare_exchange(last, next, SeqCst, SeqCst) {
                Ok(_) => return Ok(Stamp(next)),
                Err(current) => last = current,
            }
        }
    }
}
