//! Between snowflakes and their fields.

use crate::pg::Timestamp;
use crate::pg::call::export;
use snowflake_id_core::layout::Fields;
use snowflake_id_core::{Layout, Result};

export!(
    snowflake_decode,
    snowflake_time,
    snowflake_shard,
    snowflake_make,
    snowflake_make_shard,
    snowflake_min_id,
    snowflake_max_id,
);

/// No shard is wider than 31 bits and no sequence than 21, so the casts to `i32` lose nothing.
type Decoded = (Timestamp, i32, Option<i32>, Option<i32>, i32);

fn snowflake_decode(id: i64, layout: Layout) -> Result<Decoded> {
    let Fields { time_ms, shard, sequence } = layout.decode(id)?;
    let (datacenter, worker) = layout.split_shard(shard).map(|(d, w)| (d as i32, w as i32)).unzip();
    Ok((Timestamp::from_unix_ms(time_ms)?, shard as i32, datacenter, worker, sequence as i32))
}

fn snowflake_time(id: i64, layout: Layout) -> Result<Timestamp> {
    Timestamp::from_unix_ms(layout.decode(id)?.time_ms)
}

fn snowflake_shard(id: i64, layout: Layout) -> Result<i32> {
    Ok(layout.decode(id)?.shard as i32)
}

fn snowflake_make(created_at: Timestamp, shard: i64, sequence: i64, layout: Layout) -> Result<i64> {
    layout.make(Fields { time_ms: created_at.unix_ms(), shard, sequence })
}

fn snowflake_make_shard(datacenter: i64, worker: i64, layout: Layout) -> Result<i32> {
    Ok(layout.join_shard(datacenter, worker)? as i32)
}

fn snowflake_min_id(at: Timestamp, layout: Layout) -> Result<i64> {
    Ok(layout.first_id_at(at.unix_ms()))
}

fn snowflake_max_id(at: Timestamp, layout: Layout) -> Result<i64> {
    Ok(layout.last_id_at(at.unix_ms()))
}
