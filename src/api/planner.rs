//! Support functions, which the planner calls, and the guard that it puts into a DELETE.

use crate::pg::planner::{copy_batching, retention, row_estimate, simplify};
use crate::pg::types::{PlannerNode, SqlLayout};
use pgrx::pg_extern;
use pgrx::pg_sys::Oid;

/// It answers every request, despite its name: a session with an older library would fail on a new symbol.
#[pg_extern(sql = false)]
fn snowflake_copy_support(request: PlannerNode) -> PlannerNode {
    simplify::support(&request)
        .or_else(|| row_estimate::support(&request))
        .unwrap_or_else(|| copy_batching::support(request))
}

#[pg_extern(sql = false)]
fn snowflake_require_old(key: i64, bound: i64, layout: SqlLayout, table: Oid, column: i16) -> bool {
    retention::require_old(key, bound, layout.get(), (table, column));
    true
}
