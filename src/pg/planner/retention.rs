//! Guards `DELETE ... WHERE id < snowflake_min_id(cutoff)`.
//!
//! Keys from before an adoption lie below every bound, however new their rows are. They are older than the table's first ID,
//! though. So a DELETE may take them once the table has an ID below its bound, and fails until then.
//!
//! A bound may come as a constant or through a variable, so it is known by its value: the first or last ID of a tick. Each
//! such comparison with a snowflake column gets a call of `_snowflake_require_old`, for just the rows that would go.

use super::calls::{self, Kind};
use super::column_layouts;
use super::nodes::{
    call_of, column_of, constant, each_child, layout_constant, list_nodes, node_as, nth,
};
use crate::pg::catalog::{self, Column};
use crate::pg::local::BackendLocal;
use crate::pg::names::{OMITTED_LAYOUT, REQUIRE_OLD};
use crate::pg::report::raise;
use crate::pg::stored_keys;
use crate::pg::types::Timestamp;
use pgrx::pg_sys::{
    self, CmdType, CommonTableExpr, Const, FuncExpr, List, MergeAction, Node, NodeTag, Oid, OpExpr,
    PlannerInfo, Query, RelOptInfo, TimestampTz,
};
use snowflake_id_core::time_range::Comparison;
use snowflake_id_core::{Error, Layout};
use std::cell::Cell;
use std::ptr::null_mut;

/// The start of a statement, a column, and an ID that it was found to hold then.
static FIRST_ID: BackendLocal<Cell<Option<(TimestampTz, Column, i64)>>> =
    BackendLocal::new(Cell::new(None));

/// # Safety
/// `query` is live.
unsafe fn deleting_actions(query: &Query) -> impl Iterator<Item = &mut MergeAction> {
    // SAFETY: as the caller promised.
    unsafe {
        list_nodes(query.mergeActionList)
            .map(|it| &mut *it.cast::<MergeAction>())
            .filter(|it| it.commandType == CmdType::CMD_DELETE)
    }
}

/// # Safety
/// `query` is live.
unsafe fn deletes(query: &Query) -> bool {
    // SAFETY: as the caller promised.
    unsafe {
        let with = list_nodes(query.cteList).map(|it| (*it.cast::<CommonTableExpr>()).ctequery);
        query.commandType == CmdType::CMD_DELETE
            || deleting_actions(query).next().is_some()
            || with.filter_map(|it| node_as::<Query>(it, NodeTag::T_Query)).any(|it| deletes(it))
    }
}

/// Whether the query deletes, or lies within one that does.
///
/// # Safety
/// The planner is at work on `root`.
pub(super) unsafe fn applies(root: &PlannerInfo) -> bool {
    // SAFETY: as the caller promised.
    unsafe {
        std::iter::successors(Some(root), |it| it.parent_root.as_ref())
            .any(|it| deletes(&*it.parse))
    }
}

/// # Safety
/// The planner is building `table`, and has not yet handed out `clauses` or the query's targets.
pub(super) unsafe fn guard(
    root: &mut PlannerInfo,
    relation: Oid,
    table: &RelOptInfo,
    clauses: &mut *mut List,
) {
    // SAFETY: as the caller promised. Every node is new.
    unsafe {
        let query = &*root.parse;
        for call in guards_for(clauses.cast(), relation, table) {
            let mut actions = deleting_actions(query).peekable();
            if query.commandType == CmdType::CMD_DELETE {
                // A target is worked out only for the rows that have passed every join.
                let number = list_nodes(root.processed_tlist).count() as i16 + 1;
                let target = pg_sys::makeTargetEntry(call.cast(), number, null_mut(), true);
                root.processed_tlist = pg_sys::lappend(root.processed_tlist, target.cast());
            } else if actions.peek().is_some() && is_of_target(call, query, table) {
                actions.for_each(|it| {
                    it.qual = pg_sys::lappend(it.qual.cast(), unless_false(call).cast()).cast()
                });
            } else {
                *clauses = pg_sys::lappend(*clauses, unless_false(call).cast());
            }
        }
    }
}

/// The same for the conditions that a security barrier or a policy has put on the table.
///
/// # Safety
/// As above.
pub(super) unsafe fn guard_barriers(root: &mut PlannerInfo, relation: Oid, table: &RelOptInfo) {
    // SAFETY: as the caller promised. By now each condition is a list of ANDs.
    unsafe {
        let levels = (**root.simple_rte_array.add(table.relid as usize)).securityQuals;
        for level in 0..list_nodes(levels).count() {
            let clauses = (*levels).elements.add(level).cast::<*mut List>();
            guard(root, relation, table, &mut *clauses);
        }
    }
}

/// The same for the conditions of a MERGE's actions.
///
/// # Safety
/// The planner is building `table`.
pub(super) unsafe fn guard_actions(root: &PlannerInfo, relation: Oid, table: &RelOptInfo) {
    // SAFETY: as the caller promised. By now a condition is a list of ANDs.
    unsafe {
        for action in deleting_actions(&*root.parse) {
            for call in guards_for(action.qual, relation, table) {
                action.qual = pg_sys::lappend(action.qual.cast(), unless_false(call).cast()).cast();
            }
        }
    }
}

