//! This backend's issuer, kept ready between calls.

use super::server::{self, Server};
use super::shmem::{self, Segment};
use super::{BackendLocal, settings};
use snowflake_id_core::Result;
use snowflake_id_core::generator::{Issuer, Shortcut};
use snowflake_id_core::layout::StoredLayout;
use snowflake_id_core::settings::Settings;
use std::cell::Cell;
use std::rc::Rc;

pub struct Session {
    pub segment: Segment,
    shortcut: Shortcut,
    settings: Settings,
}

impl Session {
    #[inline(always)]
    pub fn issuer(&self) -> Issuer<'_, Server> {
        let Segment { shared, own_generator: generator, .. } = self.segment;
        Issuer {
            shared,
            generator,
            shortcut: &self.shortcut,
            settings: &self.settings,
            host: &Server,
        }
    }
}

static SESSION: BackendLocal<Cell<Option<Rc<Session>>>> = BackendLocal::new(Cell::new(None));

pub fn current() -> Result<Rc<Session>> {
    let session = match SESSION.take() {
        Some(session) => session,
        None => begin()?,
    };
    SESSION.set(Some(Rc::clone(&session)));
    Ok(session)
}

/// Like `current()?.issuer().next_in_open_tick()`, without counting a reference.
#[inline(always)]
pub fn next_in_open_tick(layout: StoredLayout, shard: Option<i64>) -> Option<i64> {
    // SAFETY: the call reaches no code of PostgreSQL, so nothing can end the session under it.
    unsafe { &*SESSION.as_ptr() }.as_ref()?.issuer().next_in_open_tick(layout, shard)
}

#[cold]
fn begin() -> Result<Rc<Session>> {
    let segment = shmem::segment()?;
    let generator = segment.own_generator;
    if generator.pid().is_none() {
        generator.attach(server::pid());
    }
    generator.forget_permit();
    Ok(Rc::new(Session { segment, shortcut: Shortcut::default(), settings: settings::current() }))
}

/// The next call begins anew, with the settings of that moment.
pub(super) fn end() {
    SESSION.take();
}
