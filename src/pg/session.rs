//! This backend's generator, kept ready between calls.

use super::local::BackendLocal;
use super::server::{self, Server};
use super::{citus, copies, settings, shmem};
use snowflake_id_core::generator::{Generator, Shortcut};
use snowflake_id_core::layout::StoredLayout;
use snowflake_id_core::settings::Settings;
use std::cell::RefCell;

/// One set of settings, and the shortcut that is valid for them.
struct Session {
    segment: shmem::Segment,
    settings_version: u64,
    settings: Settings,
    shortcut: Shortcut,
    /// A promotion or a confirmation changes no setting, so while one may come, the session begins anew for each use.
    is_settled: bool,
}

static SESSION: BackendLocal<RefCell<Option<Session>>> = BackendLocal::new(RefCell::new(None));

impl Session {
    #[inline(always)]
    fn generator(&self) -> Option<Generator<'_, Server>> {
        (self.settings_version == settings::version()).then_some(Generator {
            shared: self.segment.shared,
            slot: self.segment.own_slot,
            shortcut: &self.shortcut,
            settings: &self.settings,
            host: &Server,
        })
    }
}

/// Runs `work` with the settings of this moment. It must run no SQL that could come back here.
#[inline(always)]
pub fn with_generator<T>(work: impl FnOnce(Generator<Server>) -> T) -> T {
    if SESSION.borrow().as_ref().is_some_and(|it| !it.is_settled) {
        begin();
    }
    loop {
        if let Some(generator) = SESSION.borrow().as_ref().and_then(Session::generator) {
            return work(generator);
        }
        begin();
    }
}

/// Most calls in a burst end here, so it does without the bookkeeping of a borrow.
#[inline(always)]
pub fn next_in_open_tick(layout: StoredLayout, shard: Option<i64>) -> Option<i64> {
    // SAFETY: only `begin` changes the session, and the shortcut calls nothing but the clock.
    let session = unsafe { &*SESSION.as_ptr() };
    session.as_ref()?.generator()?.next_in_open_tick(layout, shard)
}

#[cold]
#[inline(never)]
fn begin() {
    let segment = shmem::segment();
    let slot = segment.own_slot;
    if slot.pid().is_none() {
        slot.attach(server::pid());
    }
    slot.permit.forget();
    // The version comes first: a change while the catalogs are read makes us begin again.
    let (settings_version, mut settings) = (settings::version(), settings::current());
    if settings.has_no_source()
        && let Some(node) = citus::node()
    {
        settings = settings.with_citus(settings::citus_first_shard(), node);
    }
    let is_standby = server::is_standby();
    if !is_standby && settings.lost_setting.is_none() {
        let inherited = copies::inherited_shards(&settings, false);
        settings = settings.with_inherited(&inherited);
    }
    SESSION.replace(Some(Session {
        is_settled: !is_standby && settings.inherited.is_empty(),
        segment,
        settings_version,
        settings,
        shortcut: Shortcut::default(),
    }));
}
