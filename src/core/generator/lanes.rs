//! Lanes: the atomic words from which IDs are claimed.
//!
//! A word is the Unix tick and the counter of its last claim, and only ever rises (rule 1).
//! It knows no epoch or shard, so whatever shares a lane stays unique and only shares its capacity.

use crate::layout::{Layout, MAX_SEQUENCE_BITS, Tick};
use crate::sync::{AtomicU64, SeqCst, Table, pin_layout, table_len};

const LANES_PER_TICK: usize = table_len(512);
const LANES: usize = LANES_PER_TICK * Tick::ALL.len();

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position(pub(super) u64);

impl Position {
    #[inline]
    pub fn at(tick: i64, counter: i64) -> Self {
        Self((tick as u64) << MAX_SEQUENCE_BITS | counter as u64)
    }

    #[inline]
    pub fn tick(self) -> i64 {
        (self.0 >> MAX_SEQUENCE_BITS) as i64
    }

    #[inline]
    pub fn counter(self) -> i64 {
        (self.0 & ((1 << MAX_SEQUENCE_BITS) - 1)) as i64
    }

    /// The tick and counter of the next claim, which may lie in no tick before `first_tick`. A tick's counter starts
    /// where `start` says, but at 0 after a full tick, so that the sustained rate is the layout's.
    #[inline]
    pub fn successor(
        self,
        first_tick: i64,
        max_counter: i64,
        start: impl FnOnce() -> i64,
    ) -> (i64, i64) {
        let is_full = self.counter() >= max_counter;
        match self.tick() - first_tick {
            0.. if !is_full => (self.tick(), self.counter() + 1),
            -1.. if is_full => (self.tick() + 1, 0),
            _ => (first_tick, start()),
        }
    }
}

/// A point in the lower half of a tick. Two runs in one shard keep a fixed distance in all ticks, so most never meet. No rule
/// rests on this.
#[inline]
pub(super) fn first_counter(tick: i64, run: u64, max_counter: i64) -> i64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let mixed = (tick as u64).wrapping_mul(ODD);
    let hash = (mixed ^ mixed >> 32).wrapping_mul(ODD) >> 32;
    hash.wrapping_add(run) as i64 & max_counter >> 1
}

#[derive(Default)]
#[repr(C, align(64))]
pub struct Lane(AtomicU64);

pin_layout!(Lane, 64 bytes { 0: 0 });

impl Lane {
    #[inline]
    pub fn position(&self) -> Position {
        Position(self.0.load(SeqCst))
    }

    /// Moves the lane on if it is still at `from`, and otherwise says where it is.
    #[inline]
    pub fn claim(&self, from: Position, tick: i64, counter: i64) -> Result<(), Position> {
        let to = Position::at(tick, counter).0;
        self.0.compare_exchange(from.0, to, SeqCst, SeqCst).map(drop).map_err(Position)
    }
}

#[derive(Default)]
#[repr(transparent)]
pub struct Lanes(Table<Lane, LANES>);

impl Lanes {
    /// Neighbouring shards, and one shard's layouts of different widths, get different lanes.
    /// Never change it: an older library beside this one would issue the same IDs from another.
    #[inline]
    pub fn index(&self, layout: &Layout, shard: i64) -> usize {
        let hash = shard as usize + 23 * layout.sequence_bits() as usize;
        layout.tick() as usize * LANES_PER_TICK + hash % LANES_PER_TICK
    }

    #[inline]
    pub fn get(&self, index: usize) -> &Lane {
        &self.0.0[index % LANES]
    }

    /// The latest time claimed. It writes each word, which orders it against every claim.
    pub fn highest_ms(&self) -> i64 {
        self.latest(|word| word.fetch_or(0, SeqCst))
    }

    /// Like `highest_ms`, for display: it disturbs no writer.
    pub fn peek_highest_ms(&self) -> i64 {
        self.latest(|word| word.load(SeqCst))
    }

    /// Empties every lane and returns the latest time claimed. A `mark` that no earlier wipe used
    /// makes each claim that is under way fail.
    pub fn wipe(&self, mark: u64) -> i64 {
        self.latest(|word| word.swap(mark, SeqCst))
    }

    fn latest(&self, visit: impl Fn(&AtomicU64) -> u64) -> i64 {
        let mut latest = 0;
        for (tick, lanes) in Tick::ALL.into_iter().zip(self.0.0.chunks(LANES_PER_TICK)) {
            for lane in lanes {
                latest = latest.max(Position(visit(&lane.0)).tick() * tick.ms());
            }
        }
        latest
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use crate::layout::{INSTAGRAM, JS53, MASTODON, SONYFLAKE, Spec, TWITTER};

    #[test]
    fn the_hash_is_that_of_every_release() {
        let ticking =
            |tick_ms| Layout::new(Spec { epoch_ms: 0, tick_ms, ..TWITTER.spec() }).unwrap();
        let pinned = [
            (TWITTER, 0, 276),
            (TWITTER, 37, 313),
            (TWITTER, 1023, 275),
            (INSTAGRAM, 8191, 229),
            (MASTODON, 0, 368),
            (JS53, 31, 192),
            (SONYFLAKE, 65535, 695),
            (ticking(100), 1, 1301),
            (ticking(1000), 1, 1813),
        ];
        let lanes = Lanes::default();
        for (layout, shard, index) in pinned {
            assert_eq!(lanes.index(&layout, shard), index, "shard {shard} of {layout}");
        }
    }

    #[test]
    fn a_word_is_the_tick_above_21_bits_of_counter() {
        let (lane, last_tick, last_counter) = (Lane::default(), (1 << 43) - 1, (1 << 21) - 1);
        lane.claim(lane.position(), 3, 5).unwrap();
        assert_eq!(lane.position(), Position(3 << 21 | 5));
        lane.claim(lane.position(), last_tick, last_counter).unwrap();
        assert_eq!((lane.position().tick(), lane.position().counter()), (last_tick, last_counter));
    }

    #[test]
    fn a_successor_counts_on_or_borrows_or_skips_ahead() {
        let position = Position(10 << 21 | 3);
        let successor = |first_tick, max_counter| position.successor(first_tick, max_counter, || 1);
        assert_eq!([successor(9, 4), successor(10, 4)], [(10, 4); 2]);
        assert_eq!([successor(10, 3), successor(10, 1), successor(11, 3)], [(11, 0); 3]);
        assert_eq!([successor(11, 4), successor(12, 3)], [(11, 1), (12, 1)]);
    }

    #[test]
    fn counters_start_all_over_the_lower_half_and_two_runs_keep_their_distance() {
        let starts = |run| (0..1600).map(move |second| first_counter(second * 1000, run, 4095));
        for remainder in 0..16 {
            assert!((60..140).contains(&starts(5).filter(|it| it % 16 == remainder).count()));
        }
        assert!(
            starts(5)
                .zip(starts(705))
                .all(|(one, other)| other < 2048 && (other - one).rem_euclid(2048) == 700)
        );
    }
}
