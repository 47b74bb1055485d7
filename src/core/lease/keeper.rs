//! The lease worker's rules: claim a shard, renew it, release it.

use super::choice::{Claimant, Survey};
use super::record::FORMAT;
use super::{Record, Store, Swap};
use crate::generator::{Clock, Notice, Now, Shared};
use crate::lease::grant::Grant;
use crate::lease::problem::Problem;
use crate::settings::Settings;
use crate::time::Utc;

/// How often one step tries again at once after losing a race.
const RACES: usize = 16;

type Outcome = Result<(), Problem>;

pub(super) struct Held {
    pub shard: u32,
    /// What the store last acknowledged, or less.
    pub record: Record,
    /// What the store is believed to have now.
    stored: Option<Vec<u8>>,
    renewed_monotonic_ms: i64,
}

pub struct Keeper<'a, C> {
    pub(super) shared: &'a Shared,
    pub(super) clock: &'a C,
    token: String,
    host: String,
    pub(super) held: Option<Held>,
    survey: Survey,
    /// Whether shards are to rest, which they do from their ceiling on.
    rests: bool,
    problem: Option<Problem>,
    retry_monotonic_ms: i64,
}

impl<'a, C: Clock> Keeper<'a, C> {
    /// From now on no backend issues its server's shard without a grant.
    pub fn start(shared: &'a Shared, clock: &'a C, host: String) -> Self {
        let mut keeper = Self {
            shared,
            clock,
            token: shared.lease.run_token(),
            host,
            held: None,
            survey: Survey::default(),
            rests: false,
            problem: None,
            retry_monotonic_ms: i64::MIN,
        };
        shared.lease.set_required(true);
        keeper.stop_issuing();
        keeper
    }

    /// Does whatever is due. Call it several times a second.
    pub fn step(&mut self, store: &mut impl Store, settings: &Settings) {
        let timeline = &self.shared.timeline;
        let now = timeline.observe(self.clock, settings.max_clock_jump_ms);
        let now = now.unwrap_or(timeline.last_accepted());
        self.rests = settings.lease_rest_ms > 0;
        let conflict = settings.lease_conflict();
        if self.held.as_ref().is_some_and(|held| {
            conflict.is_some()
                || !settings.leasable().contains(held.shard.into())
                || !now.trusts_floor(held.record.floor_ms, settings.max_clock_jump_ms)
        }) {
            self.release(store);
        }
        if self.clock.monotonic_ms() < self.retry_monotonic_ms {
            return;
        }
        let outcome = match conflict {
            Some(problem) => Err(problem),
            None => self
                .lower_if_asked(store, settings, now)
                .and_then(|()| self.renew(store, settings, now))
                .and_then(|()| self.claim(store, settings, now)),
        };
        if outcome.is_err() {
            let pause_ms = (settings.lease_ttl_ms / 20).min(1000);
            self.retry_monotonic_ms = self.clock.monotonic_ms() + pause_ms;
        }
        self.report(outcome.err());
    }

    /// Publishes the lease and the problem, and logs a problem of a new kind.
    pub fn report(&mut self, problem: Option<Problem>) {
        let kind = |problem: &Option<Problem>| problem.as_ref().map(Problem::hint);
        if kind(&problem) != kind(&self.problem) {
            self.log(match &problem {
                Some(problem) => format!("cannot get or renew a lease: {problem}"),
                None => "the lease is in order again".into(),
            });
        }
        self.problem = problem;
        self.publish();
    }

    /// Forgets a problem that new settings may have cured.
    pub fn retry_now(&mut self) {
        self.retry_monotonic_ms = i64::MIN;
        self.problem = None;
        self.publish();
    }

    /// Stops issuing, then hands back the part of the lease that was not used.
    ///
    /// Rule 4 of the generator rests on this order. We revoke the permits and then write every
    /// lane; a backend swaps its lane and then checks its permit. One of the two sees the other.
    pub fn release(&mut self, store: &mut impl Store) {
        let Some(mut held) = self.stop_issuing() else { return };
        let Record { floor_ms, ceiling_ms, .. } = held.record;
        let rests_from_ms = if self.rests { self.clock.wall_ms() } else { 0 };
        let ceiling_ms =
            self.shared.issued_until_ms().max(rests_from_ms).clamp(floor_ms, ceiling_ms);
        let released = Record { holder: None, ceiling_ms, ..held.record.clone() };
        self.log(match self.overwrite(store, &mut held, released) {
            Ok(true) => format!("released shard {} at {}", held.shard, Utc(ceiling_ms)),
            Ok(false) => format!("shard {} was no longer ours to release", held.shard),
            Err(problem) => format!("shard {} is left to expire: {problem}", held.shard),
        });
    }

