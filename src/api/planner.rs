//! Support functions, which the planner calls.

use crate::pg::planner::copy_batching;
use crate::pg::types::PlannerNode;
use pgrx::pg_extern;

#[pg_extern(sql = false)]
fn snowflake_copy_support(request: PlannerNode) -> PlannerNode {
    copy_batching::support(request)
}
