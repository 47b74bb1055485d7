//! The fence: a durable ceiling over the times of one database's IDs.
//!
//! Nothing is issued at or past the ceiling until a higher one is on disk. After a crash, the
//! stored value is thus above every ID that anyone saw, and the next run issues only from there.

use super::{Fence, Host, Issuer};
use crate::layout::END_OF_TIME_MS;
use crate::sync::{AtomicU64, SeqCst, Table, table_len};
use crate::time::Utc;
use crate::{Error, Result};

/// How far past steady time a ceiling is set. Stored fences depend on it: never change it.
pub const WINDOW_MS: i64 = 1000;
/// A raise is tried this long before it is needed, so that the other backends need not queue.
const EARLY_MS: i64 = 250;
const RETRY_MS: i64 = 5;

impl<H: Host> Issuer<'_, H> {
    /// Makes this backend's known ceiling cover `at_ms`, unless a floor then rules that time out.
    pub(super) fn refresh_fence(self, at_ms: i64) -> Result<()> {
        let generator = self.generator;
        let needed_now = at_ms >= generator.fence_ceiling_ms.get();
        let raise = |fence: &dyn Fence| self.raise_fence(fence, at_ms + EARLY_MS);
        match self.host.with_fence(needed_now, raise)?.transpose()? {
            Some(ceiling_ms) => {
                generator.fence_ceiling_ms.set(ceiling_ms);
                generator.fence_due_ms.set(ceiling_ms - EARLY_MS);
            }
            None => {
                generator
                    .fence_due_ms
                    .set((at_ms + RETRY_MS).min(generator.fence_ceiling_ms.get()));
            }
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
        // From steady time, never from an ID: borrowed ticks would add up over restarts.
        let ceiling_ms = self.shared.timeline.steady_ms() + WINDOW_MS;
        if ceiling_ms <= stored_ms {
            return Ok(stored_ms);
        }
        fence.write(ceiling_ms);
        // Only after the write: others take a value of this run as durable.
        self.shared.own_fences.insert(fence.database(), ceiling_ms);
        Ok(ceiling_ms)
    }

    /// Makes a floor of a ceiling that this run did not write, if it can be believed.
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

const SETS: usize = table_len(1 << 11);
const WAYS: usize = table_len(4);
const TIME_BITS: u32 = END_OF_TIME_MS.trailing_zeros();

/// The ceiling that this run last wrote in each database.
///
/// A database's number is split between the index of its set and the top of its word, so a match
/// is exact. Losing an entry is safe: the fence then counts as a floor, which costs a short wait.
#[derive(Default)]
pub(super) struct OwnFences(Table<[AtomicU64; WAYS], SETS>);

impl OwnFences {
    fn locate(&self, database: u32, ceiling_ms: i64) -> Option<(&[AtomicU64; WAYS], u64)> {
        // An odd factor permutes the numbers, and spreads those that rise in even steps.
        let mixed = database.wrapping_mul(0x9e37_79b1);
        let set = &self.0.0[(mixed >> (u64::BITS - TIME_BITS)) as usize % SETS];
        let fits = (1..END_OF_TIME_MS).contains(&ceiling_ms);
        fits.then_some((set, u64::from(mixed) << TIME_BITS | ceiling_ms as u64))
    }

    fn contains(&self, database: u32, ceiling_ms: i64) -> bool {
        self.locate(database, ceiling_ms)
            .is_some_and(|(set, entry)| set.iter().any(|way| way.load(SeqCst) == entry))
    }

    fn insert(&self, database: u32, ceiling_ms: i64) {
        let Some((set, entry)) = self.locate(database, ceiling_ms) else { return };
        let own_way_or_oldest = set.iter().min_by_key(|way| {
            let word = way.load(SeqCst);
            (word >> TIME_BITS != entry >> TIME_BITS, word % END_OF_TIME_MS as u64)
        });
        if let Some(way) = own_way_or_oldest {
            way.store(entry, SeqCst);
        }
    }

    pub(super) fn clear(&self) {
        self.0.0.iter().flatten().for_each(|way| way.store(0, SeqCst));
    }
}