/// Whether an action can work the guard out: it has the target's row, but only those other columns that it names.
///
/// # Safety
/// `call` comes from `guard_for`.
unsafe fn is_of_target(call: *mut Node, query: &Query, table: &RelOptInfo) -> bool {
    // SAFETY: as the caller promised.
    let bound_is_fixed = unsafe {
        nth((*call.cast::<FuncExpr>()).args, 2).is_some_and(|it| !pg_sys::contain_var_clause(it))
    };
    bound_is_fixed && query.resultRelation as pg_sys::Index == table.relid
}

/// `call::integer IS DISTINCT FROM 0`, which the planner takes to remove next to no rows. It depends on the call's
/// result, or the planner could prove it true and drop it. The cost of the call puts it last.
///
/// # Safety
/// `call` is an expression of type boolean.
unsafe fn unless_false(call: *mut Node) -> *mut Node {
    use pg_sys::{BOOLOID, INT4OID};
    // SAFETY: the nodes are new, and have the fields that the parser would give them. Both kinds share one struct.
    unsafe {
        let number = call_of(pg_sys::F_INT4_BOOL.into(), INT4OID, &[call]);
        let (equal, none) = (pg_sys::Int4EqualOperator.into(), Oid::INVALID);
        let zero = constant(INT4OID, 0_i32);
        let test =
            pg_sys::make_opclause(equal, BOOLOID, false, number.cast(), zero.cast(), none, none);
        (*test).type_ = NodeTag::T_DistinctExpr;
        test.cast()
    }
}

/// # Safety
/// `node` is null, a preprocessed expression, or a list of them.
unsafe fn guards_for(node: *mut Node, relation: Oid, table: &RelOptInfo) -> Vec<*mut Node> {
    let mut guards = Vec::new();
    // SAFETY: as the caller promised.
    unsafe {
        if let Some(comparison) = node_as::<OpExpr>(node, NodeTag::T_OpExpr) {
            guards.extend(guard_for(comparison, relation, table));
        } else if pgrx::is_a(node, NodeTag::T_List) || pgrx::is_a(node, NodeTag::T_BoolExpr) {
            each_child(node, &mut |it| guards.extend(guards_for(it, relation, table)));
        }
    }
    guards
}

/// None unless the comparison keeps the low keys of a snowflake column of this table.
///
/// # Safety
/// `comparison` is preprocessed.
unsafe fn guard_for(comparison: &OpExpr, relation: Oid, table: &RelOptInfo) -> Option<*mut Node> {
    use pg_sys::{INT2OID, INT8OID, OIDOID};
    // SAFETY: the call has the arguments of its declaration.
    unsafe {
        let (left, right) = (nth(comparison.args, 1)?, nth(comparison.args, 2)?);
        let strategy =
            pg_sys::get_op_opfamily_strategy(comparison.opno, pg_sys::INTEGER_BTREE_FAM_OID);
        let (key, bound) = match Comparison::from_strategy(strategy)? {
            Comparison::Before | Comparison::UpTo => (left, right),
            Comparison::After | Comparison::From => (right, left),
            Comparison::At => return None,
        };
        let number = column_of(key)?
            .as_ref()
            .filter(|it| it.varno as pg_sys::Index == table.relid)?
            .varattno;
        [key, bound]
            .iter()
            .all(|&it| pg_sys::getBaseType(pg_sys::exprType(it)) == INT8OID)
            .then_some(())?;
        let layout = column_layouts::of_column((relation, number)).into_iter().flatten().next()?;
        may_be_bound(bound, layout).then_some(())?;

        let schema = catalog::extension_schema()?;
        let layout_type =
            pg_sys::get_func_rettype(catalog::find_function(schema, OMITTED_LAYOUT, &[])?);
        let function = catalog::find_c_function(
            schema,
            REQUIRE_OLD,
            &[INT8OID, INT8OID, layout_type, OIDOID, INT2OID],
        )?;
        let arguments = [
            key,
            bound,
            layout_constant(layout_type, layout),
            constant(OIDOID, relation),
            constant(INT2OID, number),
        ];
        Some(call_of(function, pg_sys::BOOLOID, &arguments))
    }
}

/// The guard works it out a second time, which must do no harm.
///
/// # Safety
/// `value` is a preprocessed expression of type bigint.
unsafe fn may_be_bound(value: *mut Node, layout: Layout) -> bool {
    // SAFETY: as the caller promised.
    unsafe {
        if let Some(constant) = node_as::<Const>(value, NodeTag::T_Const) {
            return layout.is_bound(constant.constvalue.value() as i64);
        }
        let function = node_as::<FuncExpr>(value, NodeTag::T_FuncExpr)
            .and_then(|it| catalog::function(it.funcid));
        function.is_some_and(|it| calls::kind_of(&it) == Some(Kind::Bounds))
            || !pg_sys::contain_volatile_functions(value)
    }
}

/// Fails for a key below the bound that holds no time, unless its row is known to be older than the bound.
pub fn require_old(key: i64, bound: i64, layout: Layout, column: Column) {
    let is_past = || bound < layout.first_id_at(Timestamp::of_transaction().unix_ms()) - 1;
    if key >= layout.first_timed_id() || !layout.is_bound(bound) || !is_past() {
        return;
    }
    // SAFETY: it only reads a variable of this process.
    let start = unsafe { pg_sys::GetCurrentStatementStartTimestamp() };
    if FIRST_ID.get().is_some_and(|(then, of, id)| (then, of) == (start, column) && id <= bound) {
        return;
    }
    match stored_keys::highest_in(column, layout.first_timed_id()..=bound) {
        Ok(Some(id)) => FIRST_ID.set(Some((start, column, id))),
        _ => raise(Error::TimelessKeys),
    }
}
