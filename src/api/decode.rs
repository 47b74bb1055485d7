//! Between snowflakes and their fields.

use crate::pg::types::{Row, SqlLayout, Timestamp, WholeCall};
use crate::pg::{OrRaise, rules};
use pgrx::pg_extern;
use snowflake_id_core::layout::Fields;

/// No shard is wider than 31 bits and no sequence than 21, so the casts to `i32` lose nothing.
type Decoded = (Option<Timestamp>, Option<i32>, Option<i32>, Option<i32>, Option<i32>);

#[inline(always)]
fn read(id: i64, layout: SqlLayout, call: &WholeCall) -> Option<Fields> {
    let layout = layout.get();
    (layout.holds_time(id) || !rules::are_current(call)).then(|| layout.decode(id).or_raise())
}

#[pg_extern(sql = false)]
fn snowflake_decode(id: i64, layout: SqlLayout, call: WholeCall) -> Row<Decoded> {
    let Some(Fields { time_ms, shard, sequence }) = read(id, layout, &call) else {
        return Row(Decoded::default());
    };
    let created_at = Timestamp::from_unix_ms(time_ms).or_raise();
    let (datacenter, worker) =
        layout.get().split_shard(shard).map(|(d, w)| (d as i32, w as i32)).unzip();
    Row((Some(created_at), Some(shard as i32), datacenter, worker, Some(sequence as i32)))
}

#[pg_extern(sql = false)]
fn snowflake_time(id: i64, layout: SqlLayout, call: WholeCall) -> Option<Timestamp> {
    read(id, layout, &call).map(|it| Timestamp::from_unix_ms(it.time_ms).or_raise())
}

#[pg_extern(sql = false)]
fn snowflake_shard(id: i64, layout: SqlLayout, call: WholeCall) -> Option<i32> {
    read(id, layout, &call).map(|it| it.shard as i32)
}

#[pg_extern(sql = false)]
fn snowflake_make(created_at: Timestamp, shard: i64, sequence: i64, layout: SqlLayout) -> i64 {
    layout.get().make(Fields { time_ms: created_at.unix_ms(), shard, sequence }).or_raise()
}

#[pg_extern(sql = false)]
fn snowflake_make_shard(datacenter: i64, worker: i64, layout: SqlLayout) -> i32 {
    layout.get().join_shard(datacenter, worker).or_raise() as i32
}

/// With a third argument, it is `_snowflake_min_timed_id`.
#[pg_extern(sql = false)]
fn snowflake_min_id(at: Timestamp, layout: SqlLayout, call: WholeCall) -> i64 {
    let lowest = if call.argument_count() == 3 { layout.get().first_timed_id() } else { 0 };
    layout.get().first_id_at(at.unix_ms()).max(lowest)
}

#[pg_extern(sql = false)]
fn snowflake_max_id(at: Timestamp, layout: SqlLayout) -> i64 {
    layout.get().last_id_at(at.unix_ms())
}
