//! Layouts: how time, shard and sequence are packed into a bigint.

mod bytes;
mod fields;
mod presets;
mod successor;
mod text;
mod timeless;

pub use bytes::StoredLayout;
pub use fields::Fields;
pub use presets::*;
pub use text::is_written_in_full;

use crate::time::YEAR_MS;
use crate::{Error, Result};
use serde::{Deserialize, Serialize};

pub const MAX_SEQUENCE_BITS: u32 = 21;
const MAX_SHARD_BITS: i32 = 31;
const MAX_BITS: i32 = 63;
/// The last millisecond of the year 9999.
const MAX_EPOCH_MS: i64 = 253_402_300_799_999;
/// A lane and the fence hold times below this one, in the year 2248.
pub const END_OF_TIME_MS: i64 = 1 << 43;
/// How long before its end a layout is warned about.
pub const END_WARNING_MS: i64 = 5 * YEAR_MS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tick {
    Ms1,
    Ms10,
    Ms100,
    Ms1000,
}

impl Tick {
    pub const ALL: [Tick; 4] = [Tick::Ms1, Tick::Ms10, Tick::Ms100, Tick::Ms1000];

    #[inline]
    pub const fn ms(self) -> i64 {
        match self {
            Tick::Ms1 => 1,
            Tick::Ms10 => 10,
            Tick::Ms100 => 100,
            Tick::Ms1000 => 1000,
        }
    }

    /// The Unix tick that holds `ms`. Constant divisors keep a division out of the hot path.
    #[inline]
    pub fn holding(self, ms: i64) -> i64 {
        match self {
            Tick::Ms1 => ms,
            Tick::Ms10 => ms.div_euclid(10),
            Tick::Ms100 => ms.div_euclid(100),
            Tick::Ms1000 => ms.div_euclid(1000),
        }
    }

    /// The start of the first tick that begins at or after `ms`.
    #[inline]
    pub fn starting_from(self, ms: i64) -> i64 {
        self.holding(ms.saturating_add(self.ms() - 1)) * self.ms()
    }
}

/// A layout as a user writes it, before any check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spec {
    pub epoch_ms: i64,
    #[serde(default = "number::<41>")]
    pub time_bits: i32,
    #[serde(default = "number::<10>")]
    pub shard_bits: i32,
    #[serde(default = "number::<12>")]
    pub sequence_bits: i32,
    #[serde(default = "number::<1>")]
    pub tick_ms: i32,
    #[serde(default)]
    pub datacenter_bits: i32,
    #[serde(default)]
    pub sequence_first: bool,
}

fn number<const N: i32>() -> i32 {
    N
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    epoch_ms: i64,
    time_bits: u8,
    shard_bits: u8,
    sequence_bits: u8,
    datacenter_bits: u8,
    tick: Tick,
    sequence_first: bool,
}

impl Layout {
    pub fn new(spec: Spec) -> Result<Self> {
        let Spec { epoch_ms, time_bits, shard_bits, sequence_bits, tick_ms, .. } = spec;
        let refuse = |reason: String| Err(Error::LayoutValue(reason));
        let widths = [
            ("time_bits", time_bits, 1, MAX_BITS),
            ("shard_bits", shard_bits, 0, MAX_SHARD_BITS),
            ("sequence_bits", sequence_bits, 0, MAX_SEQUENCE_BITS as i32),
            ("datacenter_bits", spec.datacenter_bits, 0, shard_bits),
        ];
        for (name, value, min, max) in widths {
            if !(min..=max).contains(&value) {
                return refuse(format!("{name} is {value}, not from {min} to {max}"));
            }
        }
        let total = time_bits + shard_bits + sequence_bits;
        if total > MAX_BITS {
            return refuse(format!("it has {total} bits"));
        }
        let Some(tick) = Tick::ALL.into_iter().find(|tick| tick.ms() == i64::from(tick_ms)) else {
            return refuse(format!("tick_ms is {tick_ms}"));
        };
        if !(0..=MAX_EPOCH_MS).contains(&epoch_ms) {
            return refuse(format!("epoch_ms {epoch_ms} is not in the years 1970 to 9999"));
        }
        if epoch_ms % tick.ms() != 0 {
            return refuse(format!("tick_ms {tick_ms} does not divide epoch_ms {epoch_ms}"));
        }
        Ok(Self {
            epoch_ms,
            time_bits: time_bits as u8,
            shard_bits: shard_bits as u8,
            sequence_bits: sequence_bits as u8,
            datacenter_bits: spec.datacenter_bits as u8,
            tick,
            sequence_first: spec.sequence_first,
        })
    }

    /// Fails if the epoch, read as seconds, lies in the years 1973 to 2286.
    pub fn require_milliseconds(&self) -> Result<()> {
        match self.epoch_ms {
            seconds @ 100_000_000..10_000_000_000 => {
                Err(Error::EpochInSeconds { seconds, in_full: self.to_string() })
            }
            _ => Ok(()),
        }
    }

    pub fn spec(&self) -> Spec {
        Spec {
            epoch_ms: self.epoch_ms,
            time_bits: self.time_bits.into(),
            shard_bits: self.shard_bits.into(),
            sequence_bits: self.sequence_bits.into(),
            tick_ms: self.tick.ms() as i32,
            datacenter_bits: self.datacenter_bits.into(),
            sequence_first: self.sequence_first,
        }
    }

    #[inline]
    pub fn epoch_ms(&self) -> i64 {
        self.epoch_ms
    }

    #[inline]
    pub fn tick(&self) -> Tick {
        self.tick
    }

    #[inline]
    pub fn sequence_bits(&self) -> u32 {
        self.sequence_bits.into()
    }

    #[inline]
    pub fn max_shard(&self) -> i64 {
        ones(self.shard_bits)
    }

    #[inline]
    pub fn max_sequence(&self) -> i64 {
        ones(self.sequence_bits)
    }

    #[inline]
    pub fn max_id(&self) -> i64 {
        ones(self.time_bits + self.shard_bits + self.sequence_bits)
    }

    /// The first time that does not fit.
    #[inline]
    pub fn end_ms(&self) -> i64 {
        let ticks = ones(self.time_bits).saturating_add(1);
        ticks.saturating_mul(self.tick.ms()).saturating_add(self.epoch_ms)
    }

    #[inline]
    pub fn issuable_until_ms(&self) -> i64 {
        self.end_ms().min(END_OF_TIME_MS)
    }

    pub fn ids_per_second(&self) -> i64 {
        (self.max_sequence() + 1) * (1000 / self.tick.ms())
    }
}

#[inline]
fn ones(bits: u8) -> i64 {
    !(-1i64).wrapping_shl(bits.into())
}
