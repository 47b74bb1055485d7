//! The fence's storage: the sequence `snowflake_fence`, whose value is a time in milliseconds.
//!
//! A sequence is written outside of transactions, yet WAL, replication, pg_upgrade and dumps all
//! carry it. It is only ever set, never advanced by `nextval`.

use super::local::BackendLocal;
use super::report::OrRaise;
use super::{catalog, copies, sequence, server, shmem, versions};
use pgrx::pg_sys::{self, Datum, Oid};
use pgrx::{IntoDatum, direct_function_call, pg_guard};
use snowflake_id_core::generator::{Fence, IfBusy};
use snowflake_id_core::{Error, Result};
use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::Ordering::SeqCst;

static SEQUENCE: BackendLocal<Cell<Option<Oid>>> = BackendLocal::new(Cell::new(None));
static WATCHING: BackendLocal<Cell<bool>> = BackendLocal::new(Cell::new(false));

struct Sequence {
    oid: Oid,
    owner: Oid,
    is_logged: bool,
}

/// Runs `work` without the fence's lock, so it may only read.
pub fn peek<T>(work: impl FnOnce(&dyn Fence) -> T) -> Result<T> {
    let sequence = Sequence::open()?;
    // A standby has no copy of what is not logged.
    if server::is_standby() {
        sequence.require_logged()?;
    }
    Ok(work(&sequence))
}

/// Fails as a call would, if the fence cannot be used.
pub fn check() -> Result<()> {
    Sequence::open()?.require_logged()
}

pub(super) fn with_lock<T>(
    if_busy: IfBusy,
    work: impl FnOnce(&dyn Fence) -> T,
) -> Result<Option<T>> {
    server::check_for_interrupts();
    server::require_read_write()?;
    let sequence = Sequence::open()?;
    sequence.require_logged()?;
    wal_start();
    // A heavyweight lock, so that waiting for it can be cancelled. It is an object lock because
    // the lock on the relation is held until the transaction ends.
    let tag = pg_sys::LOCKTAG {
        locktag_field1: sequence.database(),
        locktag_field2: pg_sys::RelationRelationId.into(),
        locktag_field3: sequence.oid.into(),
        locktag_field4: 0,
        locktag_type: pg_sys::LockTagType::LOCKTAG_OBJECT as u8,
        locktag_lockmethodid: pg_sys::DEFAULT_LOCKMETHOD as u8,
    };
    let mode = pg_sys::ExclusiveLock as pg_sys::LOCKMODE;
    // SAFETY: we are in a transaction, whose abort releases the lock if `work` fails.
    unsafe {
        let skip = if_busy == IfBusy::Skip;
        let outcome = without_lock_timeout(|| pg_sys::LockAcquire(&tag, mode, false, skip));
        if outcome == pg_sys::LockAcquireResult::LOCKACQUIRE_NOT_AVAIL {
            return Ok(None);
        }
        let result = work(&sequence);
        pg_sys::LockRelease(&tag, mode, false);
        Ok(Some(result))
    }
}

/// The fence's lock is held only for a flush, which `nextval` too waits for without failing.
fn without_lock_timeout<T>(wait: impl FnOnce() -> T) -> T {
    struct Restore(c_int);
    impl Drop for Restore {
        fn drop(&mut self) {
            // SAFETY: a plain variable, which only this process uses.
            unsafe { pg_sys::LockTimeout = self.0 };
        }
    }
    // SAFETY: as above. A cancel unwinds through here, so the value is always put back.
    let _restore = Restore(unsafe { (&raw mut pg_sys::LockTimeout).replace(0) });
    wait()
}

impl Sequence {
    fn require_logged(&self) -> Result<()> {
        let unlogged = Error::FenceUnusable("is not logged, so a crash would lose it");
        if self.is_logged { Ok(()) } else { Err(unlogged) }
    }

