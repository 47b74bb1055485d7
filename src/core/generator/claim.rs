//! The full path to an ID: every limit checked, with one clock read and one compare-and-swap.

use super::Generator;
use super::gaps::Gap;
use super::host::Host;
use super::lanes::{Position, first_counter};
use super::slot::NONE;
use super::timeline::Now;
use crate::Layout;
use crate::layout::END_WARNING_MS;
use crate::settings::ClockPolicy;
use crate::time::Span;

/// Why an attempt claimed nothing.
#[derive(Clone, Copy, Debug)]
pub(super) enum Obstacle {
    StalePermit,
    NoShard,
    ShardTooWide(i64),
    ClockJumped(Span),
    ClockBehind(Now),
    /// The next ID would have the time `at_ms`, which some limit forbids.
    Limit {
        at_ms: i64,
        now: Now,
    },
}

impl<H: Host> Generator<'_, H> {
    #[inline(always)]
    pub(super) fn attempt(self, layout: Layout, wanted: Option<i64>) -> Result<i64, Obstacle> {
        let Self { shared, slot, settings, host, .. } = self;
        let (shard, lease_ceiling_ms) = match (slot.permit.shard.get(), wanted) {
            (own, _) if own != NONE && wanted.is_none_or(|shard| shard == own) => {
                (own, slot.permit.lease_ceiling_ms.get())
            }
            (_, Some(shard))
                if settings.logical_shards.contains(shard)
                    && !settings.inherited.contains(shard) =>
            {
                (shard, i64::MAX)
            }
            _ => return Err(Obstacle::NoShard),
        };
        if shard > layout.max_shard() {
            return Err(Obstacle::ShardTooWide(shard));
        }

        let now = shared.timeline.observe(host, settings.max_clock_jump_ms);
        let now = now.map_err(Obstacle::ClockJumped)?;
        if now.behind_ms() > 0 && settings.clock_policy != ClockPolicy::Continue {
            return Err(Obstacle::ClockBehind(now));
        }

        let tick_ms = layout.tick().ms();
        let first_tick = now.first_tick(layout.tick(), shared.timeline.floor_ms());
        let end_ms = layout.issuable_until_ms();
        // Rules 5, 2 and 4, in that order.
        let limit_ms = (now.steady_ms + settings.max_lead_ms + 1)
            .min(slot.fence.due_ms.get())
            .min(lease_ceiling_ms)
            .min(end_ms);

        let index = shared.lanes.index(&layout, shard);
        let lane = shared.lanes.get(index);
        let mut position = lane.position();
        let (tick, counter) = loop {
            // Before the swap: limits from before a reset must not move a lane that it wiped.
            if self.permit_is_stale() {
                return Err(Obstacle::StalePermit);
            }
            let start =
                || first_counter(first_tick, shared.lease.run_number(), layout.max_sequence());
            let (tick, counter) = position.successor(first_tick, layout.max_sequence(), start);
            let at_ms = tick * tick_ms;
            // Rule 6.
            if at_ms >= limit_ms || at_ms < layout.issuable_from_ms() {
                return Err(Obstacle::Limit { at_ms, now });
            }
            match lane.claim(position, tick, counter) {
                Ok(()) => break (tick, counter),
                Err(current) => position = current,
            }
        };
        // Rule 4, after the swap: a lease released meanwhile may have been cut off below this tick.
        if self.permit_is_stale() {
            return Err(Obstacle::StalePermit);
        }

        if tick > position.tick() {
            let generation = slot.permit.generation.get() as u32;
            host.gaps().note(Gap {
                lane: index,
                generation,
                after: position,
                until: Position::at(tick, counter),
            });
        }
        if counter == 0 && tick > first_tick {
            slot.sequence_overflows.increment();
        }
        if end_ms - now.steady_ms < END_WARNING_MS {
            shared.end_warnings.warn(host, layout, now.steady_ms);
        }
        let id = layout.pack(tick - layout.tick().holding(layout.epoch_ms()), shard, counter);
        Ok(slot.count(id))
    }
}
