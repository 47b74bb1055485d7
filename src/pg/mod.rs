//! All unsafe code and version switches. What this module exports is safe to call.
//!
//! Imports point down this list: `set_shard` and `citus_lastval`; `session`; `host`; `healing`; `citus`, `copies`, `fence`, `worker` and `planner`; `settings` and `shmem`;
//! `latest`, `rules` and `stored_keys`; `types`; `server`, `catalog`, `catalog_rows`, `subtransaction` and `thread`;
//! `names`, `report` and `versions`.

mod catalog;
mod catalog_rows;
pub mod citus;
pub mod citus_lastval;
mod copies;
pub mod fence;
mod healing;
mod host;
pub mod latest;
mod local;
mod names;
pub mod planner;
mod report;
pub mod rules;
mod sequence;
pub mod server;
pub mod session;
pub mod set_shard;
pub mod settings;
mod shmem;
pub mod stored_keys;
mod subtransaction;
pub mod thread;
pub mod types;
mod versions;
pub mod worker;

pub use local::BackendLocal;
pub use report::{OrRaise, raise};
pub use shmem::segment;

use pgrx::{pg_guard, pg_sys};

// With a bare `version`, pgrx would write the version into the name.
pgrx::pg_module_magic!(name, version = VERSION);

#[cfg_attr(any(feature = "pg15", feature = "pg16", feature = "pg17"), allow(dead_code))]
const VERSION: &std::ffi::CStr =
    match std::ffi::CStr::from_bytes_until_nul(concat!(env!("CARGO_PKG_VERSION"), "\0").as_bytes())
    {
        Ok(version) => version,
        Err(_) => c"",
    };

#[pg_guard]
pub extern "C-unwind" fn _PG_init() {
    // pgrx's hook would add a Rust backtrace to every error that passes through this library,
    // such as a cancel, if RUST_BACKTRACE is set. The hook is this library's alone.
    std::panic::set_hook(Box::new(|_| {}));
    settings::define();
    planner::hooks::install();
    citus_lastval::install();
    // SAFETY: a plain flag, which only this process writes.
    if unsafe { pg_sys::process_shared_preload_libraries_in_progress } {
        worker::register_at_startup();
    }
}
