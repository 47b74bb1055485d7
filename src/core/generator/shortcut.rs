//! The hottest path: another ID in the tick of this backend's last one.
//!
//! The upper limits (lead, fence, lease, the layout's end) concern only a tick's time, so what one
//! claim has checked holds for the whole tick. What is left to check is whether time, the floor or
//! the permit have moved since. On any doubt, the full path decides.
//!
//! # Why the permit needs no second look
//!
//! The full path checks its permit again after its swap, as it may have moved the lane into a tick
//! that a release did not see. The shortcut checks only before. So it can return an ID after the
//! lease was released, and rule 4 still holds:
//!
//! - A tick is opened only by a claim that passed that second check. The lane was therefore in
//!   this tick before the worker revoked the permit.
//! - The worker reads the lanes after revoking, and a lane only rises. It sees this tick or a later
//!   one, and leaves a ceiling past the start of this tick.
//! - The next holder takes that ceiling as its floor, and rounds it up to a whole tick (rule 3).
//!   It never uses this tick.
//! - The shortcut never leaves the tick: it only raises the counter.
//!
//! # A reset of the clock
//!
//! A reset wipes the lane, so a swap that comes after it fails. One that came just before has a
//! tick of at most `max_lead` ahead, and the floor of a needless reset lies twice as far.

use super::Generator;
use super::host::Host;
use crate::layout::StoredLayout;
use crate::sync::SeqCst;
use crate::{Layout, Result};
use std::cell::Cell;

#[derive(Clone, Copy, Default)]
struct OpenTick {
    layout: StoredLayout,
    wanted_shard: Option<i64>,
    generation: u64,
    lane: usize,
    tick: i64,
    start_ms: i64,
    end_ms: i64,
    /// Zero until a tick is opened, which lets no claim through.
    max_counter: i64,
    first_id: i64,
    id_step: i64,
}

/// Private to one backend, and valid for one set of settings.
#[derive(Default)]
pub struct Shortcut(Cell<OpenTick>);

impl<H: Host> Generator<'_, H> {
    /// The next ID of `shard`, or of this server's own shard, if the open tick has one. It neither
    /// fails nor waits, and asks nothing of the host but the time.
    #[inline(always)]
    pub fn next_in_open_tick(self, layout: StoredLayout, shard: Option<i64>) -> Option<i64> {
        let Self { shared, slot, shortcut, host, .. } = self;
        let now_ms = host.wall_ms();
        let open = shortcut.0.get();
        if open.layout != layout
            || open.wanted_shard != shard
            || open.generation != shared.generation.load(SeqCst)
            || now_ms != shared.timeline.steady_ms()
            || now_ms >= open.end_ms
            // Rules 3 and 2: a new floor, or a fence that was forgotten, closes the tick.
            || open.start_ms < shared.timeline.floor_ms()
            || open.start_ms >= slot.fence.ceiling_ms.get()
        {
            return None;
        }
        let lane = shared.lanes.get(open.lane);
        let mut position = lane.position();
        while position.tick() == open.tick && position.counter() < open.max_counter {
            let counter = position.counter() + 1;
            match lane.claim(position, open.tick, counter) {
                Ok(()) => return Some(slot.count(open.first_id + counter * open.id_step)),
                Err(current) => position = current,
            }
        }
        None
    }

    /// Opens the tick of an ID that the full path has just returned.
    #[inline(always)]
    pub(super) fn open_tick_of(
        self,
        id: i64,
        stored: StoredLayout,
        wanted_shard: Option<i64>,
    ) -> Result<()> {
        let layout = Layout::from(stored);
        let fields = layout.decode(id)?;
        let id_step = layout.pack(0, 0, 1);
        self.shortcut.0.set(OpenTick {
            layout: stored,
            wanted_shard,
            generation: self.slot.permit.generation.get() as u64,
            lane: self.shared.lanes.index(&layout, fields.shard),
            tick: layout.tick().holding(fields.time_ms),
            start_ms: fields.time_ms,
            end_ms: fields.time_ms + layout.tick().ms(),
            max_counter: layout.max_sequence(),
            first_id: id - fields.sequence * id_step,
            id_step,
        });
        Ok(())
    }
}
