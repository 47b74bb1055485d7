//! The settings that issuing obeys, as one session sees them.

use crate::lease::Registry;
use crate::lease::problem::{MAX_QUOTE_CHARS, Problem};
use crate::shard_map::{ServerNames, ShardMap};
use crate::shard_set::ShardSet;
use crate::text::printable;
use crate::{Error, Result};
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClockPolicy {
    Continue,
    Wait,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShardSource {
    Unset,
    Setting,
    Map,
    Citus,
    Lease,
}

impl ShardSource {
    pub fn name(self) -> &'static str {
        match self {
            Self::Unset => "unset",
            Self::Setting => "setting",
            Self::Map => "map",
            Self::Citus => "citus",
            Self::Lease => "lease",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// This server's shard, unless it is to lease any from the pool.
    pub shard_id: Option<u32>,
    /// What gave `shard_id`, or should have.
    pub shard_source: ShardSource,
    /// The shards that this server's map or cluster gives out, also to others.
    pub fleet: ShardSet,
    /// An entry of the map that a copy on any host would take, by the `cluster_name` that it inherits.
    pub entry_open_to_copies: Option<String>,
    /// Why nothing may be issued, in any shard.
    pub refusal: Option<Error>,
    /// `shard_id` comes from the session, role or database, so the lease worker does not see it.
    pub shard_is_local: bool,
    pub logical_shards: ShardSet,
    /// Those of the shards above that came with a copy of another server, and wait for a confirmation.
    pub inherited: ShardSet,
    pub keep_in_copies: bool,
    pub max_lead_ms: i64,
    pub clock_policy: ClockPolicy,
    pub max_clock_wait_ms: i64,
    pub max_clock_jump_ms: i64,
    /// None without leases.
    pub lease_pool: Option<ShardSet>,
    pub registry: Registry,
    pub lease_ttl_ms: i64,
    pub lease_rest_ms: i64,
    /// A setting whose configured value this session cannot see.
    pub lost_setting: Option<String>,
}

impl Settings {
    /// Lets a map choose the shard. Once there is one, no other source takes its place.
    pub fn with_map(mut self, text: &str, server: &ServerNames) -> Self {
        if !text.is_empty() {
            let shard = self.read_map(text, server);
            (self.shard_id, self.refusal) = (shard.clone().ok(), shard.err());
            self.shard_source = ShardSource::Map;
        }
        self
    }

    fn read_map(&mut self, text: &str, server: &ServerNames) -> Result<u32> {
        let map: ShardMap = text.parse().map_err(Error::BadMap)?;
        self.fleet = map.shards();
        self.entry_open_to_copies = map.entry_open_to_copies(server);
        let mapped = map.shard_of(server)?;
        if let Some(set) = self.shard_id.filter(|&set| set != mapped) {
            return Err(Error::MapDisagrees { set, mapped });
        }
        let overlap = self.fleet.first_in_common(&self.logical_shards);
        overlap.map_or(Ok(mapped), |shard| Err(Error::MapOverlap(shard)))
    }

    /// Whether the policy fails calls while the clock is this far behind.
    pub fn refuses_clock_behind(&self, behind_ms: i64) -> bool {
        match self.clock_policy {
            ClockPolicy::Continue => false,
            ClockPolicy::Wait => behind_ms > self.max_clock_wait_ms,
            ClockPolicy::Error => behind_ms > 0,
        }
    }

    /// The shards that the lease worker may claim.
    pub fn leasable(&self) -> ShardSet {
        self.shard_id.map(ShardSet::only).or_else(|| self.lease_pool.clone()).unwrap_or_default()
    }

    /// Why these settings can give no lease. Logical shards are issued without one, so none may be
    /// a shard that a server could lease.
    pub fn lease_conflict(&self) -> Option<Problem> {
        if let Some(error) = &self.refusal {
            return Some(Problem::Misconfigured(printable(&error.to_string(), MAX_QUOTE_CHARS)));
        }
        match self.registry {
            Registry::Both => return Some(Problem::TwoRegistries),
            Registry::NoClients => return Some(Problem::NoClients),
            Registry::Etcd | Registry::ZooKeeper => {}
        }
        let pooled = self.lease_pool.as_ref()?.first_in_common(&self.logical_shards);
        let pinned = self.shard_id.filter(|&shard| self.logical_shards.contains(shard.into()));
        pooled.or(pinned).map(Problem::Overlap)
    }

    /// Whether `snowflake_set_shard` has to change the configuration, given the shard that is leased now.
    pub fn needs_change_for(&self, shard: u32, leased: Option<u32>) -> Result<bool> {
        let conflict =
            |source, cure| Err(Error::ShardFromElsewhere { shard, given_by: source, cure });
        if [self.shard_id, leased].contains(&Some(shard)) || self.inherited.contains(shard.into()) {
            Ok(false)
        } else if self.shard_source == ShardSource::Map {
            conflict("snowflake_id.shard_map", "Change this server's entry in the map, and reload.")
        } else if self.lease_pool.is_some() {
            conflict(
                "a lease",
                "A server that leases needs no shard. To pin one, set snowflake_id.shard_id by hand.",
            )
        } else if self.fleet.contains(shard.into()) {
            conflict(
                "Citus",
                "Another node may have that one. Set snowflake_id.citus_first_shard on every node instead.",
            )
        } else {
            Ok(true)
        }
    }

    pub fn may_issue(&self, shard: i64) -> bool {
        self.shard_id.map(i64::from) == Some(shard)
            || self.logical_shards.contains(shard)
            || self.lease_pool.as_ref().is_some_and(|pool| pool.contains(shard))
    }
}

/// How to reach the store of leases.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoreSettings {
    pub registry: Registry,
    pub addresses: Vec<String>,
    pub prefix: String,
    pub ca_file: String,
    pub cert_file: String,
    pub key_file: String,
    pub user: String,
    pub password_file: String,
    pub lease_ttl_ms: i64,
}

impl StoreSettings {
    /// Long enough for an election, and short enough to try other addresses within a lease.
    pub fn timeout(&self) -> Duration {
        Duration::from_millis((self.lease_ttl_ms / 6).clamp(1000, 2000) as u64)
    }
}
