//! The named layouts. Stored IDs depend on them: never change one.

use super::{Layout, Tick};

const fn millisecond_layout(epoch_ms: i64, time: u8, shard: u8, sequence: u8) -> Layout {
    Layout {
        epoch_ms,
        time_bits: time,
        shard_bits: shard,
        sequence_bits: sequence,
        datacenter_bits: 0,
        tick: Tick::Ms1,
        sequence_first: false,
    }
}

pub const TWITTER: Layout =
    Layout { datacenter_bits: 5, ..millisecond_layout(1_288_834_974_657, 41, 10, 12) };
pub const DISCORD: Layout = Layout { epoch_ms: 1_420_070_400_000, ..TWITTER };
pub const INSTAGRAM: Layout = millisecond_layout(1_314_220_021_721, 40, 13, 10);
pub const SONYFLAKE: Layout = Layout {
    tick: Tick::Ms10,
    sequence_first: true,
    ..millisecond_layout(1_409_529_600_000, 39, 16, 8)
};
pub const MASTODON: Layout = millisecond_layout(0, 47, 0, 16);
pub const PGEDGE: Layout = millisecond_layout(1_672_531_200_000, 41, 10, 12);
pub const JS53: Layout = millisecond_layout(TWITTER.epoch_ms, 41, 5, 7);

pub const PRESETS: [(&str, Layout); 7] = [
    ("twitter", TWITTER),
    ("discord", DISCORD),
    ("instagram", INSTAGRAM),
    ("sonyflake", SONYFLAKE),
    ("mastodon", MASTODON),
    ("pgedge", PGEDGE),
    ("js53", JS53),
];
