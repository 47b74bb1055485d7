//! Shard leases: the worker that keeps one, and the store that records them.

pub mod etcd;
mod worker;
