//! The clients of etcd and ZooKeeper: all of the library's TLS and network code.
//!
//! They run on a thread of their own, and must not use `crate::pg`.

mod credentials;
mod etcd;
mod failover;
mod zookeeper;

use snowflake_id_core::lease::Registry;
use snowflake_id_core::lease::Store;
use snowflake_id_core::settings::StoreSettings;

pub(super) fn for_store(settings: StoreSettings) -> Box<dyn Store> {
    match settings.registry {
        Registry::ZooKeeper => Box::new(zookeeper::ZooKeeper::new(settings)),
        _ => Box::new(etcd::Gateway::new(settings)),
    }
}

/// The shard that a key or a node is named after, if it is spelled as we would.
fn shard_named(name: &str) -> Option<u32> {
    name.parse().ok().filter(|shard: &u32| shard.to_string() == name)
}
