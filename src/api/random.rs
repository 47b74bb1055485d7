//! The randomness and the order that UUIDs and ULIDs share.

use crate::pg::server::{self, Server};
use crate::pg::{self, BackendLocal};
use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use snowflake_id_core::Result;
use snowflake_id_core::format::sequencer::Stamp;
use snowflake_id_core::generator::Clock;
use std::cell::Cell;

const USES_PER_SEED: u32 = 1 << 16;

struct Source {
    generator: ChaCha20Rng,
    uses_left: u32,
}

/// Seeded on first use, which is never in the postmaster, so no two processes share a stream.
static SOURCE: BackendLocal<Cell<Option<Box<Source>>>> = BackendLocal::new(Cell::new(None));

#[inline(always)]
fn with_generator<T>(work: impl FnOnce(&mut ChaCha20Rng) -> Result<T>) -> Result<T> {
    let mut source = match SOURCE.take() {
        Some(source) if source.uses_left > 0 => source,
        _ => seeded()?,
    };
    source.uses_left -= 1;
    let result = work(&mut source.generator);
    SOURCE.set(Some(source));
    result
}

#[cold]
fn seeded() -> Result<Box<Source>> {
    let generator = ChaCha20Rng::from_seed(server::strong_random()?);
    Ok(Box::new(Source { generator, uses_left: USES_PER_SEED }))
}

pub fn bits() -> Result<u128> {
    with_generator(|it| Ok(u128::from(it.next_u64()) << 64 | u128::from(it.next_u64())))
}

/// The next place in the server's order, and 64 random bits.
#[inline(always)]
pub fn ordered() -> Result<(Stamp, u64)> {
    let sequencer = &pg::segment().shared.sequencer;
    with_generator(
        #[inline(always)]
        |it| Ok((sequencer.next(|| Server.wall_ms(), || it.next_u64())?, it.next_u64())),
    )
}
