//! Starting the lease worker, and what it needs from PostgreSQL as it runs.

use super::server::{self, Server};
use super::{settings, shmem, versions};
use pgrx::bgworkers::{BackgroundWorkerBuilder, BgWorkerStartTime};
use pgrx::pg_sys;
use snowflake_id_core::generator::Clock;
use std::ffi::c_int;
use std::ptr::{null, null_mut};
use std::time::Duration;

/// Exports `main` as the worker's entry point.
macro_rules! export_worker {
    ($main:ident) => {
        #[allow(unsafe_code)]
        #[unsafe(no_mangle)]
        extern "C-unwind" fn snowflake_id_lease_worker(_: ::pgrx::pg_sys::Datum) {
            // SAFETY: PostgreSQL calls this as the outermost Rust frame of a background worker.
            unsafe { ::pgrx::pg_sys::panic::pgrx_extern_c_guard(|| $crate::pg::worker::run($main)) }
        }
    };
}
pub(crate) use export_worker;

/// Whether the postmaster should start the worker again.
pub enum Exit {
    ForGood = 0,
    AndRestart = 1,
}

fn description() -> BackgroundWorkerBuilder {
    BackgroundWorkerBuilder::new("snowflake_id lease worker")
        .set_library("$libdir/snowflake_id")
        .set_function("snowflake_id_lease_worker")
        .enable_spi_access()
        .set_start_time(BgWorkerStartTime::RecoveryFinished)
        .set_restart_time(Some(Duration::from_secs(1)))
}

pub(super) fn register_at_startup() {
    if settings::registry().is_some() {
        description().load();
    }
}

pub(super) fn start_if_missing() {
    let Some(segment) = shmem::attached_segment() else { return };
    if !server::is_standby() && segment.shared.lease.should_launch(Server.monotonic_ms()) {
        let mut worker = pg_sys::BackgroundWorker::from(&description());
        // SAFETY: the description is complete, and is copied. With no free slot the call returns
        // false, which the waiting backend reports once its patience ends.
        unsafe { pg_sys::RegisterDynamicBackgroundWorker(&mut worker, null_mut()) };
    }
}

pub fn run(main: fn() -> Exit) {
    versions::handle_worker_signals();
    // SAFETY: the usual start of a worker. It connects to no database, only to show in
    // pg_stat_activity.
    unsafe {
        pg_sys::BackgroundWorkerUnblockSignals();
        pg_sys::BackgroundWorkerInitializeConnection(null(), null(), 0);
    }
    let exit = main();
    // SAFETY: nothing that needs dropping is left.
    unsafe { pg_sys::proc_exit(exit as c_int) }
}

pub fn stop_requested() -> bool {
    // SAFETY: a signal handler sets the flag, hence the volatile read.
    unsafe { (&raw const pg_sys::ShutdownRequestPending).read_volatile() != 0 }
}

/// Reads the configuration again if the server was asked to, and says so.
pub fn reload_if_requested() -> bool {
    // SAFETY: a signal handler sets the flag, hence the volatile access.
    unsafe {
        let requested = (&raw const pg_sys::ConfigReloadPending).read_volatile() != 0;
        if requested {
            (&raw mut pg_sys::ConfigReloadPending).write_volatile(0);
            pg_sys::ProcessConfigFile(pg_sys::GucContext::PGC_SIGHUP);
        }
        requested
    }
}
