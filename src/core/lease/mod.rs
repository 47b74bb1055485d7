//! Shard leases: the fence's idea, kept in a store that many servers share.
//!
//! A holder issues only below the ceiling that the store acknowledged, and the next holder only
//! from that ceiling on. Clocks, pauses and partitions can cost availability, never uniqueness.

mod choice;
mod endpoints;
pub mod grant;
mod keeper;
mod lowering;
pub mod problem;
mod record;
mod registry;

pub use endpoints::{parse_endpoints, parse_hosts, parse_node_path};
pub use keeper::{Keeper, stop_requiring_leases};
pub use lowering::{Lowering, is_far_ahead};
pub use record::Record;
pub use registry::Registry;

use problem::Problem;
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
