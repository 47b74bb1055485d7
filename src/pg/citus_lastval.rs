//! Notices when Citus has had its workers issue the IDs of a statement, so that `snowflake_lastval()` can fail.
//! These hooks are installed only beside Citus.

use super::local::BackendLocal;
use super::planner::calls::{self, Kind};
use super::planner::nodes::{each_child, node_as};
use super::{catalog, citus, shmem};
use pgrx::pg_guard;
use pgrx::pg_sys::{
    self, FuncExpr, Node, NodeTag, Oid, PlannedStmt, Query, QueryDesc, ffi::pg_guard_ffi_boundary,
};
use std::cell::Cell;
use std::ffi::{c_char, c_int};

/// A plan that issues IDs is marked by a dependency on pg_sequence, which lasts as long as the plan does.
const ISSUES: Oid = Oid::from_u32(2224);

static NEXT_PLANNER: BackendLocal<Cell<pg_sys::planner_hook_type>> =
    BackendLocal::new(Cell::new(None));
static NEXT_START: BackendLocal<Cell<pg_sys::ExecutorStart_hook_type>> =
    BackendLocal::new(Cell::new(None));
static NEXT_END: BackendLocal<Cell<pg_sys::ExecutorEnd_hook_type>> =
    BackendLocal::new(Cell::new(None));
/// This backend's last ID when such a plan began to run.
static BEFORE: BackendLocal<Cell<Option<i64>>> = BackendLocal::new(Cell::new(None));
static OVERTAKEN: BackendLocal<Cell<Option<i64>>> = BackendLocal::new(Cell::new(None));

/// Whether another node has issued IDs for this session since this one.
pub fn is_overtaken(id: i64) -> bool {
    OVERTAKEN.get() == Some(id)
}

pub(super) fn install() {
    if citus::is_loaded() {
        // SAFETY: only this process's one thread uses these variables.
        unsafe {
            NEXT_PLANNER.set((&raw mut pg_sys::planner_hook).replace(Some(on_plan)));
            NEXT_START.set((&raw mut pg_sys::ExecutorStart_hook).replace(Some(on_start)));
            NEXT_END.set((&raw mut pg_sys::ExecutorEnd_hook).replace(Some(on_end)));
        }
    }
}

fn last_id() -> Option<i64> {
    shmem::attached_segment()?.own_slot.last_id()
}

/// # Safety
/// `node` is a query or a part of one.
unsafe fn issues(node: *mut Node) -> bool {
    // SAFETY: as the caller promised.
    unsafe {
        pg_sys::check_stack_depth();
        let function = node_as::<FuncExpr>(node, NodeTag::T_FuncExpr)
            .and_then(|it| catalog::function(it.funcid));
        let mut found = function.is_some_and(|it| calls::kind_of(&it) == Some(Kind::Issues));
        each_child(node, &mut |it| found = found || issues(it));
        found
    }
}

// #[pg_guard] cannot handle an argument that only some versions have.
unsafe extern "C-unwind" fn on_plan(
    query: *mut Query,
    source: *const c_char,
    options: c_int,
    parameters: pg_sys::ParamListInfo,
    #[cfg(feature = "pg19")] explain: *mut pg_sys::ExplainState,
) -> *mut PlannedStmt {
    // SAFETY: the planner passes live structs.
    let plan = || unsafe {
        let is_marked = issues(query.cast());
        let plan = match NEXT_PLANNER.get() {
            Some(next) => pg_guard_ffi_boundary(|| {
                next(
                    query,
                    source,
                    options,
                    parameters,
                    #[cfg(feature = "pg19")]
                    explain,
                )
            }),
            None => pg_sys::standard_planner(
                query,
                source,
                options,
                parameters,
                #[cfg(feature = "pg19")]
                explain,
            ),
        };
        let below = |it: &*mut pg_sys::Plan| Some((**it).lefttree).filter(|it| !it.is_null());
        let mut nodes = std::iter::successors(Some((*plan).planTree), below);
        if is_marked && nodes.any(|it| pgrx::is_a(it.cast(), NodeTag::T_CustomScan)) {
            (*plan).relationOids = pg_sys::lappend_oid((*plan).relationOids, ISSUES);
        }
        plan
    };
    // SAFETY: PostgreSQL calls this, so it is the outermost Rust frame.
    unsafe { pg_sys::panic::pgrx_extern_c_guard(plan) }
}

/// # Safety
/// `query` is live.
unsafe fn is_marked(query: *mut QueryDesc) -> bool {
    // SAFETY: as the caller promised.
    unsafe { pg_sys::list_member_oid((*(*query).plannedstmt).relationOids, ISSUES) }
}

#[pg_guard]
unsafe extern "C-unwind" fn on_start(query: *mut QueryDesc, flags: c_int) {
    // SAFETY: the executor passes live structs.
    unsafe {
        if is_marked(query) {
            BEFORE.set(last_id());
        }
        match NEXT_START.get() {
            Some(next) => pg_guard_ffi_boundary(|| next(query, flags)),
            None => pg_sys::standard_ExecutorStart(query, flags),
        }
    }
}

#[pg_guard]
unsafe extern "C-unwind" fn on_end(query: *mut QueryDesc) {
    // SAFETY: the executor passes live structs.
    unsafe {
        if is_marked(query) && (*(*query).estate).es_processed > 0 && last_id() == BEFORE.get() {
            OVERTAKEN.set(last_id());
        }
        match NEXT_END.get() {
            Some(next) => pg_guard_ffi_boundary(|| next(query)),
            None => pg_sys::standard_ExecutorEnd(query),
        }
    }
}
