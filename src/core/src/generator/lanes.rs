//! Lanes: the atomic words from which IDs are claimed.
//!
//! A word is the Unix tick and the counter of its last claim, and only ever rises. It knows no
//! epoch or shard, so whatever shares a lane stays unique and only shares its capacity.

use crate::layout::{Layout, MAX_SEQUENCE_BITS, Tick};
use crate::sync::{AtomicU64, SeqCst, Table, table_len};

const LANES_PER_TICK: usize = table_len(512);
const LANES: usize = LANES_PER_TICK * Tick::ALL.len();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position(u64);

impl Position {
    #[inline]
    fn start_of(tick: i64) -> Self {
        Self((tick as u64) << MAX_SEQUENCE_BITS)
    }

    #[inline]
    pub fn tick(self) -> i64 {
        (self.0 >> MAX_SEQUENCE_BITS) as i64
    }

    #[inline]
    pub fn counter(self) -> i64 {
        (self.0 & ((1 << MAX_SEQUENCE_BITS) - 1)) as i64
    }

    /// The tick and counter of the next claim, which may lie in no tick before `first_tick`.
    #[inline]
    pub fn successor(self, first_tick: i64, max_counter: i64) -> (i64, i64) {
        if self.tick() < first_tick {
            (first_tick, 0)
        } else if self.counter() < max_counter {
            (self.tick(), self.counter() + 1)
        } else {
            (self.tick() + 1, 0)
        }
    }
}

#[derive(Default)]
#[repr(align(64))]
pub struct Lane(AtomicU64);

impl Lane {
    #[inline]
    pub fn position(&self) -> Position {
        Position(self.0.load(SeqCst))
    }

    /// Moves the lane on if it is still at `from`, and otherwise says where it is.
    #[inline]
    pub fn claim(&self, from: Position, tick: i64, counter: i64) -> Result<(), Position> {
        let to = Position::start_of(tick).0 | counter as u64;
        self.0.compare_exchange(from.0, to, SeqCst, SeqCst).map(drop).map_err(Position)
    }
}

#[derive(Default)]
pub struct Lanes(Table<Lane, LANES>);

impl Lanes {
    /// Neighbouring shards, and one shard's layouts of different widths, get different lanes.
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
