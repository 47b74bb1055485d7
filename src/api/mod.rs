//! The SQL functions, a file for each family.
//!
//! pgrx exports `fn f` as `f_wrapper`, the name by which sql/core/native/ declares and comments it.

mod adoption;
mod backfill;
mod cluster;
mod decode;
mod issue;
mod layout;
mod leases;
mod operating;
mod planner;
mod random;
mod retired;
mod shard_hash;
mod stored_keys;
mod text_forms;
mod time_range;
mod ulid;
mod uuids;
