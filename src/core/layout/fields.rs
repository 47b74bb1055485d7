//! Packing fields into an ID, and reading them back.

use super::{Layout, ones};
use crate::time::Utc;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fields {
    pub time_ms: i64,
    pub shard: i64,
    pub sequence: i64,
}

impl Layout {
    /// Packs fields that are known to fit; `ticks` counts from the epoch.
    #[inline]
    pub(crate) fn pack(&self, ticks: i64, shard: i64, sequence: i64) -> i64 {
        let low = match self.sequence_first {
            true => sequence << self.shard_bits | shard,
            false => shard << self.sequence_bits | sequence,
        };
        ticks << self.time_shift() | low
    }

    pub fn make(&self, fields: Fields) -> Result<i64> {
        if !(self.epoch_ms..self.end_ms()).contains(&fields.time_ms) {
            return Err(Error::TimeRange {
                at: Utc(fields.time_ms),
                what: format!("layout {self}"),
                from: Utc(self.epoch_ms),
                until: Utc(self.end_ms()),
            });
        }
        let shard = self.fitting("shard_id", fields.shard, self.max_shard())?;
        let sequence = self.fitting("sequence", fields.sequence, self.max_sequence())?;
        Ok(self.pack(self.tick.holding(fields.time_ms - self.epoch_ms), shard, sequence))
    }

    #[inline]
    pub fn decode(&self, id: i64) -> Result<Fields> {
        if !(0..=self.max_id()).contains(&id) {
            return Err(self.misfit(id));
        }
        let since_epoch = (id >> self.time_shift()).saturating_mul(self.tick.ms());
        let sequence_shift = if self.sequence_first { self.shard_bits } else { 0 };
        Ok(Fields {
            time_ms: since_epoch.saturating_add(self.epoch_ms),
            shard: self.shard_bits_of(id),
            sequence: id >> sequence_shift & self.max_sequence(),
        })
    }

    /// The bits where the shard would be, of any number at all.
    #[inline]
    pub fn shard_bits_of(&self, id: i64) -> i64 {
        id >> if self.sequence_first { 0 } else { self.sequence_bits } & self.max_shard()
    }

    /// The first ID of the tick that holds `time_ms`, clamped to the layout's first and last tick.
    pub fn first_id_at(&self, time_ms: i64) -> i64 {
        let ticks = match time_ms {
            i64::MAX => i64::MAX,
            _ => self.tick.holding(time_ms.saturating_sub(self.epoch_ms)),
        };
        self.pack(ticks.clamp(0, ones(self.time_bits)), 0, 0)
    }

    pub fn last_id_at(&self, time_ms: i64) -> i64 {
        self.first_id_at(time_ms) | ones(self.time_shift())
    }

    /// Whether the two read the same time, shard and sequence out of an ID.
    pub fn packs_like(&self, other: &Layout) -> bool {
        *self
            == Layout { datacenter_bits: self.datacenter_bits, time_bits: self.time_bits, ..*other }
    }

    /// A shard's datacenter and worker, if the layout splits it.
    pub fn split_shard(&self, shard: i64) -> Option<(i64, i64)> {
        let worker_bits = self.worker_bits()?;
        Some((shard >> worker_bits, shard & ones(worker_bits)))
    }

    pub fn join_shard(&self, datacenter: i64, worker: i64) -> Result<i64> {
        let worker_bits = self.worker_bits().ok_or_else(|| Error::NoSplit(self.to_string()))?;
        let datacenter = self.fitting("datacenter_id", datacenter, ones(self.datacenter_bits))?;
        Ok(datacenter << worker_bits | self.fitting("worker_id", worker, ones(worker_bits))?)
    }

    pub(crate) fn fitting(&self, field: &'static str, value: i64, max: i64) -> Result<i64> {
        match (0..=max).contains(&value) {
            true => Ok(value),
            false => Err(Error::FieldRange { field, value, max, layout: self.to_string() }),
        }
    }

    #[cold]
    fn misfit(self, id: i64) -> Error {
        if id < 0 {
            Error::NegativeId(id)
        } else {
            Error::IdTooWide { id, max: self.max_id(), layout: self.to_string() }
        }
    }

    fn worker_bits(&self) -> Option<u8> {
        (self.datacenter_bits > 0).then(|| self.shard_bits - self.datacenter_bits)
    }

    #[inline]
    pub(super) fn time_shift(&self) -> u8 {
        self.shard_bits + self.sequence_bits
    }
}
