//! The client of etcd's JSON gateway.

mod connection;
mod credentials;
mod gateway;

pub use gateway::Gateway;
