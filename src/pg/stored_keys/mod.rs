//! Finds a table's highest key.
//!
//! It reads indexes and rows itself, rather than run a query. The planner could choose to scan a large table,
//! and it evaluates index expressions: a monitoring role would run the code of the table's owner.

mod by_index;
mod by_scan;

use super::catalog::{Column, may_use_schema, oids};
use super::catalog_rows::DEFAULTS_BY_TABLE;
use super::server::{self, Server};
use pgrx::pg_sys::{self, AttrNumber, Oid, Relation, TransactionId};
use snowflake_id_core::generator::Clock;
use std::cell::Cell;
use std::ffi::c_int;
use std::ops::RangeInclusive;
use std::ptr::null_mut;

const READ: pg_sys::LOCKMODE = pg_sys::AccessShareLock as pg_sys::LOCKMODE;
const NO_LOCK: pg_sys::LOCKMODE = pg_sys::NoLock as pg_sys::LOCKMODE;
/// What a search that is not thorough may read for one column: 128 MB, or as many tenants as that has pages.
const MOST_PAGES: usize = 16_384;

// pgrx does not bind it.
unsafe extern "C-unwind" {
    fn find_all_inheritors(
        parent: Oid,
        mode: pg_sys::LOCKMODE,
        parent_counts: *mut *mut pg_sys::List,
    ) -> *mut pg_sys::List;
}

/// The highest key that was sought, if any; or why the table was passed over.
pub type Outcome = Result<Option<i64>, &'static str>;

pub struct Search<Filter> {
    pub range: RangeInclusive<i64>,
    pub is_wanted: Filter,
    /// How many keys to look at in each part of an index.
    pub limit: usize,
    pub effort: Effort,
    /// Passes over the rows that were written before this transaction.
    pub not_before: Option<TransactionId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// It waits for locks, and scans tables of any size.
    Thorough,
    /// It passes over a table that is being altered, or is large and has no index to go by.
    Quick,
    /// Quicker still, and for the generator itself: no key leaves it, so the caller needs no right. The time is monotonic.
    Unasked { deadline_ms: i64 },
}

impl Effort {
    pub fn thorough_if(is_thorough: bool) -> Self {
        if is_thorough { Self::Thorough } else { Self::Quick }
    }

    fn pages(self) -> usize {
        match self {
            Self::Thorough => usize::MAX,
            Self::Quick => MOST_PAGES,
            Self::Unasked { .. } => MOST_PAGES / 8,
        }
    }
}

/// The transaction that set a column's default.
pub fn writer_of_default((table, number): Column) -> Option<TransactionId> {
    // SAFETY: the value is read as its column's type.
    DEFAULTS_BY_TABLE
        .find([table], |row| (unsafe { row.get::<i16>(c"adnum") }? == number).then(|| row.writer()))
}

/// The highest key in a range, in a table and its descendants.
pub fn highest_in((table, column): Column, range: RangeInclusive<i64>) -> Outcome {
    let (mut highest, mut failure) = (None, None);
    Search { range, is_wanted: |_| true, limit: 1, effort: Effort::Thorough, not_before: None }
        .run(table, column, |_, outcome| match outcome {
            Ok(key) => highest = highest.max(key),
            Err(reason) => failure = Some(reason),
        });
    failure.filter(|_| highest.is_none()).map_or(Ok(highest), Err)
}

impl<Filter: Fn(i64) -> bool> Search<Filter> {
    /// Searches a column in `table` and in each of its partitions and children. As in a query, the
    /// caller needs the right to read `table` alone.
    pub fn run(&self, table: Oid, column: AttrNumber, mut report: impl FnMut(Oid, Outcome)) {
        // First without the lock, which a stranger must neither take nor wait for.
        if let Some(outcome) = self.refusal(table, column) {
            return report(table, outcome);
        }
        let pages_left = Cell::new(self.effort.pages());
        let outcome = self.with_open(table, |_| {
            // The right may have been revoked during the wait.
            if let Some(outcome) = self.refusal(table, column) {
                return outcome;
            }
            // SAFETY: catalog look-ups inside a transaction, on a table that is locked.
            unsafe {
                let name = pg_sys::get_attname(table, column, true);
                if name.is_null() || pg_sys::get_attnum(table, name) <= 0 {
                    return Ok(None);
                }
                let family = || find_all_inheritors(table, NO_LOCK, null_mut());
                for member in oids(pg_sys::ffi::pg_guard_ffi_boundary(family)) {
                    let search =
                        |it| self.search_table(it, pg_sys::get_attnum(member, name), &pages_left);
                    report(member, self.with_open(member, search));
                }
            }
            Ok(None)
        });
        report(table, outcome);
    }

