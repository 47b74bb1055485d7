//! The kinds of store.

/// Where leases are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Registry {
    Etcd,
    ZooKeeper,
    /// Refused, since each would give out the other's shards.
    Both,
    /// A store is named, but the library was built without its client.
    NoClients,
}
