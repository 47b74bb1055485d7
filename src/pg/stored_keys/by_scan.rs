//! Reading every row of a table.

use super::{Outcome, Rows, Search};
use crate::pg::catalog::is_built_in;
use crate::pg::server;
use pgrx::PgMemoryContexts;
use pgrx::pg_sys::{self, Datum, Oid};
use std::cell::Cell;
use std::ffi::CStr;
use std::ptr::null_mut;

const NOT_NUMBERS: &str = "not plain numbers";

impl<Filter: Fn(i64) -> bool> Search<Filter> {
    /// # Safety
    /// `rows` is as its type says.
    pub(super) unsafe fn by_scan(&self, rows: &Rows, pages_left: &Cell<usize>) -> Outcome {
        let Rows { table, column, snapshot } = *rows;
        // SAFETY: as the caller promised. This kind of scan takes only heap tables. Each row is read before the next is fetched.
        unsafe {
            let type_oid = pg_sys::getBaseType(pg_sys::get_atttype((*table).rd_id, column));
            is_built_in(type_oid).then_some(()).ok_or(NOT_NUMBERS)?;
            let pages =
                pg_sys::RelationGetNumberOfBlocksInFork(table, pg_sys::ForkNumber::MAIN_FORKNUM)
                    as usize;
            let left = pages_left
                .get()
                .checked_sub(pages)
                .filter(|_| (*table).rd_tableam == pg_sys::GetHeapamTableAmRoutine());
            pages_left.set(left.ok_or("too large to read without an index")?);

            let scan =
                pg_sys::systable_beginscan(table, Oid::INVALID, false, snapshot, 0, null_mut());
            let mut scratch = PgMemoryContexts::new("snowflake_id key");
            let mut outcome = Ok(None);
            while let (Ok(highest), Some(row)) = (outcome, pg_sys::systable_getnext(scan).as_mut())
            {
                server::check_for_interrupts();
                let mut is_null = false;
                let value = pg_sys::heap_getattr(row, column.into(), (*table).rd_att, &mut is_null);
                if !is_null {
                    let key = number_in(value, type_oid, &mut scratch).ok_or(NOT_NUMBERS);
                    outcome =
                        key.map(|key| highest.max(Some(key).filter(|&it| self.wants(it, row))));
                }
            }
            pg_sys::systable_endscan(scan);
            outcome
        }
    }
}

/// A key may also be kept as numeric or text.
///
/// # Safety
/// `value` is of this built-in type.
unsafe fn number_in(value: Datum, type_oid: Oid, scratch: &mut PgMemoryContexts) -> Option<i64> {
    if type_oid == pg_sys::INT8OID {
        return Some(value.value() as i64);
    }
    // SAFETY: as the caller promised. The text is read before its memory is freed.
    unsafe {
        scratch.reset();
        scratch.switch_to(|_| {
            let mut output = Oid::INVALID;
            pg_sys::getTypeOutputInfo(type_oid, &mut output, &mut false);
            CStr::from_ptr(pg_sys::OidOutputFunctionCall(output, value)).to_str().ok()?.parse().ok()
        })
    }
}
