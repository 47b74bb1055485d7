//! Guards `DELETE ... WHERE id < snowflake_min_id(cutoff)`.
//!
//! Keys from before an adoption lie below every bound, however new their rows are. They are older than the table's first ID,
//! though. So a DELETE may take them once the table has an ID below its bound, and fails until then.
//!
//! wrong_layout.rs marks the comparison while the bound can still be told from any other number. Once the planner has
//! simplified it, a call of `_snowflake_require_old` is added, for just the rows that would go.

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
use pgrx::PgBox;
use pgrx::pg_sys::{
    self, CmdType, CommonTableExpr, List, Node, NodeTag, Oid, OpExpr, PlannerInfo, Query,
    RelOptInfo, TimestampTz,
};
use snowflake_id_core::layout::TWITTER;
use snowflake_id_core::time_range::Comparison;
use snowflake_id_core::{Error, Layout};
use std::cell::{Cell, RefCell};
use std::ptr::null_mut;

/// It stands in `location`, where any negative number means "unknown": that is copied with the node, and ignored when nodes
/// are compared.
const HAS_BOUND: i32 = -0x5f1e;

/// The start of a statement, a column, and an ID that it was found to hold then.
static FIRST_ID: BackendLocal<Cell<Option<(TimestampTz, Column, i64)>>> =
    BackendLocal::new(Cell::new(None));

/// Where the marked comparisons stood in the statement's text. A session's first statement is marked while it is being
/// planned, and the planner may hold a copy of one that we cannot reach.
static MARKED_AT: BackendLocal<RefCell<Vec<i32>>> = BackendLocal::new(RefCell::new(Vec::new()));

pub(super) fn begin_statement() {
    MARKED_AT.borrow_mut().clear();
}

/// # Safety
/// `comparison` is a live node.
pub(super) unsafe fn mark(comparison: *mut OpExpr) {
    // SAFETY: as the caller promised.
    let place = unsafe { std::mem::replace(&mut (*comparison).location, HAS_BOUND) };
    MARKED_AT.borrow_mut().extend(Some(place).filter(|&it| it >= 0));
}

/// Whether it is a DELETE, or has one in its WITH.
///
/// # Safety
/// `query` is live.
pub(super) unsafe fn deletes(query: &Query) -> bool {
    // SAFETY: as the caller promised.
    unsafe {
        query.commandType == CmdType::CMD_DELETE
            || list_nodes(query.cteList)
                .filter_map(|it| {
                    node_as::<Query>((*it.cast::<CommonTableExpr>()).ctequery, NodeTag::T_Query)
                })
                .any(|it| it.commandType == CmdType::CMD_DELETE)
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
    let mut marked = Vec::new();
    // SAFETY: as the caller promised. Every node is new.
    unsafe {
        find_marked(clauses.cast(), &mut marked);
        for call in marked.into_iter().filter_map(|it| guard_for(it, relation, table)) {
            if (*root.parse).commandType == CmdType::CMD_DELETE {
                // A target is worked out only for the rows that have passed every join.
                let number = list_nodes(root.processed_tlist).count() as i16 + 1;
                let target = pg_sys::makeTargetEntry(call.cast(), number, null_mut(), true);
                root.processed_tlist = pg_sys::lappend(root.processed_tlist, target.cast());
            } else {
                // The planner takes this test to remove next to no rows, and its cost puts it last.
                let mut test = PgBox::<pg_sys::NullTest>::alloc_node(NodeTag::T_NullTest);
                (test.arg, test.nulltesttype, test.location) =
                    (or_true(call).cast(), pg_sys::NullTestType::IS_NOT_NULL, -1);
                *clauses = pg_sys::lappend(*clauses, test.into_pg().cast());
            }
        }
    }
}

/// # Safety
/// `test` is an expression of type boolean.
unsafe fn or_true(test: *mut Node) -> *mut Node {
    // SAFETY: the node is new, and has the fields that the parser would give it.
    unsafe {
        let mut either = PgBox::<pg_sys::CoalesceExpr>::alloc_node(NodeTag::T_CoalesceExpr);
        either.args = pg_sys::lappend(
            pg_sys::lappend(null_mut(), test.cast()),
            pg_sys::makeBoolConst(true, false).cast(),
        );
        (either.coalescetype, either.location) = (pg_sys::BOOLOID, -1);
        either.into_pg().cast()
    }
}

/// # Safety
/// `node` is a preprocessed expression, or a list of them.
unsafe fn find_marked<'a>(node: *mut Node, marked: &mut Vec<&'a OpExpr>) {
    // SAFETY: as the caller promised.
    unsafe {
        match node_as::<OpExpr>(node, NodeTag::T_OpExpr) {
            Some(comparison) => marked.extend(Some(comparison).filter(|it| {
                it.location == HAS_BOUND || MARKED_AT.borrow().contains(&it.location)
            })),
            None if pgrx::is_a(node, NodeTag::T_List) || pgrx::is_a(node, NodeTag::T_BoolExpr) => {
                each_child(node, &mut |it| find_marked(it, marked));
            }
            None => {}
        }
    }
}

/// None unless the comparison keeps the low keys of this table.
///
/// # Safety
/// `comparison` is preprocessed.
unsafe fn guard_for(comparison: &OpExpr, relation: Oid, table: &RelOptInfo) -> Option<*mut Node> {
    use pg_sys::{INT2OID, INT8OID, OIDOID};
    // SAFETY: the call has the arguments of its declaration.
    unsafe {
        let (left, right) = (nth(comparison.args, 1)?, nth(comparison.args, 2)?);
        let strategy =
            pg_sys::get_op_opfamily_strategy(comparison.opno, pg_sys::INTEGER_BTREE_FAM_OID.into());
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
        let layout = column_layouts::of_column((relation, number))
            .first()
            .copied()
            .flatten()
            .unwrap_or(TWITTER);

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

/// Fails for a key below the bound that holds no time, unless its row is known to be older than the bound.
pub fn require_old(key: i64, bound: i64, layout: Layout, column: Column) {
    if key >= layout.first_timed_id()
        || key > bound
        || bound >= layout.first_id_at(Timestamp::of_transaction().unix_ms())
    {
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
