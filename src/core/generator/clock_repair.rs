//! What an operator can do to steady time: advance it, or reset it and the lease.

use super::Generator;
use super::fence::Verdict;
use super::host::{Fence, Host, IfBusy, Notice, SleepReason};
use super::patience::{NAP_MS, Patience};
use super::permit::LEASE_PATIENCE_MS;
use super::timeline::WINDOW_MS;
use crate::lease::Lowering;
use crate::settings::ClockPolicy;
use crate::sync::{SeqCst, spin_loop};
use crate::time::{Span, Utc};
use crate::{Error, Layout, Result};

impl<H: Host> Generator<'_, H> {
    /// Makes every later ID of this database sort after `id`, also after a crash.
    pub fn advance(self, id: i64, layout: Layout) -> Result<()> {
        self.check_settings()?;
        let floor_ms = layout.decode(id)?.time_ms.saturating_add(layout.tick().ms());
        self.await_tolerable_gap(floor_ms)?;
        let timeline = &self.shared.timeline;
        let raise = |fence: &dyn Fence| match self.raise_fence(fence, 0)? {
            // The first raise fails on a fence that cannot be trusted, before anything has moved.
            Verdict::Ceiling(_) => {
                timeline.raise(self.host, floor_ms, floor_ms);
                self.raise_fence(fence, floor_ms)
            }
            not_yet => Ok(not_yet),
        };
        let patience = &mut Patience::default();
        while let Some(Verdict::NotYet { now, wanted_ms }) =
            self.host.with_fence(IfBusy::Queue, raise)?.transpose()?
        {
            self.await_steady_time(now, wanted_ms, patience);
        }
        if self.needs_lease() { self.await_own_shard(floor_ms) } else { Ok(()) }
    }

    /// An ID fresh from a peer with a right clock may be a little ahead. A strict policy waits
    /// that out, and refuses more.
    fn await_tolerable_gap(self, floor_ms: i64) -> Result<()> {
        let Self { shared, settings, host, .. } = self;
        let patience = &mut Patience::default();
        loop {
            let now = shared.timeline.observe(host, settings.max_clock_jump_ms);
            let gap_ms = floor_ms.saturating_sub(now.map_err(Error::ClockJumped)?.wall_ms);
            if gap_ms > settings.max_clock_jump_ms {
                return Err(Error::AdvanceTooFar(Utc(floor_ms)));
            }
            if gap_ms <= 0 || settings.clock_policy == ClockPolicy::Continue {
                return Ok(());
            }
            match settings.refuses_clock_behind(gap_ms) {
                false => return Ok(()),
                true if gap_ms <= WINDOW_MS => self.nap(gap_ms, SleepReason::Clock, patience),
                true => return Err(Error::AdvanceAgainstPolicy(Span(gap_ms))),
            }
        }
    }

    /// Lowers the ceiling of a shard that is free, or of this server's own. For that, it resets the clock too.
    pub fn reset_lease(self, shard: Option<i64>) -> Result<()> {
        self.check_settings()?;
        self.host.start_lease_worker();
        let own = match self.settings.shard_id {
            _ if !self.needs_lease() => return Err(Error::NoLeases),
            None if shard.is_none() => {
                self.check_shard()?;
                self.shared.lease.last_shard()
            }
            pinned => pinned.or(self.shared.lease.grant().map(|grant| grant.shard)),
        };
        let shard = shard.or(own.map(i64::from)).unwrap_or(-1);
        let shard = u32::try_from(shard).map_err(|_| Error::CannotLower(shard))?;
        // First the floor, or the next call would inherit it again; and last the ceiling, which
        // has to cover steady time.
        self.lower(shard)?;
        if own == Some(shard) {
            self.reset_clock()?;
            self.lower(shard)?;
        }
        Ok(())
    }

    fn lower(self, shard: u32) -> Result<()> {
        /// A cancel must not leave the request for the worker to find later.
        struct Asked<'a>(&'a Lowering);
        impl Drop for Asked<'_> {
            fn drop(&mut self) {
                self.0.withdraw();
            }
        }

        let (lowering, refused) = (&self.shared.lowering, Error::CannotLower(shard.into()));
        if !lowering.ask(shard) {
            return Err(refused);
        }
        let _asked = Asked(lowering);
        let until_ms = self.host.monotonic_ms() + LEASE_PATIENCE_MS;
        while lowering.answer().is_none() && self.host.monotonic_ms() < until_ms {
            self.host.sleep(NAP_MS, SleepReason::Lease);
        }
        if lowering.answer() == Some(true) { Ok(()) } else { Err(refused) }
    }

    /// Takes the clock as right, and forgets the IDs that lie more than a window ahead of it.
    pub fn reset_clock(self) -> Result<()> {
        let Self { shared, host, .. } = self;
        self.host.with_fence(IfBusy::Queue, |fence| {
            let stored_ms = fence.read();
            // Nothing can fail or be cancelled until the generation is even again.
            let generation = loop {
                match shared.generation.fetch_or(1, SeqCst) {
                    other_reset if other_reset % 2 == 1 => spin_loop(),
                    settled => break settled,
                }
            };
            let old_floor_ms = shared.timeline.floor_ms();
            let floor_ms = shared.timeline.reset(host);
            let wiped_until_ms = shared.lanes.wipe(generation + 1) + 1;
            shared.wiped_until_ms.fetch_max(wiped_until_ms, SeqCst);
            shared.own_fences.clear();
            shared.generation.fetch_add(1, SeqCst);

            fence.write(floor_ms);
            let forgotten_until_ms = stored_ms.max(old_floor_ms).max(wiped_until_ms);
            if forgotten_until_ms > floor_ms {
                host.notify(Notice::MayRepeat(Utc(floor_ms), Utc(forgotten_until_ms)));
            }
        })?;
        Ok(())
    }
}
