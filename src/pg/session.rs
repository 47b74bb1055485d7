//! This backend's generator, kept ready between calls.

use super::local::BackendLocal;
use super::server::{self, Server};
use super::{settings, shmem};
use snowflake_id_core::Result;
use snowflake_id_core::generator::{Generator, Shortcut};
use snowflake_id_core::settings::Settings;
use std::cell::Cell;

/// One set of settings, and the shortcut that is valid for them.
struct Session {
    settings_version: u64,
    settings: Settings,
    shortcut: Shortcut,
}

static SESSION: BackendLocal<Cell<Option<Box<Session>>>> = BackendLocal::new(Cell::new(None));

/// Runs `work` with the settings of this moment. If PostgreSQL raises an error in it, such as a
/// cancel, the session is dropped, and the next call begins another.
#[inline(always)]
pub fn with_generator<T>(work: impl FnOnce(Generator<Server>) -> Result<T>) -> Result<T> {
    let segment = shmem::segment()?;
    let session = match SESSION.take() {
        Some(session) if session.settings_version == settings::version() => session,
        outdated => begin(outdated, segment),
    };
    let result = work(Generator {
        shared: segment.shared,
        slot: segment.own_slot,
        shortcut: &session.shortcut,
        settings: &session.settings,
        host: &Server,
    });
    SESSION.set(Some(session));
    result
}

#[cold]
#[inline(never)]
fn begin(_outdated: Option<Box<Session>>, segment: shmem::Segment) -> Box<Session> {
    let slot = segment.own_slot;
    if slot.pid().is_none() {
        slot.attach(server::pid());
    }
    slot.permit.forget();
    Box::new(Session {
        settings_version: settings::version(),
        settings: settings::current(),
        shortcut: Shortcut::default(),
    })
}
