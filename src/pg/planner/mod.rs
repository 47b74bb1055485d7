//! What reads or rewrites PostgreSQL's expression trees.

pub mod copy_batching;
pub mod defaults;
mod nodes;
pub mod row_estimate;
