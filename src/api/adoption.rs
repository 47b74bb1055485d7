//! What the SQL for existing tables needs from the library.

use crate::pg::planner::defaults;
use crate::pg::types::{AnyValue, NodeTree, SqlLayout, WholeCall};
use crate::pg::{OrRaise, latest};
use pgrx::iter::SetOfIterator;
use pgrx::pg_extern;

#[pg_extern(sql = false)]
fn snowflake_tree_layouts(default: NodeTree) -> SetOfIterator<'static, Option<SqlLayout>> {
    SetOfIterator::new(defaults::issued_layouts(default).into_iter().map(|it| it.map(Into::into)))
}

#[pg_extern(sql = false)]
fn snowflake_latest(call: WholeCall) -> Option<AnyValue> {
    latest::forward(call).or_raise()
}
