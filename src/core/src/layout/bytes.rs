//! A layout as 16 bytes, on disk and on the wire. docs/reference.md has the format: never change it.

use super::{Layout, Tick};
use crate::{Error, Result};

impl Layout {
    pub fn to_bytes(&self) -> [u8; 16] {
        let mut bytes = [0; 16];
        bytes[..8].copy_from_slice(&self.epoch_ms.to_be_bytes());
        bytes[8..14].copy_from_slice(&[
            self.time_bits,
            self.shard_bits,
            self.sequence_bits,
            self.datacenter_bits,
            self.tick as u8,
            self.sequence_first.into(),
        ]);
        bytes
    }

    /// Reads bytes that `to_bytes` wrote. It checks nothing, as it runs once for every ID.
    #[inline]
    pub fn from_stored(bytes: &[u8; 16]) -> Self {
        let [epoch @ .., time_bits, shard_bits, sequence_bits, datacenter_bits, tick, first, _, _] =
            *bytes;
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

    /// Reads bytes from a client.
    pub fn from_wire(bytes: &[u8]) -> Result<Self> {
        let bytes = bytes.try_into().map_err(|_| Error::LayoutBytes)?;
        let checked = Layout::new(Self::from_stored(bytes).spec()).ok();
        checked.filter(|layout| layout.to_bytes() == *bytes).ok_or(Error::LayoutBytes)
    }
}
