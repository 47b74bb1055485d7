//! Shard leases in etcd: the client of its JSON gateway, and the worker that uses it.

mod connection;
mod credentials;
mod fleet;
mod gateway;
mod worker;
