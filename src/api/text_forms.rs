//! Snowflakes for the outside world: as text, or scrambled.

use crate::pg::types::{Bytes, Text, TextOutput};
use crate::pg::{BackendLocal, OrRaise};
use pgrx::pg_extern;
use snowflake_id_core::Result;
use snowflake_id_core::format::radix::Radix;
use snowflake_id_core::format::scramble::{Direction, Scrambler};
use std::cell::Cell;

/// The last key's schedule, kept for the next row.
static SCRAMBLER: BackendLocal<Cell<Option<Scrambler>>> = BackendLocal::new(Cell::new(None));

#[inline(always)]
fn radix(format: Text<'_>) -> Radix {
    Radix::named(format.0).unwrap_or_else(|| format.to_str().parse().or_raise())
}

#[pg_extern(sql = false)]
fn snowflake_to_text(id: i64, format: Text<'_>) -> TextOutput {
    TextOutput(radix(format).encode(id).or_raise())
}

#[pg_extern(sql = false)]
fn snowflake_from_text(text: Text<'_>, format: Text<'_>) -> i64 {
    let radix = radix(format);
    radix.decode_plain(text.0).unwrap_or_else(|| radix.decode(&text.to_str()).or_raise())
}

#[pg_extern(sql = false)]
fn snowflake_scramble(id: i64, key: Bytes<'_>) -> i64 {
    permute(Direction::Scramble, id, key.0).or_raise()
}

#[pg_extern(sql = false)]
fn snowflake_unscramble(id: i64, key: Bytes<'_>) -> i64 {
    permute(Direction::Unscramble, id, key.0).or_raise()
}

fn permute(direction: Direction, id: i64, key: &[u8]) -> Result<i64> {
    let cached = SCRAMBLER.take().filter(|scrambler| scrambler.has_key(key));
    let scrambler = cached.map_or_else(|| Scrambler::new(key), Ok)?;
    let result = scrambler.apply(direction, id);
    SCRAMBLER.set(Some(scrambler));
    result
}
