//! Snowflakes for the outside world: as text, or scrambled.

use crate::pg::call::export;
use crate::pg::{BackendLocal, Bytes};
use snowflake_id_core::Result;
use snowflake_id_core::format::radix::Radix;
use snowflake_id_core::format::scramble::{Direction, Scrambler};
use std::cell::Cell;

export!(snowflake_to_text, snowflake_from_text, snowflake_scramble, snowflake_unscramble);

/// The last key's schedule, kept for the next row.
static SCRAMBLER: BackendLocal<Cell<Option<Scrambler>>> = BackendLocal::new(Cell::new(None));

fn snowflake_to_text(id: i64, format: String) -> Result<String> {
    format.parse::<Radix>()?.encode(id)
}

fn snowflake_from_text(text: String, format: String) -> Result<i64> {
    format.parse::<Radix>()?.decode(&text)
}

fn snowflake_scramble(id: i64, Bytes(key): Bytes) -> Result<i64> {
    permute(Direction::Scramble, id, &key)
}

fn snowflake_unscramble(id: i64, Bytes(key): Bytes) -> Result<i64> {
    permute(Direction::Unscramble, id, &key)
}

fn permute(direction: Direction, id: i64, key: &[u8]) -> Result<i64> {
    let cached = SCRAMBLER.take().filter(|scrambler| scrambler.has_key(key));
    let scrambler = cached.map_or_else(|| Scrambler::new(key), Ok)?;
    let result = scrambler.apply(direction, id);
    SCRAMBLER.set(Some(scrambler));
    result
}
