//! The planner's hooks. Each calls the one that it replaced.
//!
//! They need no preloading: a decoder's support function loads the library while the query is
//! simplified, which is before any hook is due.

use super::{retention, time_range, wrong_layout};
use crate::pg::catalog_rows::DEFAULTS;
use crate::pg::local::BackendLocal;
use crate::pg::settings;
use pgrx::pg_guard;
use pgrx::pg_sys::{self, Oid, PlannerInfo, RelOptInfo, ffi::pg_guard_ffi_boundary};
use std::cell::Cell;
use std::ffi::{c_int, c_void};

static NEXT_STATS: BackendLocal<Cell<pg_sys::get_relation_stats_hook_type>> =
    BackendLocal::new(Cell::new(None));
static NEXT_ACCESS: BackendLocal<Cell<pg_sys::object_access_hook_type>> =
    BackendLocal::new(Cell::new(None));

pub(in crate::pg) fn install() {
    watch_tables();
    // SAFETY: only this process's one thread uses these variables.
    unsafe {
        NEXT_STATS.set(pg_sys::get_relation_stats_hook);
        NEXT_ACCESS.set(pg_sys::object_access_hook);
        pg_sys::get_relation_stats_hook = Some(on_statistics);
        pg_sys::object_access_hook = Some(on_object);
    }
}

#[cfg(not(feature = "pg19"))]
fn watch_tables() {
    static NEXT: BackendLocal<Cell<pg_sys::get_relation_info_hook_type>> =
        BackendLocal::new(Cell::new(None));
    #[pg_guard]
    unsafe extern "C-unwind" fn hook(
        root: *mut PlannerInfo,
        relation: Oid,
        has_children: bool,
        table: *mut RelOptInfo,
    ) {
        // SAFETY: the planner passes live structs.
        unsafe {
            if let Some(next) = NEXT.get() {
                pg_guard_ffi_boundary(|| next(root, relation, has_children, table));
            }
            on_table(root, relation, table);
        }
    }
    // SAFETY: only this process's one thread uses the variable.
    NEXT.set(unsafe { (&raw mut pg_sys::get_relation_info_hook).replace(Some(hook)) });
}

#[cfg(feature = "pg19")]
fn watch_tables() {
    static NEXT: BackendLocal<Cell<pg_sys::build_simple_rel_hook_type>> =
        BackendLocal::new(Cell::new(None));
    #[pg_guard]
    unsafe extern "C-unwind" fn hook(
        root: *mut PlannerInfo,
        table: *mut RelOptInfo,
        entry: *mut pg_sys::RangeTblEntry,
    ) {
        // SAFETY: the planner passes live structs.
        unsafe {
            if let Some(next) = NEXT.get() {
                pg_guard_ffi_boundary(|| next(root, table, entry));
            }
            if (*entry).rtekind == pg_sys::RTEKind::RTE_RELATION {
                on_table(root, (*entry).relid, table);
            }
        }
    }
    // SAFETY: only this process's one thread uses the variable.
    NEXT.set(unsafe { (&raw mut pg_sys::build_simple_rel_hook).replace(Some(hook)) });
}

/// # Safety
/// The planner is building `table`. It builds those that a query names before it hands out the clauses, and their
/// partitions afterwards.
unsafe fn on_table(root: *mut PlannerInfo, relation: Oid, table: *mut RelOptInfo) {
    // SAFETY: as the caller promised.
    unsafe {
        if (*table).reloptkind == pg_sys::RelOptKind::RELOPT_BASEREL {
            let deletes = retention::applies(&*root);
            retention::guard_actions(&*root, relation, &*table);
            if deletes {
                retention::guard_barriers(&mut *root, relation, &*table);
            }
            time_range::each_clause_list((*(*root).parse).jointree.cast(), &mut |clauses| {
                if deletes {
                    retention::guard(&mut *root, relation, &*table, clauses);
                }
                if settings::time_ranges_enabled() {
                    time_range::derive(root, &*table, clauses);
                }
            });
        } else if settings::time_ranges_enabled() {
            time_range::derive_for_branch(&mut *root, &*table);
        }
    }
}

#[pg_guard]
unsafe extern "C-unwind" fn on_statistics(
    root: *mut PlannerInfo,
    entry: *mut pg_sys::RangeTblEntry,
    column: pg_sys::AttrNumber,
    data: *mut pg_sys::VariableStatData,
) -> bool {
    // SAFETY: the planner passes live structs.
    unsafe {
        time_range::leave_filters_out(&*root, entry);
        NEXT_STATS.get().is_some_and(|it| pg_guard_ffi_boundary(|| it(root, entry, column, data)))
    }
}

#[pg_guard]
unsafe extern "C-unwind" fn on_object(
    access: pg_sys::ObjectAccessType::Type,
    catalog: Oid,
    object: Oid,
    part: c_int,
    details: *mut c_void,
) {
    if let Some(next) = NEXT_ACCESS.get() {
        // SAFETY: the arguments are passed on as they came.
        unsafe { pg_guard_ffi_boundary(|| next(access, catalog, object, part, details)) };
    }
    // For a default, the object is its table.
    if access == pg_sys::ObjectAccessType::OAT_POST_CREATE && catalog == DEFAULTS {
        wrong_layout::check_generated_columns(object);
    }
}
