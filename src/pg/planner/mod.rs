//! What reads or rewrites PostgreSQL's expression trees.

pub(super) mod calls;
pub(super) mod column_layouts;
pub mod copy_batching;
pub mod defaults;
pub(super) mod hooks;
pub(super) mod nodes;
mod origins;
pub mod retention;
pub mod row_estimate;
pub mod simplify;
mod time_range;
mod wrong_layout;
