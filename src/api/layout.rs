//! The `snowflake_layout` type.

use crate::pg::types::{CInput, COutput, Row, SoftErrors, SqlLayout, Timestamp, WholeCall, Wire};
use crate::pg::{OrRaise, rules};
use pgrx::iter::SetOfIterator;
use pgrx::pg_extern;
use snowflake_id_core::layout::{PRESETS, Spec, is_written_in_full};
use snowflake_id_core::{Layout, Result};

fn in_milliseconds(layout: Layout, call: &WholeCall) -> Result<Layout> {
    match layout.require_milliseconds() {
        Err(error) if rules::are_current(call) && !rules::is_restoring() => Err(error),
        _ => Ok(layout),
    }
}

#[pg_extern(sql = false)]
fn snowflake_layout_in(
    input: CInput<'_>,
    errors: SoftErrors,
    call: WholeCall,
) -> Option<SqlLayout> {
    let text = input.0.to_str();
    let checked = |it| if is_written_in_full(&text) { Ok(it) } else { in_milliseconds(it, &call) };
    errors.catch(text.parse().and_then(checked).map(Into::into))
}

#[pg_extern(sql = false)]
fn snowflake_layout_out(layout: SqlLayout) -> COutput {
    COutput(layout.get().to_string())
}

#[pg_extern(sql = false)]
fn snowflake_layout_recv(wire: Wire<'_>) -> SqlLayout {
    Layout::from_wire(wire.0).or_raise().into()
}

#[pg_extern(sql = false)]
fn snowflake_layout_send(layout: SqlLayout) -> Vec<u8> {
    layout.get().to_bytes().into()
}

#[allow(clippy::too_many_arguments)]
#[pg_extern(sql = false)]
fn snowflake_layout(
    epoch_ms: i64,
    time_bits: i32,
    shard_bits: i32,
    sequence_bits: i32,
    tick_ms: i32,
    datacenter_bits: i32,
    sequence_first: bool,
    call: WholeCall,
) -> SqlLayout {
    let spec = Spec {
        epoch_ms,
        time_bits,
        shard_bits,
        sequence_bits,
        tick_ms,
        datacenter_bits,
        sequence_first,
    };
    Layout::new(spec).and_then(|it| in_milliseconds(it, &call)).or_raise().into()
}

#[pg_extern(sql = false)]
fn snowflake_layout_since(
    epoch: Timestamp,
    time_bits: i32,
    shard_bits: i32,
    sequence_bits: i32,
    tick_ms: i32,
    datacenter_bits: i32,
    sequence_first: bool,
) -> SqlLayout {
    let epoch_ms = epoch.unix_ms();
    let spec = Spec {
        epoch_ms,
        time_bits,
        shard_bits,
        sequence_bits,
        tick_ms,
        datacenter_bits,
        sequence_first,
    };
    Layout::new(spec).or_raise().into()
}

type Info = (i64, i32, i32, i32, i32, i32, bool, i64, i64, Timestamp, Timestamp);

#[pg_extern(sql = false)]
fn snowflake_layout_info(layout: SqlLayout) -> Row<Info> {
    let layout = layout.get();
    let spec = layout.spec();
    Row((
        spec.epoch_ms,
        spec.time_bits,
        spec.shard_bits,
        spec.sequence_bits,
        spec.tick_ms,
        spec.datacenter_bits,
        spec.sequence_first,
        layout.max_shard() + 1,
        layout.ids_per_second(),
        Timestamp::or_infinity(spec.epoch_ms),
        Timestamp::or_infinity(layout.end_ms()),
    ))
}

#[pg_extern(sql = false)]
fn snowflake_presets() -> SetOfIterator<'static, SqlLayout> {
    SetOfIterator::new(PRESETS.map(|(_, layout)| layout.into()))
}
