//! Shard leases: the worker that keeps one, and the stores that record them.
//!
//! Only `worker` and `remote` run on PostgreSQL's thread. The others must not use `crate::pg`.

mod credentials;
mod etcd;
mod failover;
mod remote;
mod worker;
mod zookeeper;

pub use remote::Remote;

/// The shard that a key or a node is named after, if it is spelled as we would.
fn shard_named(name: &str) -> Option<u32> {
    name.parse().ok().filter(|shard: &u32| shard.to_string() == name)
}
