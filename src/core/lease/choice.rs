//! Which shard to claim.

use super::Record;
use crate::generator::Now;
use crate::lease::problem::{MAX_QUOTE_CHARS, Problem};
use crate::settings::Settings;
use crate::text::printable;
use std::collections::BTreeMap;

/// The records as last listed, each with the monotonic time since which it has not changed.
#[derive(Default)]
pub(super) struct Survey(BTreeMap<u32, (Vec<u8>, i64)>);

pub(super) struct Claimant<'a> {
    pub token: &'a str,
    pub host: &'a str,
    pub last_shard: Option<u32>,
    pub settings: &'a Settings,
    pub now: Now,
    pub monotonic_ms: i64,
}

/// The order in which free shards are taken.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// This run's own: a change of shard is best avoided.
    Own,
    /// Released or never used, since the time given.
    Resting(i64),
    /// Its holder may be alive, with a slow clock.
    Expired(i64),
    /// Not free before that time.
    Busy { at_ms: i64, is_held: bool },
}

impl Survey {
    pub fn update(&mut self, records: BTreeMap<u32, Vec<u8>>, monotonic_ms: i64) {
        let seen = records.into_iter().map(|(shard, bytes)| {
            let unchanged = self.0.get(&shard).filter(|(old, _)| *old == bytes);
            (shard, (bytes, unchanged.map_or(monotonic_ms, |&(_, since_ms)| since_ms)))
        });
        self.0 = seen.collect();
    }

    /// The best free shard, and its present value.
    pub fn choose(&self, claimant: &Claimant) -> Result<(u32, Option<Vec<u8>>), Problem> {
        let leasable = claimant.settings.leasable();
        let recorded = self.0.keys().copied().filter(|&shard| leasable.contains(shard.into()));
        let first_unused = leasable.iter().find(|shard| !self.0.contains_key(shard));
        let shard = match claimant.settings.shard_id {
            // A pinned shard needs no rest.
            Some(pinned) => {
                self.unheld(pinned, claimant)?;
                self.rank(pinned, claimant).map(|_| pinned)?
            }
            None => {
                let ranks = recorded.chain(first_unused).map(|it| (it, self.rank(it, claimant)));
                let usable = ranks.filter_map(|(shard, rank)| Some((rank.ok()?, shard)));
                usable.min().ok_or(Problem::PoolExhausted).and_then(|best| match best {
                    (Rank::Busy { at_ms, is_held }, shard) => {
                        Err(Problem::PoolBusy { shard, at_ms, is_held })
                    }
                    (_, shard) => Ok(shard),
                })?
            }
        };
        Ok((shard, self.0.get(&shard).map(|(bytes, _)| bytes.clone())))
    }

    /// A shard's record and its bytes, unless it is garbage or another server may still hold it.
    pub fn unheld(&self, shard: u32, claimant: &Claimant) -> Result<Option<Listed<'_>>, Problem> {
        let Some(listed) = self.listed(shard, claimant)? else { return Ok(None) };
        if listed.record.holder.is_some() && !listed.is_own && listed.wait_ms(0, claimant) > 0 {
            return Err(Problem::Held {
                shard,
                host: printable(&listed.record.host, MAX_QUOTE_CHARS),
            });
        }
        Ok(Some(listed))
    }

    fn listed(&self, shard: u32, claimant: &Claimant) -> Result<Option<Listed<'_>>, Problem> {
        let Some((bytes, since_ms)) = self.0.get(&shard) else { return Ok(None) };
        let record = Record::parse(bytes).ok_or(Problem::Garbage(shard))?;
        let is_own = match &record.holder {
            Some(holder) => holder == claimant.token,
            None => claimant.last_shard == Some(shard) && record.host == claimant.host,
        };
        Ok(Some(Listed { record, bytes, is_own, unchanged_ms: claimant.monotonic_ms - since_ms }))
    }

    fn rank(&self, shard: u32, claimant: &Claimant) -> Result<Rank, Problem> {
        let Some(listed) = self.listed(shard, claimant)? else { return Ok(Rank::Resting(0)) };
        let Record { ceiling_ms, floor_ms, .. } = listed.record;
        let is_held = listed.record.holder.is_some();
        let floor_ms = if listed.is_own && is_held { floor_ms } else { ceiling_ms };
        if !claimant.now.trusts_floor(floor_ms, claimant.settings.max_clock_jump_ms) {
            return Err(Problem::CeilingAhead(shard));
        }
        Ok(match listed.wait_ms(claimant.settings.lease_rest_ms, claimant) {
            _ if listed.is_own => Rank::Own,
            wait_ms @ 1.. => Rank::Busy { at_ms: claimant.now.wall_ms + wait_ms, is_held },
            _ if is_held => Rank::Expired(ceiling_ms),
            _ => Rank::Resting(ceiling_ms),
        })
    }
}

pub(super) struct Listed<'a> {
    pub record: Record,
    pub bytes: &'a [u8],
    is_own: bool,
    unchanged_ms: i64,
}

impl Listed<'_> {
    /// How long until the shard is free and has rested: by the clock, or else by its silence.
    fn wait_ms(&self, rest_ms: i64, claimant: &Claimant) -> i64 {
        let ttl_ms = if self.record.holder.is_some() { self.record.ttl_ms } else { 0 };
        let by_clock_ms = self.record.ceiling_ms - claimant.now.wall_ms;
        by_clock_ms.min(ttl_ms - self.unchanged_ms) + rest_ms
    }
}
