//! Shard leases: the fence's idea, kept in a store that many servers share.
//!
//! A holder issues only below the ceiling that the store acknowledged, and the next holder only
//! from that ceiling on. Clocks, pauses and partitions can cost availability, never uniqueness.

mod board;
mod choice;
mod endpoints;
mod keeper;
mod problem;
mod record;

pub use board::{Board, Grant, MAX_QUOTE_CHARS};
pub use endpoints::parse_endpoints;
pub use keeper::{Keeper, stop_requiring_leases};
pub use problem::Problem;
pub use record::Record;

use std::collections::BTreeMap;

/// A linearizable map from shards to records.
pub trait Store {
    fn list(&mut self) -> Result<BTreeMap<u32, Vec<u8>>, Problem>;
    /// Writes `new` if the whole value is `expected`. After an error it may yet have done so.
    fn swap(&mut self, shard: u32, expected: Option<&[u8]>, new: &[u8]) -> Result<Swap, Problem>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Swap {
    Done,
    Found(Option<Vec<u8>>),
}
