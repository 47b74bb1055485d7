//! Reading the catalogs that have no cache.

use pgrx::FromDatum;
use pgrx::pg_sys::{self, Oid};
use std::ffi::CStr;

/// A catalog and one of its indexes, by the OIDs that every version gives them, and that index's first columns.
pub(super) struct Index<const KEYS: usize>(u32, u32, [&'static CStr; KEYS]);

pub(super) const DEFAULTS: Oid = Oid::from_u32(2604);
pub(super) const DEFAULTS_BY_TABLE: Index<1> = Index(2604, 2656, [c"adrelid"]);
pub(super) const DEFAULTS_BY_OID: Index<1> = Index(2604, 2657, [c"oid"]);
pub(super) const CONSTRAINTS_BY_TABLE: Index<1> = Index(2606, 2665, [c"conrelid"]);
pub(super) const DEPENDENTS_BY_CATALOG: Index<1> = Index(2608, 2674, [c"refclassid"]);
pub(super) const DEPENDENTS_BY_OBJECT: Index<2> = Index(2608, 2674, [c"refclassid", c"refobjid"]);
pub(super) const PARENTS_BY_CHILD: Index<1> = Index(2611, 2680, [c"inhrelid"]);

pub(super) const SUBSCRIPTIONS_BY_DATABASE: Index<1> = Index(6100, 6115, [c"subdbid"]);

pub(super) struct Row {
    catalog: pg_sys::Relation,
    tuple: pg_sys::HeapTuple,
}

impl Row {
    /// The transaction that wrote it.
    pub fn writer(&self) -> pg_sys::TransactionId {
        // SAFETY: a row exists only while its scan is open.
        unsafe { pg_sys::HeapTupleHeaderGetXmin((*self.tuple).t_data) }
    }

    /// # Safety
    /// `T` is the column's type. If it borrows from the row, it does not outlive that.
    pub unsafe fn get<T: FromDatum>(&self, column: &CStr) -> Option<T> {
        // SAFETY: as the caller promised; a row exists only while its scan is open.
        unsafe {
            let number = pg_sys::get_attnum((*self.catalog).rd_id, column.as_ptr());
            let mut is_null = false;
            let value = pg_sys::heap_getattr(
                self.tuple,
                number.into(),
                (*self.catalog).rd_att,
                &mut is_null,
            );
            T::from_datum(value, is_null)
        }
    }
}

impl<const KEYS: usize> Index<KEYS> {
    /// What `read` makes of each row with these keys. That includes the rows that the running command has written, as a
    /// new table's expressions are planned before its defaults can be seen in any other way.
    pub fn rows<T>(&self, keys: [Oid; KEYS], mut read: impl FnMut(&Row) -> Option<T>) -> Vec<T> {
        let mut found = Vec::new();
        self.find(keys, |row| {
            found.extend(read(row));
            None::<()>
        });
        found
    }

    /// The first such result.
    pub fn find<T>(&self, keys: [Oid; KEYS], read: impl FnMut(&Row) -> Option<T>) -> Option<T> {
        self.scan(keys, &raw mut pg_sys::SnapshotSelfData, read)
    }

    /// The highest transaction that has written or deleted such a row, as far as that still shows; or zero.
    pub fn last_change(&self, keys: [Oid; KEYS]) -> u32 {
        let mut last = 0;
        self.scan(keys, &raw mut pg_sys::SnapshotAnyData, |row| {
            // SAFETY: every row of a table has this header.
            let header = unsafe { (*(*row.tuple).t_data).t_choice.t_heap };
            last = last.max(header.t_xmin.into_inner()).max(header.t_xmax.into_inner());
            None::<()>
        });
        last
    }

    fn scan<T>(
        &self,
        keys: [Oid; KEYS],
        snapshot: pg_sys::Snapshot,
        mut read: impl FnMut(&Row) -> Option<T>,
    ) -> Option<T> {
        // An index soon forgets the dead rows.
        let by_index = snapshot != &raw mut pg_sys::SnapshotAnyData;
        let (table, mode) = (Oid::from(self.0), pg_sys::AccessShareLock as pg_sys::LOCKMODE);
        // SAFETY: a plain scan by columns of type oid. An abort closes it.
        unsafe {
            let mut scan_keys = [pg_sys::ScanKeyData::default(); KEYS];
            for ((key, column), value) in scan_keys.iter_mut().zip(self.2).zip(keys) {
                let (number, equal) = (
                    pg_sys::get_attnum(table, column.as_ptr()),
                    pg_sys::BTEqualStrategyNumber as u16,
                );
                pg_sys::ScanKeyInit(key, number, equal, pg_sys::F_OIDEQ.into(), value.into());
            }
            let catalog = pg_sys::table_open(table, mode);
            let scan = pg_sys::systable_beginscan(
                catalog,
                self.1.into(),
                by_index,
                snapshot,
                KEYS as i32,
                scan_keys.as_mut_ptr(),
            );
            let found = std::iter::from_fn(|| {
                Some(pg_sys::systable_getnext(scan)).filter(|it| !it.is_null())
            })
            .find_map(|tuple| read(&Row { catalog, tuple }));
            pg_sys::systable_endscan(scan);
            pg_sys::table_close(catalog, mode);
            found
        }
    }
}
