//! Warns when a query reads a column in another layout than its default issues.

use super::defaults;
use super::nodes::{column_of, layout_in, list_nodes, node_as};
use crate::pg::catalog::{c_function, column_name};
use crate::pg::local::BackendLocal;
use crate::pg::report::warn;
use crate::pg::types::PlannerNode;
use pgrx::pg_sys::{
    self, FuncExpr, List, Node, NodeTag, Oid, OpExpr, PlannerInfo, RangeTblEntry, RelOptInfo,
    SupportRequestSimplify, Var,
};
use snowflake_id_core::Layout;
use std::cell::Cell;

/// The start of the statement, the table and the column of the last warning.
static WARNED: BackendLocal<Cell<(i64, Oid, i16)>> =
    BackendLocal::new(Cell::new((0, Oid::INVALID, 0)));

/// For the decoders, and for `snowflake_within`, the one function in SQL that has our support.
pub fn check_decoder(request: &PlannerNode) -> Option<()> {
    // SAFETY: only the planner can supply the request, which is live while it waits for us.
    unsafe {
        let request =
            node_as::<SupportRequestSimplify>(request.0, NodeTag::T_SupportRequestSimplify)?;
        // What is simplified later, such as a partition's CHECK, may number its tables otherwise.
        let root = request.root.as_ref().filter(|it| it.simple_rel_array.is_null())?;
        let call = request.fcall.as_ref()?;
        let key = column_of(list_nodes(call.args).next()?)?;
        // The other functions that come here begin with a time, a count or a shard.
        let name = c_function(call.funcid).map(|it| it.name);
        matches!(
            name.as_deref(),
            Some(b"snowflake_time" | b"snowflake_shard" | b"snowflake_decode") | None
        )
        .then_some(())?;
        check(root, key, list_nodes(call.args).skip(1).last()?)
    }
}

/// Finds the likes of `id < snowflake_min_id(now())`. A constant time has been folded away by now.
///
/// # Safety
/// `clauses` are preprocessed expressions of `root`.
pub(super) unsafe fn check_bounds(root: &PlannerInfo, table: &RelOptInfo, clauses: *mut List) {
    // SAFETY: as the caller promised.
    unsafe {
        let check_pair = |key, bound| {
            let call = node_as::<FuncExpr>(bound, NodeTag::T_FuncExpr)?;
            let key = column_of(key).filter(|it| it.varno as pg_sys::Index == table.relid)?;
            let name = c_function(call.funcid)?.name;
            matches!(&name[..], b"snowflake_min_id" | b"snowflake_max_id").then_some(())?;
            check(root, key, list_nodes(call.args).last()?)
        };
        for operation in
            list_nodes(clauses).filter_map(|it| node_as::<OpExpr>(it, NodeTag::T_OpExpr))
        {
            let mut sides = list_nodes(operation.args);
            if let (Some(left), Some(right)) = (sides.next(), sides.next()) {
                check_pair(left, right).or_else(|| check_pair(right, left));
            }
        }
    }
}

/// # Safety
/// `key` belongs to the query of `root`, and `layout` is an expression of type `snowflake_layout`.
unsafe fn check(root: &PlannerInfo, key: &Var, layout: *mut Node) -> Option<()> {
    // SAFETY: as the caller promised. The query holds a lock on its tables.
    unsafe {
        let asked: Layout = layout_in(layout)?;
        let entry =
            list_nodes(root.parse.as_ref()?.rtable).nth((key.varno as usize).checked_sub(1)?)?;
        let entry = node_as::<RangeTblEntry>(entry, NodeTag::T_RangeTblEntry)?;
        let place = (pg_sys::GetCurrentStatementStartTimestamp(), entry.relid, key.varattno);
        if entry.rtekind != pg_sys::RTEKind::RTE_RELATION || WARNED.get() == place {
            return None;
        }
        let issued = defaults::column_layout(entry.relid, key.varattno)?;
        if !issued.packs_like(&asked) {
            WARNED.set(place);
            let column = column_name(entry.relid, key.varattno);
            warn(
                format!("{column} is read in layout {asked}, but its default has layout {issued}"),
                format!("Its times will be wrong. Pass '{issued}' as the last argument."),
            );
        }
        Some(())
    }
}
