//! ID formats other than the bigint itself.

pub mod digits;
pub mod radix;
pub mod scramble;
pub mod sequencer;
pub mod ulid;
pub mod uuids;
