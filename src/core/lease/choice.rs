//! Which shard to claim.

use super::Record;
use crate::generator::Now;
use crate::grant::{MAX_QUOTE_CHARS, Problem};
use crate::settings::Settings;
use crate::text::printable;
use std::collections::BTreeMap;

/// The records as last listed, each with the monotonic time since which it has not changed.
#[derive(Default)]
pub(super) struct Survey(BTreeMap<u32, (Vec<u8>, i64)>);

pub(super) struct Claimant<'a> {
    pub token: &'a str,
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
            Some(pinned) => self.rank(pinned, claimant).map(|_| pinned)?,
            None => {
                let candidates = recorded.chain(first_unused);
                let free = candidates.filter_map(|it| Some((self.rank(it, claimant).ok()?, it)));
                free.min().ok_or(Problem::PoolExhausted)?.1
            }
        };
        Ok((shard, self.0.get(&shard).map(|(bytes, _)| bytes.clone())))
    }

    fn rank(&self, shard: u32, claimant: &Claimant) -> Result<Rank, Problem> {
        let Some((bytes, since_ms)) = self.0.get(&shard) else { return Ok(Rank::Resting(0)) };
        let record = Record::parse(bytes).ok_or(Problem::Garbage(shard))?;
        let is_own = record.holder.as_deref() == Some(claimant.token);
        let expired = record.ceiling_ms <= claimant.now.wall_ms
            || claimant.monotonic_ms - since_ms >= record.ttl_ms;
        if record.holder.is_some() && !is_own && !expired {
            return Err(Problem::Held { shard, host: printable(&record.host, MAX_QUOTE_CHARS) });
        }
        let floor_ms = if is_own { record.floor_ms } else { record.ceiling_ms };
        if !claimant.now.trusts_floor(floor_ms, claimant.settings.max_clock_jump_ms) {
            return Err(Problem::CeilingAhead(shard));
        }
        Ok(match record.holder {
            Some(_) if is_own => Rank::Own,
            Some(_) => Rank::Expired(record.ceiling_ms),
            None if claimant.last_shard == Some(shard) => Rank::Own,
            None => Rank::Resting(record.ceiling_ms),
        })
    }
}