    fn renew(&mut self, store: &mut impl Store, settings: &Settings, now: Now) -> Outcome {
        let Some(mut held) = self.held.take() else { return Ok(()) };
        let ttl_ms = settings.lease_ttl_ms;
        let monotonic_ms = self.clock.monotonic_ms();
        let ceiling_ms = held.record.ceiling_ms.max(now.steady_ms + ttl_ms);
        // Rivals judge silence by the time to live in the record, which may be an older one.
        let due = 3 * (monotonic_ms - held.renewed_monotonic_ms) >= ttl_ms.min(held.record.ttl_ms)
            || 3 * (ceiling_ms - held.record.ceiling_ms) >= ttl_ms;
        let renewed = Record { ceiling_ms, ttl_ms, ..held.record.clone() };
        let outcome = if due { self.overwrite(store, &mut held, renewed) } else { Ok(true) };
        if outcome == Ok(false) {
            self.log(format!("lost the lease of shard {}", held.shard));
            self.stop_issuing();
        } else {
            self.held = Some(held);
        }
        outcome.map(drop)
    }

    /// Replaces this run's own record, or its absence. False if someone else's is there.
    pub(super) fn overwrite(
        &self,
        store: &mut impl Store,
        held: &mut Held,
        mut record: Record,
    ) -> Result<bool, Problem> {
        for _ in 0..RACES {
            let monotonic_ms = self.clock.monotonic_ms();
            record.beat = record.beat.wrapping_add(1);
            let bytes = record.to_bytes();
            match store.swap(held.shard, held.stored.as_deref(), &bytes)? {
                // Rule 4: only a ceiling that the store has acknowledged is ever published.
                Swap::Done => {
                    (held.record, held.stored) = (record, Some(bytes));
                    held.renewed_monotonic_ms = monotonic_ms;
                    return Ok(true);
                }
                Swap::Found(None) => held.stored = None,
                // It may be an earlier write of ours, whose answer was lost.
                Swap::Found(Some(found)) => match Record::parse(&found) {
                    Some(own) if self.owns(&own) => {
                        record.beat = record.beat.max(own.beat);
                        held.stored = Some(found);
                    }
                    _ => return Ok(false),
                },
            }
        }
        Err(Problem::Misconfigured(format!("the record of shard {} keeps changing", held.shard)))
    }

    fn claim(&mut self, store: &mut impl Store, settings: &Settings, now: Now) -> Outcome {
        for _ in 0..RACES {
            if self.held.is_some() {
                break;
            }
            let (survey, claimant) = self.survey(store, settings, now)?;
            let ((shard, found), monotonic_ms) = (survey.choose(&claimant)?, claimant.monotonic_ms);
            let record = self.successor(found.as_deref().and_then(Record::parse), settings, now);
            let bytes = record.to_bytes();
            if store.swap(shard, found.as_deref(), &bytes)? == Swap::Done {
                // The new shard has lanes of its own; its IDs must still sort after the old ones.
                self.shared.timeline.raise(self.clock, self.shared.lanes_until_ms(), 0);
                self.log(format!("leased shard {shard}"));
                let stored = Some(bytes);
                self.held =
                    Some(Held { shard, record, stored, renewed_monotonic_ms: monotonic_ms });
            }
        }
        Ok(())
    }

    pub(super) fn survey<'s>(
        &'s mut self,
        store: &mut impl Store,
        settings: &'s Settings,
        now: Now,
    ) -> Result<(&'s Survey, Claimant<'s>), Problem> {
        let records = store.list()?;
        let monotonic_ms = self.clock.monotonic_ms();
        self.survey.update(records, monotonic_ms);
        let (token, host, last_shard) = (&self.token, &self.host, self.shared.lease.last_shard());
        Ok((&self.survey, Claimant { token, host, last_shard, settings, now, monotonic_ms }))
    }

    fn successor(&self, found: Option<Record>, settings: &Settings, now: Now) -> Record {
        let (floor_ms, ceiling_ms, beat) = match found {
            Some(own) if self.owns(&own) => (own.floor_ms, own.ceiling_ms, own.beat),
            Some(other) => (other.ceiling_ms, other.ceiling_ms, other.beat),
            None => (0, 0, 0),
        };
        Record {
            format: FORMAT,
            holder: Some(self.token.clone()),
            host: self.host.clone(),
            floor_ms,
            ceiling_ms: ceiling_ms.max(now.steady_ms.max(floor_ms) + settings.lease_ttl_ms),
            ttl_ms: settings.lease_ttl_ms,
            beat: beat.wrapping_add(1),
        }
    }

    fn owns(&self, record: &Record) -> bool {
        record.holder.as_ref() == Some(&self.token)
    }

    pub(super) fn stop_issuing(&mut self) -> Option<Held> {
        let held = self.held.take();
        self.publish();
        self.shared.revoke_permits();
        held
    }

    pub(super) fn publish(&self) {
        let grant = self.held.as_ref().map(|Held { shard, record, .. }| Grant {
            shard: *shard,
            floor_ms: record.floor_ms,
            ceiling_ms: record.ceiling_ms,
        });
        self.shared.lease.publish(grant, self.problem.as_ref());
    }

    pub(super) fn log(&self, message: String) {
        self.clock.notify(Notice::Lease(message));
    }
}

/// Lets backends use the plain setting again, as no store is configured any more.
pub fn stop_requiring_leases(shared: &Shared) {
    shared.lease.set_required(false);
    shared.revoke_permits();
}
