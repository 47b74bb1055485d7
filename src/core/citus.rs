//! A node's place in a Citus cluster, and the shard that follows from it.

use crate::settings::{Settings, ShardSource};
use crate::{Error, Result};

/// What the catalogs of Citus say in one database.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CitusNode {
    /// None in the middle of a pg_upgrade.
    pub group: Option<u32>,
    /// Of all the nodes that it knows; None if it knows none.
    pub highest_group: Option<u32>,
    /// Whether it has ever numbered a node, as only the coordinator does.
    pub has_added_nodes: bool,
}

impl CitusNode {
    /// Every node starts out in group 0. So does a worker that has been removed, which still knows the other nodes.
    fn joined_group(self) -> Result<u32> {
        self.group
            .filter(|&it| it > 0 || self.highest_group.is_some() && self.has_added_nodes)
            .ok_or(Error::NotInCluster)
    }

    pub fn is_worker(self) -> bool {
        self.group.is_some_and(|group| group > 0)
    }
}

impl Settings {
    /// Logical shards count as a source: another node's may be the very number that Citus would give.
    pub fn has_no_source(&self) -> bool {
        self.shard_source == ShardSource::Unset
            && self.lease_pool.is_none()
            && self.logical_shards.is_empty()
    }

    /// Lets the node's group choose the shard. Both numbers are PostgreSQL's integers, so their sum fits.
    pub fn with_citus(mut self, first_shard: u32, node: CitusNode) -> Self {
        let shard = node.joined_group().map(|group| first_shard + group);
        let in_use = node.highest_group.map(|group| (first_shard, first_shard + group));
        self.fleet = in_use.into_iter().collect();
        (self.shard_id, self.refusal) = (shard.clone().ok(), shard.err());
        self.shard_source = ShardSource::Citus;
        self
    }
}
