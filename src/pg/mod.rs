//! All unsafe code and version switches. What this module exports is safe to call.
//!
//! Imports point down this list: `session`; `host`; `fence` and `worker`; `settings` and `shmem`;
//! `planner`; `types`; `server` and `catalog`; `report`.

mod catalog;
mod fence;
mod host;
mod local;
pub mod planner;
mod report;
pub mod server;
pub mod session;
pub mod settings;
mod shmem;
pub mod types;
pub mod worker;

pub use fence::stored_ceiling_ms;
pub use local::BackendLocal;
pub use report::{OrRaise, raise};
pub use shmem::segment;

use pgrx::{pg_guard, pg_sys};

pgrx::pg_module_magic!(name, version);

#[pg_guard]
pub extern "C-unwind" fn _PG_init() {
    settings::define();
    // SAFETY: a plain flag, which only this process writes.
    if unsafe { pg_sys::process_shared_preload_libraries_in_progress } {
        worker::register_at_startup();
    }
}
