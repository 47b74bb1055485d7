//! A layout as 16 bytes, on disk and on the wire. docs/design.md has the format: never change it.

use super::{Layout, Tick};
use crate::{Error, Result};

/// Bytes that a valid layout gave. They are cheaper to compare than to read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StoredLayout(pub [u8; 16]);

impl From<Layout> for StoredLayout {
    fn from(layout: Layout) -> Self {
        let mut bytes = [0; 16];
        bytes[..8].copy_from_slice(&layout.epoch_ms.to_be_bytes());
        bytes[8..14].copy_from_slice(&[
            layout.time_bits,
            layout.shard_bits,
            layout.sequence_bits,
            layout.datacenter_bits,
            layout.tick as u8,
            layout.sequence_first.into(),
        ]);
        Self(bytes)
    }
}

impl From<StoredLayout> for Layout {
    #[inline]
    fn from(StoredLayout(bytes): StoredLayout) -> Self {
        let [epoch @ .., time_bits, shard_bits, sequence_bits, datacenter_bits, tick, first, _, _] =
            bytes;
        Self {
            epoch_ms: i64::from_be_bytes(epoch),
            time_bits,
            shard_bits,
            sequence_bits,
            datacenter_bits,
            tick: Tick::ALL[usize::from(tick % 4)],
            sequence_first: first != 0,
        }
    }
}

impl Layout {
    pub fn to_bytes(self) -> [u8; 16] {
        StoredLayout::from(self).0
    }

    /// Checks bytes from a client.
    pub fn from_wire(bytes: &[u8]) -> Result<Self> {
        let bytes = bytes.try_into().map_err(|_| Error::LayoutBytes)?;
        let checked = Layout::new(Layout::from(StoredLayout(bytes)).spec()).ok();
        checked.filter(|layout| layout.to_bytes() == bytes).ok_or(Error::LayoutBytes)
    }
}
