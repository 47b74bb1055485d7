//! Tells the planner that `snowflake_nextvals(n)` returns n rows.

use super::nodes::{list_nodes, node_as};
use crate::pg::types::PlannerNode;
use pgrx::pg_sys::{self, Const, FuncExpr, NodeTag, SupportRequestRows};

/// None if the request is of another kind, or the count is not known yet.
pub fn support(request: &PlannerNode) -> Option<PlannerNode> {
    // SAFETY: only the planner can supply the request, which is live while it waits for us.
    unsafe {
        let rows = node_as::<SupportRequestRows>(request.0, NodeTag::T_SupportRequestRows)?;
        let call = node_as::<FuncExpr>(rows.node, NodeTag::T_FuncExpr)?;
        let mut count = list_nodes(call.args).next()?;
        if !rows.root.is_null() {
            count = pg_sys::estimate_expression_value(rows.root, count);
        }
        let count = node_as::<Const>(count, NodeTag::T_Const)?;
        let count = if count.constisnull { 0 } else { count.constvalue.value() as i32 };
        (*request.0.cast::<SupportRequestRows>()).rows = count.max(0).into();
        Some(PlannerNode(request.0))
    }
}
