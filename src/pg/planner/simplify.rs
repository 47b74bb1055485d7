//! What happens when the planner simplifies a call of ours.
//!
//! This is the first moment at which the library sees a session's first statement, as that is what loads it. A call with
//! constant arguments is worked out without asking us, but only once its arguments have been simplified. So the function
//! that stands for a layout that was left out brings every such call here in time, while the query still has it.

use super::calls::{self, Kind};
use super::nodes::{layout_constant, list_nodes, node_as};
use super::origins::{Scope, is_inlining};
use super::wrong_layout::{self, Check};
use crate::pg::catalog;
use crate::pg::catalog_rows::DEFAULTS;
use crate::pg::local::BackendLocal;
use crate::pg::names::{LAYOUT_OF, LAYOUT_SINCE, OMITTED_ISSUING_LAYOUT, OMITTED_LAYOUT};
use crate::pg::report::raise;
use crate::pg::types::PlannerNode;
use pgrx::pg_sys::{
    self, Const, FuncExpr, Node, NodeTag, Oid, PlannerInfo, SupportRequestSimplify,
};
use snowflake_id_core::Error;
use snowflake_id_core::layout::TWITTER;
use std::cell::Cell;
use std::ptr::null_mut;

/// The query that was checked last, which is only ever compared, and whether that met a 'twitter' column.
static CHECKED: BackendLocal<Cell<(*mut PlannerInfo, bool)>> =
    BackendLocal::new(Cell::new((null_mut(), false)));

pub fn support(request: &PlannerNode) -> Option<PlannerNode> {
    // SAFETY: only the planner can supply the request, which is live while it waits for us.
    unsafe {
        let request =
            node_as::<SupportRequestSimplify>(request.0, NodeTag::T_SupportRequestSimplify)?;
        let call = request.fcall.as_ref()?;
        let function = catalog::function(call.funcid)?;
        let is_omitted = function.name.is_any_of(&[OMITTED_LAYOUT, OMITTED_ISSUING_LAYOUT]);
        if request.root.is_null() && is_inlining() {
            return is_omitted
                .then(|| PlannerNode(pg_sys::copyObjectImpl(request.fcall.cast()).cast()));
        }
        let root = request.root.as_mut().filter(|it| !it.parse.is_null());
        if is_omitted {
            // Outside a query, a call that issues may be the default of a column that is being added.
            let needs_no_search = root
                .map_or(function.name.is_any_of(&[OMITTED_ISSUING_LAYOUT]), |it| check_once(it));
            if !needs_no_search {
                wrong_layout::check_database();
            }
            return Some(PlannerNode(layout_constant(call.funcresulttype, TWITTER)));
        }
        if function.name.is_any_of(&[LAYOUT_OF]) {
            return worked_out(call, root?).map(PlannerNode);
        }
        match calls::kind_of(&function)? {
            Kind::Issues => refuse_moving_epoch(calls::layout_argument(call, &function)?)?,
            _ => _ = check_once(root?),
        }
        None
    }
}

/// A stored call whose epoch follows the clock would issue the same IDs again and again.
///
/// # Safety
/// `layout` is a simplified expression.
unsafe fn refuse_moving_epoch(layout: *mut Node) -> Option<()> {
    // SAFETY: as the caller promised. Only what was read from a catalog has no place in the statement's text.
    unsafe {
        let call = node_as::<FuncExpr>(layout, NodeTag::T_FuncExpr).filter(|it| it.location < 0)?;
        catalog::c_function(call.funcid)?.name.is_any_of(&[LAYOUT_SINCE]).then_some(())?;
        pg_sys::contain_mutable_functions(calls::argument(call, 0)?)
            .then(|| raise(Error::MovingEpoch))
    }
}

/// Checks the statement that `root` is a part of, and returns whether that met a 'twitter' column.
///
/// # Safety
/// The planner is at work on `root`.
unsafe fn check_once(root: *mut PlannerInfo) -> bool {
    // SAFETY: as the caller promised.
    unsafe {
        let roots: Vec<_> = std::iter::successors(Some(root), |&it| {
            Some((*it).parent_root).filter(|it| !it.is_null())
        })
        .collect();
        // The plan now depends on column defaults. That note also tells this run from an earlier one at the same address.
        let dependencies = &mut (*(*root).glob).relationOids;
        let (last, met_twitter_column) = CHECKED.get();
        if !pg_sys::list_member_oid(*dependencies, DEFAULTS) {
            *dependencies = pg_sys::lappend_oid(*dependencies, DEFAULTS);
        } else if roots.last() == Some(&last) {
            return met_twitter_column;
        }
        let mut check = Check::default();
        check_levels(&mut check, &roots, None);
        CHECKED.set((roots[roots.len() - 1], check.met_twitter_column));
        check.met_twitter_column
    }
}

/// A subquery may have been given more since the planner copied it, so each level is read.
///
/// # Safety
/// Each of `roots` lies within the next, and the last within `outer`.
unsafe fn check_levels(check: &mut Check, roots: &[*mut PlannerInfo], outer: Option<&Scope>) {
    let Some((&root, inner)) = roots.split_last() else { return };
    // SAFETY: as the caller promised. The branches of a UNION ALL that were merged into a query have their columns in that list.
    unsafe {
        let scope = Scope { query: &*(*root).parse, outer, compared: None };
        check.query(scope.query, outer);
        check.node((*root).append_rel_list.cast(), &scope);
        check_levels(check, inner, Some(&scope));
    }
}

/// The value of `snowflake_layout_of()` with constants. The plan then depends on that table, and on the role.
///
/// # Safety
/// The planner is simplifying `call` for `root`.
unsafe fn worked_out(call: &FuncExpr, root: &mut PlannerInfo) -> Option<*mut Node> {
    // SAFETY: as the caller promised. The first argument is a regclass.
    unsafe {
        let constants: Option<Vec<&Const>> =
            list_nodes(call.args).map(|it| node_as(it, NodeTag::T_Const)).collect();
        let table = Oid::from(constants?.first()?.constvalue.value() as u32);
        (*root.glob).relationOids = pg_sys::lappend_oid((*root.glob).relationOids, table);
        (*root.glob).dependsOnRole = true;
        let copy = pg_sys::copyObjectImpl(std::ptr::from_ref(call).cast());
        Some(pg_sys::evaluate_expr(copy.cast(), call.funcresulttype, -1, Oid::INVALID).cast())
    }
}
