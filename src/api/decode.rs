//! Between snowflakes and their fields.

use crate::pg::OrRaise;
use crate::pg::types::{Row, SqlLayout, Timestamp};
use pgrx::pg_extern;
use snowflake_id_core::layout::Fields;

/// No shard is wider than 31 bits and no sequence than 21, so the casts to `i32` lose nothing.
type Decoded = (Timestamp, i32, Option<i32>, Option<i32>, i32);

#[pg_extern(sql = false)]
fn snowflake_decode(id: i64, layout: SqlLayout) -> Row<Decoded> {
    let layout = layout.get();
    let Fields { time_ms, shard, sequence } = layout.decode(id).or_raise();
    let created_at = Timestamp::from_unix_ms(time_ms).or_raise();
    let (datacenter, worker) = layout.split_shard(shard).map(|(d, w)| (d as i32, w as i32)).unzip();
    Row((created_at, shard as i32, datacenter, worker, sequence as i32))
}

#[pg_extern(sql = false)]
fn snowflake_time(id: i64, layout: SqlLayout) -> Timestamp {
    Timestamp::from_unix_ms(layout.get().decode(id).or_raise().time_ms).or_raise()
}

#[pg_extern(sql = false)]
fn snowflake_shard(id: i64, layout: SqlLayout) -> i32 {
    layout.get().decode(id).or_raise().shard as i32
}

#[pg_extern(sql = false)]
fn snowflake_make(created_at: Timestamp, shard: i64, sequence: i64, layout: SqlLayout) -> i64 {
    layout.get().make(Fields { time_ms: created_at.unix_ms(), shard, sequence }).or_raise()
}

#[pg_extern(sql = false)]
fn snowflake_make_shard(datacenter: i64, worker: i64, layout: SqlLayout) -> i32 {
    layout.get().join_shard(datacenter, worker).or_raise() as i32
}

#[pg_extern(sql = false)]
fn snowflake_min_id(at: Timestamp, layout: SqlLayout) -> i64 {
    layout.get().first_id_at(at.unix_ms())
}

#[pg_extern(sql = false)]
fn snowflake_max_id(at: Timestamp, layout: SqlLayout) -> i64 {
    layout.get().last_id_at(at.unix_ms())
}
