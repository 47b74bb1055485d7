//! The hottest path: another ID in the tick of this backend's last one.
//!
//! The upper limits (lead, fence, lease, the layout's end) concern only a tick's time, so what one
//! claim has checked holds for the whole tick. What is left to check is whether time, the floor or
//! the permit have moved since. On any doubt, the full path decides.

use super::{Host, Issuer};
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

impl<H: Host> Issuer<'_, H> {
    /// The next ID of `shard`, or of this server's own shard, if the open tick has one. It neither
    /// fails nor waits, and asks nothing of the host but the time.
    #[inline(always)]
    pub fn next_in_open_tick(self, layout: StoredLayout, shard: Option<i64>) -> Option<i64> {
        let Self { shared, generator, shortcut, host, .. } = self;
        let now_ms = host.wall_ms();
        let open = shortcut.0.get();
        if open.layout != layout
            || open.wanted_shard != shard
            || open.generation != shared.generation.load(SeqCst)
            || now_ms != shared.timeline.steady_ms()
            || now_ms >= open.end_ms
            || open.start_ms < shared.timeline.floor_ms()
            || open.start_ms >= generator.fence_ceiling_ms.get()
        {
            return None;
        }
        let lane = shared.lanes.get(open.lane);
        let mut position = lane.position();
        // No second look at the permit: a lease released meanwhile still covers this tick, which
        // the lane had reached before.
        while position.tick() == open.tick && position.counter() < open.max_counter {
            let counter = position.counter() + 1;
            match lane.claim(position, open.tick, counter) {
                Ok(()) => return Some(generator.count(open.first_id + counter * open.id_step)),
                Err(current) => position = current,
            }
        }
        None
    }

    /// The next ID by the full path. Its tick becomes the open one.
    pub fn open_tick(self, stored: StoredLayout, wanted_shard: Option<i64>) -> Result<i64> {
        let layout = Layout::from(stored);
        let id = self.next_in_any_tick(layout, wanted_shard)?;
        let fields = layout.decode(id)?;
        let id_step = layout.pack(0, 0, 1);
        self.shortcut.0.set(OpenTick {
            layout: stored,
            wanted_shard,
            generation: self.generator.generation.get() as u64,
            lane: self.shared.lanes.index(&layout, fields.shard),
            tick: layout.tick().holding(fields.time_ms),
            start_ms: fields.time_ms,
            end_ms: fields.time_ms + layout.tick().ms(),
            max_counter: layout.max_sequence(),
            first_id: id - fields.sequence * id_step,
            id_step,
        });
        Ok(id)
    }
}
