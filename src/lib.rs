//! snowflake_id: time-ordered keys for PostgreSQL that never repeat.
//!
//! Dependencies point one way: `api`, then `registry`, then `pg`, then the crate in `core/`.

mod api;
#[allow(unsafe_code)]
mod pg;
mod registry;

// The install script, for `cargo pgrx`: see build.rs.
include!(concat!(env!("OUT_DIR"), "/install_script.rs"));
