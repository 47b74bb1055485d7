//! This node's group in Citus, read from two of its tables. Nothing here links to Citus.

use super::local::BackendLocal;
use super::{sequence, settings};
use pgrx::pg_guard;
use pgrx::pg_sys::{self, Datum, Oid};
use snowflake_id_core::citus::CitusNode;
use std::cell::Cell;
use std::ptr::null_mut;

/// pg_dist_local_group and pg_dist_node, once looked for. Either may have been missing.
static WATCHED: BackendLocal<Cell<Option<[Oid; 2]>>> = BackendLocal::new(Cell::new(None));

/// Citus works only if it is preloaded, and then it has defined its settings.
pub(super) fn is_loaded() -> bool {
    // SAFETY: the name is a C string.
    !unsafe { pg_sys::GetConfigOption(c"citus.version".as_ptr(), true, false) }.is_null()
}

/// None unless this database has Citus. A later change counts as one of the settings.
pub fn node() -> Option<CitusNode> {
    // SAFETY: look-ups inside a transaction, with C strings. Both tables are read in one snapshot.
    unsafe {
        is_loaded().then_some(())?;
        let tables = [c"pg_dist_local_group", c"pg_dist_node"].map(|name| {
            pg_sys::get_relname_relid(name.as_ptr(), pg_sys::PG_CATALOG_NAMESPACE.into())
        });
        if WATCHED.replace(Some(tables)).is_none() {
            pg_sys::CacheRegisterRelcacheCallback(Some(on_invalidation), Datum::null());
        }
        if tables.contains(&Oid::INVALID) {
            return None;
        }
        // With two snapshots, a worker that joins in between would look like the coordinator.
        let snapshot = pg_sys::RegisterSnapshot(pg_sys::GetCatalogSnapshot(tables[0]));
        let [group, highest_group] = tables.map(|table| highest_group_in(table, snapshot));
        pg_sys::UnregisterSnapshot(snapshot);
        let numbers = pg_sys::get_relname_relid(
            c"pg_dist_node_nodeid_seq".as_ptr(),
            pg_sys::PG_CATALOG_NAMESPACE.into(),
        );
        let has_added_nodes =
            sequence::state(numbers).is_none_or(|(value, is_called)| is_called || value > 1);
        Some(CitusNode { group, highest_group, has_added_nodes })
    }
}

/// # Safety
/// `snapshot` is registered.
unsafe fn highest_group_in(oid: Oid, snapshot: pg_sys::Snapshot) -> Option<u32> {
    // SAFETY: a plain scan, whose rows are read only while it is open, of a column that is an integer.
    unsafe {
        let table = pg_sys::table_open(oid, pg_sys::AccessShareLock as pg_sys::LOCKMODE);
        let column = pg_sys::get_attnum(oid, c"groupid".as_ptr());
        let is_readable = pg_sys::get_atttype(oid, column) == pg_sys::INT4OID;
        let scan = pg_sys::systable_beginscan(table, Oid::INVALID, false, snapshot, 0, null_mut());
        let mut highest = None;
        while is_readable && let Some(row) = pg_sys::systable_getnext(scan).as_mut() {
            let mut is_null = false;
            let group = pg_sys::heap_getattr(row, column.into(), (*table).rd_att, &mut is_null);
            highest = highest.max(u32::try_from(group.value() as i32).ok().filter(|_| !is_null));
        }
        pg_sys::systable_endscan(scan);
        pg_sys::table_close(table, pg_sys::NoLock as pg_sys::LOCKMODE);
        highest
    }
}

/// Citus sends a message for every change of these tables. While they are missing, any may be theirs.
#[pg_guard]
extern "C-unwind" fn on_invalidation(_argument: Datum, relation: Oid) {
    let tables = WATCHED.get().unwrap_or([Oid::INVALID; 2]);
    if relation == Oid::INVALID || tables.contains(&relation) || tables.contains(&Oid::INVALID) {
        settings::note_change();
    }
}
