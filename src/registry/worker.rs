//! The lease worker's loop. Its rules are the core crate's `Keeper`.

use super::Remote;
use crate::pg::server::{self, Server};
use crate::pg::worker::{Exit, export_worker, reload_if_requested, stop_requested};
use crate::pg::{self, settings};
use snowflake_id_core::Error;
use snowflake_id_core::generator::{Host, SleepReason};
use snowflake_id_core::lease::problem::Problem;
use snowflake_id_core::lease::{Keeper, stop_requiring_leases};

/// Polling lets the worker see steady time leap ahead without any backend having to wake it.
const POLL_MS: i64 = 100;

export_worker!(keep_lease);

fn keep_lease() -> Exit {
    let shared = pg::segment().shared;
    if !shared.lease.become_worker(server::pid()) {
        return Exit::ForGood;
    }
    if let Some(configured) = settings::store() {
        let names = server::names();
        let mut keeper = Keeper::start(shared, &Server, format!("{}:{}", names.host, names.port));
        let mut store = Remote::new(configured);
        let exit = serve(&mut keeper, &mut store);
        keeper.release(&mut store);
        if matches!(exit, Exit::AndRestart) {
            return exit;
        }
    }
    stop_requiring_leases(shared);
    Exit::ForGood
}

/// Runs until the process is told to stop, or no store is configured any more.
fn serve(keeper: &mut Keeper<Server>, store: &mut Remote) -> Exit {
    let mut current = settings::current();
    while !stop_requested() {
        if reload_if_requested() {
            let Some(configured) = settings::store() else { return Exit::ForGood };
            let before = &store.settings;
            if (configured.registry, &configured.prefix) != (before.registry, &before.prefix) {
                keeper.release(store);
            }
            *store = Remote::new(configured);
            current = settings::current();
            keeper.retry_now();
        }
        match current.lost_setting.clone().map(Error::SettingLost) {
            Some(error) => keeper.report(Some(Problem::Misconfigured(error.to_string()))),
            None => keeper.step(store, &current),
        }
        Server.sleep(POLL_MS, SleepReason::Lease);
    }
    Exit::AndRestart
}
