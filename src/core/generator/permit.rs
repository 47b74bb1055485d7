//! Drawing a backend's permit, from the settings or from the lease worker's grant.

use super::Generator;
use super::host::{Host, SleepReason};
use super::patience::{NAP_MS, Patience};
use super::slot::NONE;
use crate::lease::grant::Grant;
use crate::lease::problem::Problem;
use crate::sync::SeqCst;
use crate::{Error, Result};

/// How long a call waits for a lease worker that has reported no problem.
pub(super) const LEASE_PATIENCE_MS: i64 = 5000;

impl<H: Host> Generator<'_, H> {
    #[inline(always)]
    pub(super) fn permit_is_stale(self) -> bool {
        self.shared.generation.load(SeqCst) as i64 != self.slot.permit.generation.get()
    }

    /// The worker's word binds also a statement that began before leases were configured.
    pub(super) fn needs_lease(self) -> bool {
        self.settings.lease_pool.is_some() || self.shared.lease.is_required()
    }

    pub fn check_settings(self) -> Result<()> {
        if let Some(name) = &self.settings.lost_setting {
            return Err(Error::SettingLost(name.clone()));
        }
        if let Some(error) = &self.settings.refusal {
            return Err(error.clone());
        }
        let Some(problem) = self.settings.lease_conflict() else { return Ok(()) };
        if problem == Problem::NoClients {
            // Only the worker can stop a statement that began before the store was configured.
            self.host.start_lease_worker();
        }
        Err(Error::NoLease(problem))
    }

    pub(super) fn renew_permit(self) -> Result<()> {
        let Self { shared, slot, settings, host, .. } = self;
        if self.permit_is_stale() {
            self.check_settings()?;
        }
        let generation = loop {
            match shared.generation.load(SeqCst) {
                resetting if resetting % 2 == 1 => host.sleep(1, SleepReason::Clock),
                settled => break settled as i64,
            }
        };
        if generation != slot.permit.generation.get() {
            slot.fence.forget();
        }
        let (shard, ceiling_ms) = if !self.needs_lease() {
            (settings.shard_id.filter(|&it| !settings.inherited.contains(it.into())), i64::MAX)
        } else if let Some(grant) = self.usable_grant() {
            // Rule 4: the last holder's ceiling is the floor before the shard can be used.
            shared.timeline.inherit(host, grant.floor_ms);
            (Some(grant.shard), grant.ceiling_ms)
        } else {
            (None, 0)
        };
        slot.permit.shard.set(shard.map_or(NONE, i64::from));
        slot.permit.lease_ceiling_ms.set(ceiling_ms);
        slot.permit.generation.set(generation);
        Ok(())
    }

    fn usable_grant(self) -> Option<Grant> {
        let grant = self.shared.lease.grant()?;
        let timeline = &self.shared.timeline;
        let max_jump_ms = self.settings.max_clock_jump_ms;
        let now = timeline.peek(self.host, max_jump_ms).unwrap_or(timeline.last_accepted());
        let same_shard = self.settings.shard_id.is_none_or(|shard| shard == grant.shard);
        (same_shard && now.trusts_floor(grant.floor_ms, max_jump_ms)).then_some(grant)
    }

    pub(super) fn await_shard(self, wanted: Option<i64>, patience: &mut Patience) -> Result<()> {
        let shard = wanted.or(self.settings.shard_id.map(i64::from));
        if let Some(shard) = shard.filter(|&it| self.settings.inherited.contains(it)) {
            return Err(self.settings.copy_error(shard));
        }
        let lease_may_bring_it = self.needs_lease()
            && self.slot.permit.shard.get() == NONE
            && wanted.is_none_or(|shard| self.settings.may_issue(shard));
        match wanted {
            _ if lease_may_bring_it => self.await_lease(patience),
            Some(shard) => Err(Error::ForeignShard(shard)),
            None => Err(Error::ShardUnset),
        }
    }

    /// Naps while the worker may yet deliver; fails once it is known, or seen, not to.
    pub(super) fn await_lease(self, patience: &mut Patience) -> Result<()> {
        let board = &self.shared.lease;
        self.host.start_lease_worker();
        let now_ms = self.host.monotonic_ms();
        let since_ms = *patience.lease_wanted_since_monotonic_ms.get_or_insert(now_ms);
        let out_of_patience = now_ms - since_ms >= LEASE_PATIENCE_MS;

        let (grant, problem) = board.grant_and_problem();
        if let Some((wanted, Grant { shard: leased, .. })) = self.settings.shard_id.zip(grant)
            && wanted != leased
            && (self.settings.shard_is_local || out_of_patience)
        {
            return Err(Error::ShardNotLeased { wanted, leased });
        }
        // A call that only borrowed up to the ceiling rides out a short outage.
        let lapsed = grant.is_none_or(|it| it.ceiling_ms <= self.shared.timeline.steady_ms());
        match problem {
            Some(problem) if lapsed || out_of_patience => Err(Error::NoLease(problem)),
            None if out_of_patience && board.has_worker() => Err(Error::NoLease(
                Problem::unreachable(self.settings.registry, "no answer in time"),
            )),
            None if out_of_patience => Err(Error::NoLease(Problem::NoWorker)),
            _ => {
                self.nap(NAP_MS, SleepReason::Lease, patience);
                Ok(())
            }
        }
    }

    /// Returns once this server has its shard, and may issue IDs with the time `at_ms` in it.
    pub(super) fn await_own_shard(self, at_ms: i64) -> Result<()> {
        let patience = &mut Patience::default();
        loop {
            self.renew_permit()?;
            if self.slot.permit.shard.get() == NONE {
                self.await_shard(None, patience)?;
            } else if self.slot.permit.lease_ceiling_ms.get() <= at_ms {
                self.await_lease(patience)?;
            } else {
                return Ok(());
            }
        }
    }
}
