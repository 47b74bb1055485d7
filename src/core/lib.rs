//! The rules of snowflake_id, free of PostgreSQL so that they can be tested and model-checked.
//!
//! Every time here is in milliseconds: since 1970 unless its name says "monotonic".

#![forbid(unsafe_code)]

pub mod citus;
pub mod copies;
pub mod error;
pub mod format;
pub mod generator;
pub mod health;
pub mod layout;
pub mod lease;
pub mod settings;
pub mod shard_map;
pub mod shard_set;
mod sync;
pub mod text;
pub mod time;
pub mod time_range;

pub use error::{Error, Result};
pub use layout::Layout;
