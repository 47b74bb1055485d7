//! Lowering a ceiling that a wrong clock left far ahead. Only an operator asks for it, since it gives
//! up the IDs of that span.

use super::{Keeper, Record, Store, Swap};
use crate::generator::{Clock, Now, WINDOW_MS};
use crate::lease::problem::Problem;
use crate::settings::Settings;
use crate::sync::{AtomicI64, SeqCst};
use crate::time::{SECOND_MS, Utc};

/// More than the clocks of a sound fleet differ by.
const FAR_MS: i64 = 300 * SECOND_MS;
const IDLE: i64 = 0;
const REFUSED: i64 = -1;

pub fn is_far_ahead(time_ms: i64, wall_ms: i64) -> bool {
    time_ms > wall_ms + FAR_MS
}

/// A backend's request to the worker: the shard plus one, until the answer replaces it.
#[derive(Default)]
#[repr(transparent)]
pub struct Lowering(AtomicI64);

impl Lowering {
    /// False while another request is open.
    pub(crate) fn ask(&self, shard: u32) -> bool {
        let if_free = |word| (word <= IDLE).then_some(i64::from(shard) + 1);
        self.0.fetch_update(SeqCst, SeqCst, if_free).is_ok()
    }

    /// Whether it was done, once the worker has answered.
    pub(crate) fn answer(&self) -> Option<bool> {
        Some(self.0.load(SeqCst)).filter(|&it| it <= IDLE).map(|it| it == IDLE)
    }

    pub(crate) fn withdraw(&self) {
        self.0.store(REFUSED, SeqCst);
    }

    fn asked(&self) -> Option<u32> {
        (self.0.load(SeqCst) - 1).try_into().ok()
    }

    fn reply(&self, shard: u32, done: bool) {
        let answer = if done { IDLE } else { REFUSED };
        let _ = self.0.compare_exchange(i64::from(shard) + 1, answer, SeqCst, SeqCst);
    }
}

impl<C: Clock> Keeper<'_, C> {
    pub(super) fn lower_if_asked(
        &mut self,
        store: &mut impl Store,
        settings: &Settings,
        now: Now,
    ) -> Result<(), Problem> {
        let Some(shard) = self.shared.lowering.asked() else { return Ok(()) };
        let outcome = match self.held.as_ref().is_some_and(|held| held.shard == shard) {
            true => self.lower_own(store, settings, now),
            false => self.lower_unheld(shard, store, settings, now),
        };
        self.shared.lowering.reply(shard, outcome == Ok(true));
        outcome.map(drop)
    }

    /// As in a release, issuing stops before the lanes are read. Whether or not the store hears of
    /// the lower ceiling, it has that one or a higher.
    fn lower_own(
        &mut self,
        store: &mut impl Store,
        settings: &Settings,
        now: Now,
    ) -> Result<bool, Problem> {
        let Some(mut held) = self.stop_issuing() else { return Ok(false) };
        let needed_ms = self.shared.lanes_until_ms().max(now.steady_ms + WINDOW_MS);
        self.shared.forget_wiped_after(needed_ms);
        let record = &mut held.record;
        record.floor_ms = lowered(record.floor_ms, now);
        record.ceiling_ms =
            record.ceiling_ms.min(needed_ms.max(record.floor_ms) + settings.lease_ttl_ms);
        let record = record.clone();
        self.log(format!("set the ceiling of shard {} to {}", held.shard, Utc(record.ceiling_ms)));
        let outcome = self.overwrite(store, &mut held, record);
        self.held = (outcome != Ok(false)).then_some(held);
        self.publish();
        outcome
    }

    fn lower_unheld(
        &mut self,
        shard: u32,
        store: &mut impl Store,
        settings: &Settings,
        now: Now,
    ) -> Result<bool, Problem> {
        let (survey, claimant) = self.survey(store, settings, now)?;
        let Ok(listed) = survey.unheld(shard, &claimant) else { return Ok(false) };
        let Some(listed) = listed.filter(|it| is_far_ahead(it.record.ceiling_ms, now.wall_ms))
        else {
            return Ok(true);
        };
        let (ceiling_ms, beat) = (now.wall_ms + WINDOW_MS, listed.record.beat.wrapping_add(1));
        let record = Record { holder: None, floor_ms: 0, ceiling_ms, beat, ..listed.record };
        let swap = store.swap(shard, Some(listed.bytes), &record.to_bytes())?;
        if swap == Swap::Done {
            self.log(format!("set the ceiling of shard {shard} to {}", Utc(ceiling_ms)));
        }
        Ok(swap == Swap::Done)
    }
}

fn lowered(time_ms: i64, now: Now) -> i64 {
    if is_far_ahead(time_ms, now.wall_ms) { now.wall_ms + WINDOW_MS } else { time_ms }
}
