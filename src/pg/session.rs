//! This backend's issuer, kept ready between calls.

use super::server::{self, Server};
use super::shmem::{self, Segment};
use super::{BackendLocal, settings};
use snowflake_id_core::Result;
use snowflake_id_core::generator::Issuer;
use snowflake_id_core::settings::Settings;
use std::cell::Cell;
use std::rc::Rc;

pub struct Session {
    pub segment: Segment,
    settings: Settings,
}

impl Session {
    #[inline(always)]
    pub fn issuer(&self) -> Issuer<'_, Server> {
        let Segment { shared, own_generator: generator, .. } = self.segment;
        Issuer { shared, generator, settings: &self.settings, host: &Server }
    }
}

static SESSION: BackendLocal<Cell<Option<Rc<Session>>>> = BackendLocal::new(Cell::new(None));

#[inline(always)]
pub fn current() -> Result<Rc<Session>> {
    let session = match SESSION.take() {
        Some(session) => session,
        None => begin()?,
    };
    SESSION.set(Some(Rc::clone(&session)));
    Ok(session)
}

#[cold]
fn begin() -> Result<Rc<Session>> {
    let segment = shmem::segment()?;
    let generator = segment.own_generator;
    if generator.pid().is_none() {
        generator.attach(server::pid());
    }
    generator.forget_permit();
    Ok(Rc::new(Session { segment, settings: settings::current() }))
}

/// The next call begins anew, with the settings of that moment.
pub(super) fn end() {
    SESSION.take();
}
