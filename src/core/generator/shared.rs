//! What a server's backends share.
//!
//! Sessions that run an older library use the same memory at the same time, so no field may ever
//! move or change its meaning. New state goes into padding, which every release zeroes and no
//! older one reads, and zero must be a valid value of it.

use super::end_warnings::EndWarnings;
use super::host::Clock;
use super::lanes::Lanes;
use super::own_fences::OwnFences;
use super::timeline::{Now, Timeline};
use crate::format::sequencer::Sequencer;
use crate::layout::Tick;
use crate::lease::Lowering;
use crate::lease::grant::Board;
use crate::sync::{AtomicI64, AtomicU64, SeqCst, pin_layout};

/// It holds only atomics, and lasts for one run of the server.
#[derive(Default)]
#[repr(C)]
pub struct Shared {
    pub(super) lanes: Lanes,
    pub(super) own_fences: OwnFences,
    pub(crate) timeline: Timeline,
    pub lease: Board,
    /// It has a cache line to itself, but for the notes, which are seldom read.
    pub sequencer: Sequencer,
    pub notes: Notes,
    /// Changes when every backend must drop its permit. It is odd during a reset of the clock.
    pub(super) generation: AtomicU64,
    /// A time past every tick that a reset wiped from the lanes.
    pub(super) wiped_until_ms: AtomicI64,
    pub(super) end_warnings: EndWarnings,
    /// The place in `Tick::ALL` of the longest tick that a call of this run has asked for.
    longest_tick: AtomicU64,
    pub(super) last_leap: Leap,
    pub(crate) lowering: Lowering,
}

pin_layout!(Shared, 198_144 bytes {
    lanes: 0,
    own_fences: 131_072,
    timeline: 196_608,
    lease: 196_672,
    sequencer: 197_760,
    notes: 197_768,
    generation: 197_824,
    wiped_until_ms: 197_832,
    end_warnings: 197_840,
    longest_tick: 198_088,
    last_leap: 198_096,
    lowering: 198_112,
});

/// What this run has noted about fences. Losing any of it costs only time.
#[derive(Default)]
#[repr(C)]
pub struct Notes {
    /// A place in the WAL that is past all that earlier runs wrote.
    pub wal_start: AtomicU64,
    /// The database and value of a fence whose keys have been read, while calls wait to obey it.
    pub(super) healed: AtomicU64,
    /// How long the last reading of keys took.
    pub(super) healing_ms: AtomicI64,
    /// The last change of a database's subscriptions that a reading has followed.
    pub(super) subscription_change: AtomicU64,
    spare: [u64; 3],
}

pin_layout!(Notes, 56 bytes { wal_start: 0, healed: 8, healing_ms: 16, subscription_change: 24 });

/// The last time that a database's fence moved steady time ahead. It is only for display.
#[derive(Default)]
#[repr(C)]
pub(super) struct Leap {
    database: AtomicU64,
    to_ms: AtomicI64,
}

pin_layout!(Leap, 16 bytes { database: 0, to_ms: 8 });

impl Leap {
    pub fn record(&self, database: u32, to_ms: i64) {
        self.database.store(database.into(), SeqCst);
        self.to_ms.store(to_ms, SeqCst);
    }

    /// The database, unless the clock has caught up with its leap, or a reset has undone it.
    pub fn still_felt(&self, now: Now) -> Option<u32> {
        let is_felt = (now.wall_ms + 1..=now.steady_ms).contains(&self.to_ms.load(SeqCst));
        is_felt.then(|| self.database.load(SeqCst) as u32)
    }
}

impl Shared {
    /// Call it once, before any other use: the clock of this moment is taken on trust.
    pub fn start(&self, clock: &impl Clock, run_token: u128) {
        self.accept_clock(clock);
        self.lease.set_run_token(run_token);
    }

    /// Accepts a forward jump of the clock.
    pub fn accept_clock(&self, clock: &impl Clock) {
        self.timeline.accept_clock(clock);
    }

    #[inline]
    pub(super) fn note_tick(&self, tick: Tick) {
        // It is read first, so that the common call writes nothing that others read.
        if tick as u64 > 0 && tick as u64 > self.longest_tick.load(SeqCst) {
            self.longest_tick.fetch_max(tick as u64, SeqCst);
        }
    }

    pub(super) fn longest_tick(&self) -> Tick {
        Tick::ALL[self.longest_tick.load(SeqCst) as usize % Tick::ALL.len()]
    }

    /// Voids every backend's permit. Rule 4: an ID claimed under an old one is seen by a later
    /// `issued_until_ms`, or else thrown away.
    pub(crate) fn revoke_permits(&self) {
        self.generation.fetch_add(2, SeqCst);
    }

    /// A time past that of every ID of this run.
    pub(crate) fn issued_until_ms(&self) -> i64 {
        self.lanes_until_ms().max(self.wiped_until_ms.load(SeqCst))
    }

    /// Lets a release give back the span that a reset of the clock has given up.
    pub(crate) fn forget_wiped_after(&self, ms: i64) {
        self.wiped_until_ms.fetch_min(ms, SeqCst);
    }

    /// A time past that of every ID since the last reset of the clock.
    pub(crate) fn lanes_until_ms(&self) -> i64 {
        self.lanes.highest_ms() + 1
    }
}
