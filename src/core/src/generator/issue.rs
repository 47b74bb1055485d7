//! The full path to an ID: every limit checked, with one clock read and one compare-and-swap.

use super::backend::NONE;
use super::obstacle::Obstacle;
use super::{Host, Issuer, Notice};
use crate::layout::END_WARNING_MS;
use crate::settings::ClockPolicy;
use crate::sync::{AtomicI64, SeqCst, Table, table_len};
use crate::time::{HOUR_MS, Utc};
use crate::{Layout, Result};

impl<H: Host> Issuer<'_, H> {
    #[inline(always)]
    pub(super) fn next_in_any_tick(self, layout: Layout, shard: Option<i64>) -> Result<i64> {
        match self.attempt(layout, shard) {
            Ok(id) => Ok(id),
            Err(_) => self.next_with_patience(layout, shard),
        }
    }

    #[inline(always)]
    pub(super) fn attempt(
        self,
        layout: Layout,
        wanted: Option<i64>,
    ) -> std::result::Result<i64, Obstacle> {
        let Self { shared, generator, settings, host, .. } = self;
        let (shard, lease_ceiling_ms) = match (generator.shard.get(), wanted) {
            (own, _) if own != NONE && wanted.is_none_or(|shard| shard == own) => {
                (own, generator.lease_ceiling_ms.get())
            }
            (_, Some(shard)) if settings.logical_shards.contains(shard) => (shard, i64::MAX),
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
        let floor_rounded_up = shared.timeline.floor_ms() + tick_ms - 1;
        let first_tick = layout.tick().holding(now.steady_ms.max(floor_rounded_up));
        let end_ms = layout.issuable_until_ms();
        let limit_ms = (now.steady_ms + settings.max_lead_ms + 1)
            .min(generator.fence_due_ms.get())
            .min(lease_ceiling_ms)
            .min(end_ms);

        let lane = shared.lanes.get(shared.lanes.index(&layout, shard));
        let mut position = lane.position();
        let (tick, counter) = loop {
            // Before the swap: limits from before a reset must not move a lane that it wiped.
            if self.permit_is_stale() {
                return Err(Obstacle::StalePermit);
            }
            let (tick, counter) = position.successor(first_tick, layout.max_sequence());
            let at_ms = tick * tick_ms;
            if at_ms >= limit_ms || at_ms < layout.epoch_ms() {
                return Err(Obstacle::Limit { at_ms, now });
            }
            match lane.claim(position, tick, counter) {
                Ok(()) => break (tick, counter),
                Err(current) => position = current,
            }
        };
        // After the swap: a lease released meanwhile may have been cut off below this tick.
        if self.permit_is_stale() {
            return Err(Obstacle::StalePermit);
        }

        if counter == 0 && tick > first_tick {
            generator.sequence_overflows.increment();
        }
        if end_ms - now.steady_ms < END_WARNING_MS {
            shared.end_warnings.warn(host, layout, now.steady_ms);
        }
        let id = layout.pack(tick - layout.tick().holding(layout.epoch_ms()), shard, counter);
        Ok(generator.count(id))
    }
}

const WARNING_SLOTS: usize = table_len(31);

/// When the end of a layout was last warned about, by a hash of that end.
#[derive(Default)]
pub(super) struct EndWarnings(Table<AtomicI64, WARNING_SLOTS>);

impl EndWarnings {
    #[cold]
    fn warn(&self, host: &impl Host, layout: Layout, now_ms: i64) {
        let end_ms = layout.issuable_until_ms();
        let hour_passed = |last_ms: i64| ((now_ms - last_ms).abs() >= HOUR_MS).then_some(now_ms);
        let warned_at = &self.0.0[end_ms as usize % WARNING_SLOTS];
        if warned_at.fetch_update(SeqCst, SeqCst, hour_passed).is_ok() {
            host.notify(Notice::LayoutEnding(layout, Utc(end_ms)));
        }
    }
}
