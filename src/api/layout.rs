//! The `snowflake_layout` type.

use crate::pg::call::{Set, export};
use crate::pg::{Bytes, CText, Timestamp, Wire};
use snowflake_id_core::layout::{PRESETS, Spec};
use snowflake_id_core::{Layout, Result};

export!(
    snowflake_layout_in,
    snowflake_layout_out,
    snowflake_layout_recv,
    snowflake_layout_send,
    snowflake_layout,
    snowflake_layout_info,
    snowflake_presets,
);

fn snowflake_layout_in(CText(text): CText) -> Result<Layout> {
    text.parse()
}

fn snowflake_layout_out(layout: Layout) -> Result<CText> {
    Ok(CText(layout.to_string()))
}

fn snowflake_layout_recv(Wire(bytes): Wire) -> Result<Layout> {
    Layout::from_wire(&bytes)
}

fn snowflake_layout_send(layout: Layout) -> Result<Bytes> {
    Ok(Bytes(layout.to_bytes().into()))
}

fn snowflake_layout(
    epoch_ms: i64,
    time_bits: i32,
    shard_bits: i32,
    sequence_bits: i32,
    tick_ms: i32,
    datacenter_bits: i32,
    sequence_first: bool,
) -> Result<Layout> {
    Layout::new(Spec {
        epoch_ms,
        time_bits,
        shard_bits,
        sequence_bits,
        tick_ms,
        datacenter_bits,
        sequence_first,
    })
}

type Info = (i64, i32, i32, i32, i32, i32, bool, i64, i64, Timestamp, Timestamp);

fn snowflake_layout_info(layout: Layout) -> Result<Info> {
    let spec = layout.spec();
    Ok((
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

fn snowflake_presets() -> Result<Set<Layout>> {
    Ok(Set::new(PRESETS.map(|(_, layout)| Ok(layout))))
}
