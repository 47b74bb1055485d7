//! Issuing snowflakes. docs/design.md argues why no ID repeats.

mod backend;
mod clock_repair;
mod fence;
mod host;
mod issue;
mod lanes;
mod obstacle;
mod permit;
mod shortcut;
mod status;
mod timeline;

pub use backend::{Counts, Generator};
pub use fence::WINDOW_MS;
pub use host::{Clock, Fence, Host, Notice, Wait};
pub use shortcut::Shortcut;
pub use status::{ShardSource, Status};
pub(crate) use timeline::Now;

use crate::format::sequencer::Sequencer;
use crate::lease::Board;
use crate::settings::Settings;
use crate::sync::{AtomicI64, AtomicU64, SeqCst};

/// All that a server's backends share. It holds only atomics, and lasts for one run of the server.
#[derive(Default)]
pub struct Shared {
    /// Changes when every backend must drop its permit. It is odd during a reset of the clock.
    generation: AtomicU64,
    pub(crate) timeline: timeline::Timeline,
    lanes: lanes::Lanes,
    /// A time past every tick that a reset wiped from the lanes.
    wiped_until_ms: AtomicI64,
    own_fences: fence::OwnFences,
    end_warnings: issue::EndWarnings,
    pub lease: Board,
    pub sequencer: Sequencer,
}

impl Shared {
    /// Call it once, before any other use: the clock of this moment is taken on trust.
    pub fn start(&self, clock: &impl Clock, run_token: u128) {
        self.timeline.accept_clock(clock);
        self.lease.set_run_token(run_token);
    }

    /// Voids every backend's permit. An ID claimed under an old one is seen by a later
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

/// A backend's way to IDs: the shared state, its own generator, its settings and its host.
pub struct Issuer<'a, H> {
    pub shared: &'a Shared,
    pub generator: &'a Generator,
    pub shortcut: &'a Shortcut,
    pub settings: &'a Settings,
    pub host: &'a H,
}

impl<H> Clone for Issuer<'_, H> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<H> Copy for Issuer<'_, H> {}
