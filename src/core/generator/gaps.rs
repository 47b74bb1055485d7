//! Gaps: the positions that a lane has passed over, and that this run therefore never issued.
//!
//! A key of our shard that lies in a gap came from another server. No rule of the generator rests
//! on this. A gap that is overwritten, or that an older library never noted, can only hide such a
//! key: it cannot make one of ours look like another's.

use super::Generator;
use super::host::{Fence, Host};
use super::lanes::Position;
use crate::Layout;
use crate::sync::{SeqCst, Table, pin_layout, table_len};
use std::sync::atomic::{AtomicU64, Ordering};

/// One for each tick in use: 16 seconds of a lane that is never idle, and hours of a quiet one.
const GAPS: usize = table_len(1 << 14);
const WRITING: u64 = u64::MAX;
const COUNTER_SHIFT: u32 = 44;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Gap {
    pub lane: usize,
    /// A reset of the clock lets a lane go over its gaps again, so each is of one generation.
    pub generation: u32,
    /// The last claim before the gap.
    pub after: Position,
    /// The first claim after it.
    pub until: Position,
}

#[derive(Default)]
#[repr(C)]
struct Record {
    /// The gap's number; zero before the first, and `WRITING` in between.
    number: AtomicU64,
    /// Above both lies the counter of `until`.
    lane_and_generation: AtomicU64,
    after: AtomicU64,
    until_tick: AtomicU64,
}

/// A ring of the latest gaps. It has a segment of shared memory to itself.
#[derive(Default)]
#[repr(C, align(64))]
pub struct Gaps {
    ring: Table<Record, GAPS>,
    count: AtomicU64,
}

pin_layout!(Record, 32 bytes { number: 0, lane_and_generation: 8, after: 16, until_tick: 24 });
pin_layout!(Gaps, 524_352 bytes { ring: 0, count: 524_288 });

impl Gaps {
    /// It never waits: where a stalled writer is in the way, the gap is dropped.
    #[cold]
    pub(super) fn note(&self, gap: Gap) {
        let number = self.count.fetch_add(1, Ordering::Relaxed) + 1;
        let record = &self.ring.0[number as usize % GAPS];
        if record.number.swap(WRITING, Ordering::Acquire) == WRITING {
            return;
        }
        let lane_and_generation = (gap.until.counter() as u64) << COUNTER_SHIFT
            | (gap.lane as u64) << 32
            | u64::from(gap.generation);
        record.lane_and_generation.store(lane_and_generation, Ordering::Release);
        record.after.store(gap.after.0, Ordering::Release);
        record.until_tick.store(gap.until.tick() as u64, Ordering::Release);
        record.number.store(number, Ordering::Release);
    }

    fn sorted(&self) -> Vec<Gap> {
        let mut gaps: Vec<Gap> = self.ring.0.iter().filter_map(Record::read).collect();
        gaps.sort_unstable();
        gaps
    }
}

impl Record {
    fn read(&self) -> Option<Gap> {
        let load = |word: &AtomicU64| word.load(Ordering::Acquire);
        let number = Some(load(&self.number)).filter(|it| ![0, WRITING].contains(it))?;
        let lane_and_generation = load(&self.lane_and_generation);
        let gap = Gap {
            lane: ((lane_and_generation % (1 << COUNTER_SHIFT)) >> 32) as usize,
            generation: lane_and_generation as u32,
            after: Position(load(&self.after)),
            until: Position::at(
                load(&self.until_tick) as i64,
                (lane_and_generation >> COUNTER_SHIFT) as i64,
            ),
        };
        (load(&self.number) == number).then_some(gap)
    }
}

impl<H: Host> Generator<'_, H> {
    /// The time from which all IDs of this server's shards are this run's to issue. Earlier ones may
    /// come from a backup, a former primary or the shard's last owner: each of those leaves a floor.
    pub fn sole_issuer_from_ms(self, fence: &dyn Fence) -> i64 {
        let lease_floor_ms = self.shared.lease.grant().map_or(0, |grant| grant.floor_ms);
        self.floor_with(fence).max(lease_floor_ms).max(self.shared.wiped_until_ms.load(SeqCst))
    }

    /// A test of whether a key of this server's shards, from `from_ms` on, is surely another server's.
    /// Pass it only keys that have been stored already.
    ///
    /// Without replication, keys may have been loaded from a server that has stopped. They then count
    /// only if this one was issuing too: they follow one of its IDs, and are not ahead of its time.
    pub fn issued_elsewhere(
        self,
        layout: Layout,
        from_ms: i64,
        is_replicated: bool,
    ) -> impl Fn(i64) -> bool {
        let Self { shared, settings, host, .. } = self;
        let (owns_shard, tick) = (self.owns_shard(), layout.tick());
        let now = shared.timeline.peek(host, settings.max_clock_jump_ms);
        let now_ms = now.unwrap_or(shared.timeline.last_accepted()).steady_ms;
        let gaps = std::cell::LazyCell::new(|| host.gaps().sorted());
        move |id| {
            let key = layout.decode(id).ok();
            let Some(key) = key.filter(|it| it.time_ms >= from_ms && owns_shard(it.shard)) else {
                return false;
            };
            let position = Position::at(tick.holding(key.time_ms), key.sequence);
            let lane = shared.lanes.index(&layout, key.shard);
            let generation = shared.generation.load(SeqCst) as u32;
            // The gap that is still open. The lane is read after the key, so no key of ours is in it.
            let after = shared.lanes.get(lane).position();
            let mut gap = Some(Gap { lane, generation, after, until: Position(u64::MAX) });
            if position <= after {
                let place = (lane, generation, position);
                let below = gaps.partition_point(|it| (it.lane, it.generation, it.after) < place);
                gap = gaps[..below].last().copied();
            }
            gap.is_some_and(|gap| {
                let was_issuing = gap.after.tick() * tick.ms() >= from_ms && key.time_ms <= now_ms;
                (gap.lane, gap.generation) == (lane, generation)
                    && position < gap.until
                    && (is_replicated || was_issuing)
            })
        }
    }
}
