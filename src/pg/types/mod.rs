//! The types that cross `#[pg_extern]`.
//!
//! pgrx's own text and time types panic on some server encodings and some timestamps, and its
//! uuid pays for an error guard on each allocation. These do neither.

mod abi;
mod keys;
mod row;
mod soft_errors;
mod text;
mod timestamp;
mod whole_call;

pub use keys::{MacAddr, SqlLayout, SqlUlid, SqlUuid};
pub use row::Row;
pub use soft_errors::SoftErrors;
pub use text::{Bytes, CInput, COutput, DigitsOutput, Text, TextOutput, Wire};
pub use timestamp::{LocalDate, LocalTime, Timestamp};
pub use whole_call::WholeCall;

use abi::argument;
use pgrx::pg_sys::{Datum, Node};

/// A `pg_node_tree`, which only the catalogs can supply.
pub struct NodeTree(pub(super) Datum);
argument!(NodeTree, |datum| NodeTree(datum));
pgrx::impl_sql_translatable!(NodeTree, arg_only = "pg_node_tree");

/// What the planner passes to a support function, or gets back from it; null for no answer.
pub struct PlannerNode(pub(super) *mut Node);
argument!(PlannerNode, |datum| PlannerNode(datum.cast_mut_ptr()));
abi::result!(PlannerNode, "internal", |node| Datum::from(node.0));

/// A value of whatever type the function is declared to return.
pub struct AnyValue(pub(super) Datum);
abi::result!(AnyValue, "anyelement", |value| value.0);
