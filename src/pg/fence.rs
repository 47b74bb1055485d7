//! The fence's storage: the sequence `snowflake_fence`, whose value is a time in milliseconds.
//!
//! A sequence is written outside of transactions, yet WAL, replication, pg_upgrade and dumps all
//! carry it. It is only ever set, never advanced by `nextval`.

use super::local::BackendLocal;
use super::{catalog, server, shmem};
use pgrx::pg_sys::{self, Datum, Oid};
use pgrx::{IntoDatum, direct_function_call, pg_guard};
use snowflake_id_core::generator::{Fence, IfBusy};
use snowflake_id_core::{Error, Result};
use std::cell::Cell;

static SEQUENCE: BackendLocal<Cell<Option<Oid>>> = BackendLocal::new(Cell::new(None));
static WATCHING: BackendLocal<Cell<bool>> = BackendLocal::new(Cell::new(false));

struct Sequence {
    oid: Oid,
    owner: Oid,
    is_logged: bool,
}

/// The stored value, for display.
pub fn stored_ceiling_ms() -> Result<i64> {
    Ok(Sequence::open()?.read())
}

pub(super) fn with_lock<T>(
    if_busy: IfBusy,
    work: impl FnOnce(&dyn Fence) -> T,
) -> Result<Option<T>> {
    server::check_for_interrupts();
    server::require_read_write()?;
    let sequence = Sequence::open()?;
    if !sequence.is_logged {
        return Err(Error::FenceUnusable("is not logged, so a crash would lose it"));
    }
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
        let outcome = pg_sys::LockAcquire(&tag, mode, false, if_busy == IfBusy::Skip);
        if outcome == pg_sys::LockAcquireResult::LOCKACQUIRE_NOT_AVAIL {
            return Ok(None);
        }
        let result = work(&sequence);
        pg_sys::LockRelease(&tag, mode, false);
        Ok(Some(result))
    }
}

impl Sequence {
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
            pg_sys::relation_close(relation, pg_sys::NoLock as pg_sys::LOCKMODE);
            Ok(sequence)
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
        let arguments = [self.oid.into_datum()];
        // SAFETY: the function takes a regclass, and returns a bigint or, if never set, NULL.
        self.as_owner(|| unsafe {
            direct_function_call(pg_sys::pg_sequence_last_value, &arguments)
        })
        .unwrap_or(0)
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

fn find() -> Option<Oid> {
    let schema = catalog::extension_schema()?;
    // SAFETY: a catalog look-up, inside a transaction.
    let oid = unsafe { pg_sys::get_relname_relid(c"snowflake_fence".as_ptr(), schema) };
    (oid != Oid::INVALID).then_some(oid)
}

/// DROP EXTENSION and a rolled-back ALTER SEQUENCE both undo a raise.
#[pg_guard]
extern "C-unwind" fn on_invalidation(_argument: Datum, relation: Oid) {
    if relation == Oid::INVALID || Some(relation) == SEQUENCE.get() {
        SEQUENCE.take();
        if let Some(segment) = shmem::attached_segment() {
            segment.own_slot.fence.forget();
        }
    }
}
