//! How a run tells the ceilings that it wrote from those that it must obey (rule 3).
//!
//! A table, rather than a random tag in the stored value, because a tag can match by chance.

use crate::layout::END_OF_TIME_MS;
use crate::sync::{AtomicU64, SeqCst, Table, pin_layout, table_len};

const SETS: usize = table_len(1 << 11);
const WAYS: usize = table_len(4);
const TIME_BITS: u32 = END_OF_TIME_MS.trailing_zeros();

/// The ceiling that this run last wrote in each database.
///
/// A database's number is split between the index of its set and the top of its word, so a match
/// is exact. Losing an entry is safe: the fence then counts as a floor, which costs a short wait.
#[derive(Default)]
#[repr(transparent)]
pub(super) struct OwnFences(Table<[AtomicU64; WAYS], SETS>);

pin_layout!(OwnFences, 65_536 bytes {});

impl OwnFences {
    fn locate(&self, database: u32, ceiling_ms: i64) -> Option<(&[AtomicU64; WAYS], u64)> {
        // An odd factor permutes the numbers, and spreads those that rise in even steps.
        let mixed = database.wrapping_mul(0x9e37_79b1);
        let set = &self.0.0[(mixed >> (u64::BITS - TIME_BITS)) as usize % SETS];
        let fits = (1..END_OF_TIME_MS).contains(&ceiling_ms);
        fits.then_some((set, u64::from(mixed) << TIME_BITS | ceiling_ms as u64))
    }

    pub fn contains(&self, database: u32, ceiling_ms: i64) -> bool {
        self.locate(database, ceiling_ms)
            .is_some_and(|(set, entry)| set.iter().any(|way| way.load(SeqCst) == entry))
    }

    /// Whether any other database has issued in this run.
    pub fn has_other_than(&self, database: u32) -> bool {
        let Some((own_set, entry)) = self.locate(database, 1) else { return false };
        self.0.0.iter().any(|set| {
            let is_own =
                |word: u64| std::ptr::eq(set, own_set) && word >> TIME_BITS == entry >> TIME_BITS;
            set.iter().map(|way| way.load(SeqCst)).any(|word| word != 0 && !is_own(word))
        })
    }

    pub fn insert(&self, database: u32, ceiling_ms: i64) {
        let Some((set, entry)) = self.locate(database, ceiling_ms) else { return };
        let own_way_or_oldest = set.iter().min_by_key(|way| {
            let word = way.load(SeqCst);
            (word >> TIME_BITS != entry >> TIME_BITS, word % END_OF_TIME_MS as u64)
        });
        if let Some(way) = own_way_or_oldest {
            way.store(entry, SeqCst);
        }
    }

    pub fn clear(&self) {
        self.0.0.iter().flatten().for_each(|way| way.store(0, SeqCst));
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    const NOON_MS: i64 = 1_800_000_000_000;

    #[test]
    fn an_entry_lies_where_older_libraries_look_for_it() {
        let fences = OwnFences::default();
        fences.insert(16384, NOON_MS);
        assert_eq!(fences.0.0[1779][0].load(SeqCst), 0x6200_0000_0000_0000 | NOON_MS as u64);
    }

    #[test]
    fn only_the_last_ceiling_of_the_same_database_matches() {
        let fences = OwnFences::default();
        fences.insert(5, NOON_MS);
        fences.insert(5, NOON_MS + 1);
        assert!(fences.contains(5, NOON_MS + 1) && !fences.contains(5, NOON_MS));
        assert!((6..1_000_000).all(|other| !fences.contains(other, NOON_MS + 1)));
    }

    #[test]
    fn what_does_not_fit_a_word_is_never_our_own() {
        let fences = OwnFences::default();
        for ceiling_ms in [i64::MIN, -1, 0, END_OF_TIME_MS, END_OF_TIME_MS + NOON_MS] {
            fences.insert(0, ceiling_ms);
            assert!(!fences.contains(0, ceiling_ms) && !fences.contains(0, NOON_MS));
        }
    }

    #[test]
    fn a_full_set_loses_its_oldest_entry() {
        let fences = OwnFences::default();
        let set_of = |database| fences.locate(database, 1).map(|(set, _)| set.as_ptr());
        let rivals: Vec<u32> = (1..).filter(|&it| set_of(it) == set_of(1)).take(WAYS + 1).collect();
        let entries = || rivals.iter().copied().zip(NOON_MS..);
        entries().for_each(|(database, ms)| fences.insert(database, ms));
        let kept: Vec<bool> =
            entries().map(|(database, ms)| fences.contains(database, ms)).collect();
        assert_eq!(kept, [false, true, true, true, true]);
    }
}