    fn refusal(&self, table: Oid, column: AttrNumber) -> Option<Outcome> {
        (!matches!(self.effort, Effort::Unasked { .. })).then(|| refusal(table, column))?
    }

    /// # Safety
    /// `row` is a row of a heap table.
    unsafe fn wants(&self, key: i64, row: pg_sys::HeapTuple) -> bool {
        // SAFETY: as the caller promised.
        let is_older = |than| unsafe {
            pg_sys::TransactionIdPrecedes(pg_sys::HeapTupleHeaderGetXmin((*row).t_data), than)
        };
        self.range.contains(&key) && (self.is_wanted)(key) && !self.not_before.is_some_and(is_older)
    }

    /// The lock is let go at once, so that a thousand tables need no more locks than one.
    fn with_open(&self, oid: Oid, work: impl FnOnce(Relation) -> Outcome) -> Outcome {
        // SAFETY: the relation is used only while it is locked and open; an abort undoes both.
        unsafe {
            if self.effort == Effort::Thorough {
                pg_sys::LockRelationOid(oid, READ);
            } else if !pg_sys::ConditionalLockRelationOid(oid, READ) {
                return Err("locked");
            }
            let relation = pg_sys::try_relation_open(oid, NO_LOCK);
            let mut outcome = Ok(None);
            if !relation.is_null() {
                outcome = work(relation);
                pg_sys::relation_close(relation, NO_LOCK);
            }
            pg_sys::UnlockRelationOid(oid, READ);
            outcome
        }
    }

    /// # Safety
    /// `table` is open.
    unsafe fn search_table(
        &self,
        table: Relation,
        column: AttrNumber,
        pages_left: &Cell<usize>,
    ) -> Outcome {
        // SAFETY: as the caller promised. An abort lets go of the snapshot.
        unsafe {
            let class = &*(*table).rd_rel;
            // A standby has no rows of an unlogged table, and will have none once it is promoted.
            let is_empty_here = pg_sys::isOtherTempNamespace(class.relnamespace)
                || class.relpersistence as u8 == pg_sys::RELPERSISTENCE_UNLOGGED
                    && server::is_standby();
            match class.relkind as u8 {
                pg_sys::RELKIND_FOREIGN_TABLE => return Err("a foreign table"),
                pg_sys::RELKIND_RELATION | pg_sys::RELKIND_MATVIEW if !is_empty_here => {}
                _ => return Ok(None),
            }
            if let Effort::Unasked { deadline_ms } = self.effort {
                // The statement that wants an ID may be rewriting this table, whose rows then do not fit its columns.
                let exclusive = pg_sys::AccessExclusiveLock as pg_sys::LOCKMODE;
                let is_in_flux = (*table).rd_refcnt > 1
                    && pg_sys::CheckRelationLockedByMe(table, exclusive, false);
                if is_in_flux || Server.monotonic_ms() >= deadline_ms {
                    return Err("locked");
                }
            }
            // Not the transaction's snapshot, which may be older than the last key.
            let snapshot = pg_sys::RegisterSnapshot(pg_sys::GetLatestSnapshot());
            let rows = Rows { table, column, snapshot };
            let outcome =
                self.by_index(&rows, pages_left).unwrap_or_else(|| self.by_scan(&rows, pages_left));
            pg_sys::UnregisterSnapshot(snapshot);
            outcome
        }
    }
}

/// An open table, its key, and a registered snapshot.
struct Rows {
    table: Relation,
    column: AttrNumber,
    snapshot: pg_sys::Snapshot,
}

/// The outcome for a caller who may not read the column, or for a table that is gone. It takes no
/// lock on the table.
fn refusal(table: Oid, column: AttrNumber) -> Option<Outcome> {
    let (select, granted) = (pg_sys::ACL_SELECT as pg_sys::AclMode, pg_sys::AclResult::ACLCHECK_OK);
    // SAFETY: catalog look-ups inside a transaction, each of which allows for a missing object.
    unsafe {
        let (role, schema) = (pg_sys::GetUserId(), pg_sys::get_rel_namespace(table));
        let mut is_gone = schema == Oid::INVALID;
        let may_select = pg_sys::pg_class_aclcheck_ext(table, role, select, &mut is_gone)
            == granted
            || pg_sys::pg_attribute_aclcheck_ext(table, column, role, select, &mut false)
                == granted;
        if is_gone {
            return Some(Ok(None));
        }
        if !may_select || !may_use_schema(role, schema) {
            return Some(Err("no right to read it"));
        }
        let row_security = pg_sys::check_enable_rls(table, Oid::INVALID, true);
        if row_security == pg_sys::CheckEnableRlsResult::RLS_ENABLED as c_int {
            return Some(Err("row security"));
        }
    }
    None
}
