//! snowflake_id: time-ordered keys for PostgreSQL that never repeat.
//!
//! Dependencies point one way: `api` and `etcd`, then `pg`, then the crate in `core/`.

mod api;
mod etcd;
#[allow(unsafe_code)]
mod pg;
