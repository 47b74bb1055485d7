//! Snowflakes for the outside world: as text, or scrambled.

use crate::pg::types::Text;
use crate::pg::{BackendLocal, OrRaise};
use pgrx::pg_extern;
use snowflake_id_core::Result;
use snowflake_id_core::format::radix::Radix;
use snowflake_id_core::format::scramble::{Direction, Scrambler};
use std::cell::Cell;

/// The last key's schedule, kept for the next row.
static SCRAMBLER: BackendLocal<Cell<Option<Scrambler>>> = BackendLocal::new(Cell::new(None));

#[pg_extern(sql = false)]
fn snowflake_to_text(id: i64, format: Text<'_>) -> String {
    format.to_str().parse::<Radix>().or_raise().encode(id).or_raise()
}

#[pg_extern(sql = false)]
fn snowflake_from_text(text: Text<'_>, format: Text<'_>) -> i64 {
    format.to_str().parse::<Radix>().or_raise().decode(&text.to_str()).or_raise()
}

#[pg_extern(sql = false)]
fn snowflake_scramble(id: i64, key: &[u8]) -> i64 {
    permute(Direction::Scramble, id, key).or_raise()
}

#[pg_extern(sql = false)]
fn snowflake_unscramble(id: i64, key: &[u8]) -> i64 {
    permute(Direction::Unscramble, id, key).or_raise()
}

fn permute(direction: Direction, id: i64, key: &[u8]) -> Result<i64> {
    let cached = SCRAMBLER.take().filter(|scrambler| scrambler.has_key(key));
    let scrambler = cached.map_or_else(|| Scrambler::new(key), Ok)?;
    let result = scrambler.apply(direction, id);
    SCRAMBLER.set(Some(scrambler));
    result
}