    /// Finds and locks the sequence, so that no other session alters or drops it under us.
    fn open() -> Result<Self> {
        let missing = Error::FenceUnusable("is missing");
        // SAFETY: catalog access inside a transaction; the relation is read only while open.
        unsafe {
            if !WATCHING.replace(true) {
                pg_sys::CacheRegisterRelcacheCallback(Some(on_invalidation), Datum::null());
            }
            let oid = loop {
                let oid = SEQUENCE.get().or_else(find).ok_or(missing.clone())?;
                SEQUENCE.set(Some(oid));
                pg_sys::LockRelationOid(oid, pg_sys::RowExclusiveLock as pg_sys::LOCKMODE);
                // Locking delivers invalidations, such as that of a DROP EXTENSION.
                if SEQUENCE.get().is_some() {
                    break oid;
                }
            };
            let relation = pg_sys::try_relation_open(oid, pg_sys::NoLock as pg_sys::LOCKMODE);
            if relation.is_null() {
                SEQUENCE.take();
                return Err(missing);
            }
            let class = &*(*relation).rd_rel;
            let is_logged = class.relpersistence as u8 == pg_sys::RELPERSISTENCE_PERMANENT;
            let sequence = Self { oid, owner: class.relowner, is_logged };
            let is_sequence = class.relkind as u8 == pg_sys::RELKIND_SEQUENCE;
            pg_sys::relation_close(relation, pg_sys::NoLock as pg_sys::LOCKMODE);
            if is_sequence { Ok(sequence) } else { Err(missing) }
        }
    }

    /// Any role may issue IDs, but not set the fence as it likes.
    fn as_owner<T>(&self, work: impl FnOnce() -> T) -> T {
        let (mut user, mut context) = (Oid::INVALID, 0);
        // SAFETY: if `work` fails, the abort restores the user.
        unsafe {
            pg_sys::GetUserIdAndSecContext(&mut user, &mut context);
            let switched = context | pg_sys::SECURITY_LOCAL_USERID_CHANGE as i32;
            pg_sys::SetUserIdAndSecContext(self.owner, switched);
            let result = work();
            pg_sys::SetUserIdAndSecContext(user, context);
            result
        }
    }
}

impl Fence for Sequence {
    fn database(&self) -> u32 {
        // SAFETY: set once, as the backend connects.
        unsafe { pg_sys::MyDatabaseId.into() }
    }

    fn read(&self) -> i64 {
        let stored = sequence::state(self.oid).map(|(value, _)| value);
        stored.ok_or(Error::FenceUnusable("is damaged, and cannot be read")).or_raise()
    }

    fn was_set_in_this_run(&self) -> bool {
        let no_lock = pg_sys::NoLock as pg_sys::LOCKMODE;
        // SAFETY: `open` has locked the relation and seen that it is a sequence, which has one page. That is read under its lock.
        !server::is_standby()
            && wal_start()
                < unsafe {
                    let relation = pg_sys::relation_open(self.oid, no_lock);
                    let buffer = pg_sys::ReadBuffer(relation, 0);
                    versions::lock_for_reading(buffer);
                    let written_at = pg_sys::BufferGetLSNAtomic(buffer);
                    pg_sys::UnlockReleaseBuffer(buffer);
                    pg_sys::relation_close(relation, no_lock);
                    written_at
                }
    }

    fn write(&self, ceiling_ms: i64) {
        let arguments = [self.oid.into_datum(), ceiling_ms.into_datum()];
        // SAFETY: the function takes a regclass and a bigint, and returns a bigint.
        self.as_owner(|| unsafe { direct_function_call::<i64>(pg_sys::setval_oid, &arguments) });
        // Rule 2: setval leaves its record to be flushed at commit, but an ID can be seen earlier.
        // SAFETY: this is the end of the last record that this backend wrote.
        unsafe { pg_sys::XLogFlush(pg_sys::XactLastRecEnd) };
    }
}

/// A place in the WAL that is past all that earlier runs wrote: the last checkpoint before this run first used a fence.
fn wal_start() -> u64 {
    let noted = &shmem::segment().shared.notes.wal_start;
    if noted.load(SeqCst) == 0 {
        // SAFETY: it only reads shared state.
        noted.store(unsafe { pg_sys::GetRedoRecPtr() }.max(copies::last_replayed().0), SeqCst);
    }
    noted.load(SeqCst)
}

fn find() -> Option<Oid> {
    let schema = catalog::extension_schema()?;
    // SAFETY: a catalog look-up, inside a transaction.
    let oid = unsafe { pg_sys::get_relname_relid(c"snowflake_fence".as_ptr(), schema) };
    (oid != Oid::INVALID).then_some(oid)
}

/// DROP EXTENSION and a rolled-back ALTER SEQUENCE both undo a raise.
///
/// A message can arrive while the fence is being raised, so a backend may know a ceiling and not
/// the sequence. Any message may then be about it.
#[pg_guard]
extern "C-unwind" fn on_invalidation(_argument: Datum, relation: Oid) {
    if relation == Oid::INVALID || SEQUENCE.get().is_none_or(|ours| ours == relation) {
        SEQUENCE.take();
        if let Some(segment) = shmem::attached_segment() {
            segment.own_slot.fence.forget();
        }
    }
}
