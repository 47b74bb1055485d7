//! This backend's generator, kept ready between calls.

use super::local::BackendLocal;
use super::server::{self, Server};
use super::{settings, shmem};
use snowflake_id_core::generator::{Generator, Shortcut, Slot};
use snowflake_id_core::settings::Settings;
use std::cell::RefCell;

/// One set of settings, and the shortcut that is valid for them.
struct Session {
    settings_version: u64,
    settings: Settings,
    shortcut: Shortcut,
}

static SESSION: BackendLocal<RefCell<Option<Session>>> = BackendLocal::new(RefCell::new(None));

/// Runs `work` with the settings of this moment. It must run no SQL, which could come back here.
#[inline(always)]
pub fn with_generator<T>(work: impl FnOnce(Generator<Server>) -> T) -> T {
    let segment = shmem::segment();
    loop {
        if let Some(session) = &*SESSION.borrow()
            && session.settings_version == settings::version()
        {
            return work(Generator {
                shared: segment.shared,
                slot: segment.own_slot,
                shortcut: &session.shortcut,
                settings: &session.settings,
                host: &Server,
            });
        }
        begin(segment.own_slot);
    }
}

#[cold]
#[inline(never)]
fn begin(slot: &Slot) {
    if slot.pid().is_none() {
        slot.attach(server::pid());
    }
    slot.permit.forget();
    SESSION.replace(Some(Session {
        settings_version: settings::version(),
        settings: settings::current(),
        shortcut: Shortcut::default(),
    }));
}
