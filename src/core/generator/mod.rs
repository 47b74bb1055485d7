//! Issuing snowflakes. docs/design.md has the glossary, and follows one call through these files.
//!
//! # Why no ID repeats
//!
//! An ID is a tick, a shard and a counter. The code cites these rules where it enforces them.
//!
//! 1. **A lane only rises.** Each ID is one successful compare-and-swap on the lane of its shard.
//!    So within a run of the server, IDs are unique and increasing.
//! 2. **Flush, then issue.** No ID has a time at or past the ceiling that its database's fence
//!    holds on disk. So after a crash, that ceiling lies above every ID that anyone saw.
//! 3. **Another's ceiling is our floor.** A ceiling that this run did not write is published as
//!    the floor before it is overwritten, and no ID has a time below the floor. With rule 2, no
//!    run repeats an earlier one.
//! 4. **A lease is a fence that servers share.** With a lease, an ID's time lies from the grant's
//!    floor and below its ceiling, and a release leaves a ceiling above every ID that was returned.
//!    So two holders of a shard never use the same time.
//! 5. **Time is borrowed within bounds.** No ID lies more than `max_lead` past steady time, and a
//!    ceiling comes from steady time, never from an ID. So the lead never adds up over restarts.
//! 6. **Check, then swap.** Every limit is checked before the swap, so a call that is refused or
//!    cancelled moves no lane.
//!
//! Only `reset_clock` breaks rules 1 and 3, on an operator's order, and says which IDs may repeat.

mod claim;
mod clock_repair;
mod end_warnings;
mod fence;
mod gaps;
mod healing;
mod host;
mod lanes;
mod own_fences;
mod patience;
mod permit;
mod shared;
mod shortcut;
mod slot;
mod slow_path;
mod status;
mod timeline;

pub use gaps::Gaps;
pub use host::{Clock, Fence, Host, IfBusy, Notice, SleepReason, Subscriptions};
pub use shared::Shared;
pub use shortcut::Shortcut;
pub use slot::{Counts, Slot};
pub use status::Status;
pub(crate) use timeline::Now;
pub use timeline::WINDOW_MS;

use crate::layout::StoredLayout;
use crate::settings::Settings;
use crate::{Layout, Result};

/// One backend's generator: what the server shares, and what is the backend's own.
pub struct Generator<'a, H> {
    pub shared: &'a Shared,
    pub slot: &'a Slot,
    pub shortcut: &'a Shortcut,
    pub settings: &'a Settings,
    pub host: &'a H,
}

impl<H: Host> Generator<'_, H> {
    /// The next ID of `shard`, or of this server's own shard.
    #[inline(always)]
    pub fn next(self, layout: StoredLayout, shard: Option<i64>) -> Result<i64> {
        self.next_in_open_tick(layout, shard)
            .map_or_else(|| self.next_in_any_tick(layout, shard), Ok)
    }

    /// The full path, for when the open tick has no ID.
    #[inline(always)]
    pub fn next_in_any_tick(self, stored: StoredLayout, shard: Option<i64>) -> Result<i64> {
        let layout = Layout::from(stored);
        self.shared.note_tick(layout.tick());
        let id = match self.attempt(layout, shard) {
            Ok(id) => id,
            Err(_) => self.next_with_patience(layout, shard)?,
        };
        self.open_tick_of(id, stored, shard)?;
        Ok(id)
    }
}

impl<H> Clone for Generator<'_, H> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<H> Copy for Generator<'_, H> {}
