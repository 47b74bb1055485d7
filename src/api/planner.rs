//! Support functions, which the planner calls.

use crate::pg::planner::{copy_batching, row_estimate, wrong_layout};
use crate::pg::types::PlannerNode;
use pgrx::pg_extern;

/// It answers every request, despite its name: a session with an older library would fail on a new symbol.
#[pg_extern(sql = false)]
fn snowflake_copy_support(request: PlannerNode) -> PlannerNode {
    wrong_layout::mark_key(&request);
    row_estimate::support(&request).unwrap_or_else(|| copy_batching::support(request))
}
