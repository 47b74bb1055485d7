//! A shard's record in the store. docs/design.md has the format: old records must keep opening.

use crate::layout::END_OF_TIME_MS;
use serde::{Deserialize, Serialize};

pub(super) const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    pub format: u32,
    /// The token of the holder's run, or None once released.
    pub holder: Option<String>,
    pub host: String,
    /// The ceiling that the holder found, in case it never hears that its claim went through.
    pub floor_ms: i64,
    pub ceiling_ms: i64,
    pub ttl_ms: i64,
    /// Makes each write differ, also while steady time stands still.
    pub beat: u64,
}

impl Record {
    /// None for garbage.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice::<Self>(bytes).ok().filter(|record| {
            record.format == FORMAT
                && (0..=record.ceiling_ms).contains(&record.floor_ms)
                && record.ceiling_ms <= END_OF_TIME_MS
                && record.ttl_ms > 0
        })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        // Strings and integers always serialize.
        serde_json::to_vec(self).unwrap_or_default()
    }
}
