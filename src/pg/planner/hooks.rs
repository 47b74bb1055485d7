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

static NEXT_INFO: BackendLocal<Cell<pg_sys::get_relation_info_hook_type>> =
    BackendLocal::new(Cell::new(None));
static NEXT_STATS: BackendLocal<Cell<pg_sys::get_relation_stats_hook_type>> =
    BackendLocal::new(Cell::new(None));
static NEXT_ACCESS: BackendLocal<Cell<pg_sys::object_access_hook_type>> =
    BackendLocal::new(Cell::new(None));

pub(in crate::pg) fn install() {
    // SAFETY: only this process's one thread uses these variables.
    unsafe {
        NEXT_INFO.set(pg_sys::get_relation_info_hook);
        NEXT_STATS.set(pg_sys::get_relation_stats_hook);
        NEXT_ACCESS.set(pg_sys::object_access_hook);
        pg_sys::get_relation_info_hook = Some(on_table);
        pg_sys::get_relation_stats_hook = Some(on_statistics);
        pg_sys::object_access_hook = Some(on_object);
    }
}

#[pg_guard]
unsafe extern "C-unwind" fn on_table(
    root: *mut PlannerInfo,
    relation: Oid,
    has_children: bool,
    table: *mut RelOptInfo,
) {
    // SAFETY: the planner passes live structs. It builds the tables that a query names before it
    // hands out the clauses, and their partitions afterwards.
    unsafe {
        if let Some(next) = NEXT_INFO.get() {
            pg_guard_ffi_boundary(|| next(root, relation, has_children, table));
        }
        if (*table).reloptkind == pg_sys::RelOptKind::RELOPT_BASEREL {
            let deletes = retention::applies(&*root);
            retention::guard_actions(&*root, relation, &*table);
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
