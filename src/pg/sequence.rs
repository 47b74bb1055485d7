//! Reading a sequence with no right on it.

use pgrx::pg_sys::{self, Oid};
use std::ptr::null_mut;

/// `last_value` and `is_called`, from its one row. `pg_sequence_last_value` hides the value after `setval(..., false)` and
/// after RESTART. None unless it is a sequence.
pub(super) fn state(sequence: Oid) -> Option<(i64, bool)> {
    let mode = pg_sys::AccessShareLock as pg_sys::LOCKMODE;
    // SAFETY: a sequence has these columns. The row is read while the scan holds it.
    unsafe {
        (pg_sys::get_rel_relkind(sequence) as u8 == pg_sys::RELKIND_SEQUENCE).then_some(())?;
        let relation = pg_sys::relation_open(sequence, mode);
        let any = &raw mut pg_sys::SnapshotAnyData;
        let scan = pg_sys::systable_beginscan(relation, Oid::INVALID, false, any, 0, null_mut());
        let state = pg_sys::systable_getnext(scan).as_mut().map(|row| {
            let is_called =
                pg_sys::heap_getattr(row, 3, (*relation).rd_att, &mut false).value() != 0;
            (pg_sys::GETSTRUCT(row).cast::<i64>().read_volatile(), is_called)
        });
        pg_sys::systable_endscan(scan);
        pg_sys::relation_close(relation, mode);
        state
    }
}
