//! What a server's backends share.
//!
//! Sessions that run an older library use the same memory at the same time, so no field may ever
//! move or change its meaning. New state goes into padding, which every release zeroes and no
//! older one reads, and zero must be a valid value of it.

use super::end_warnings::EndWarnings;
use super::host::Clock;
use super::lanes::Lanes;
use super::own_fences::OwnFences;
use super::timeline::Timeline;
use crate::format::sequencer::Sequencer;
use crate::grant::Board;
use crate::sync::{AtomicI64, AtomicU64, SeqCst, pin_layout};

/// It holds only atomics, and lasts for one run of the server.
#[derive(Default)]
#[repr(C)]
pub struct Shared {
    pub(super) lanes: Lanes,
    pub(super) own_fences: OwnFences,
    pub(crate) timeline: Timeline,
    pub lease: Board,
    pub sequencer: Sequencer,
    /// Changes when every backend must drop its permit. It is odd during a reset of the clock.
    pub(super) generation: AtomicU64,
    /// A time past every tick that a reset wiped from the lanes.
    pub(super) wiped_until_ms: AtomicI64,
    pub(super) end_warnings: EndWarnings,
}

pin_layout!(Shared, 198_144 bytes {
    lanes: 0,
    own_fences: 131_072,
    timeline: 196_608,
    lease: 196_672,
    sequencer: 197_760,
    generation: 197_824,
    wiped_until_ms: 197_832,
    end_warnings: 197_840,
});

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

    /// Voids every backend's permit. Rule 4: an ID claimed under an old one is seen by a later
    /// `issued_until_ms`, or else thrown away.
    pub(crate) fn revoke_permits(&self) {
        self.generation.fetch_add(2, SeqCst);
    }

    /// A time past that of every ID of this run.
    pub(crate) fn issued_until_ms(&self) -> i64 {
        self.lanes_until_ms().max(self.wiped_until_ms.load(SeqCst))
    }

    /// A time past that of every ID since the last reset of the clock.
    pub(crate) fn lanes_until_ms(&self) -> i64 {
        self.lanes.highest_ms() + 1
    }
}
