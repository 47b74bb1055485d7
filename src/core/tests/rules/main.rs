//! Examples and seeded property tests of the core crate, in one binary so that it links once.

#![cfg(not(loom))]

mod citus;
mod copies;
mod formats;
mod generator;
mod healing;
mod layouts;
mod leases;
mod parsers;
mod shard_maps;
mod shared_shards;
#[path = "../support/mod.rs"]
mod support;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2026), failure_persistence: None, ..Config::default() }
}
