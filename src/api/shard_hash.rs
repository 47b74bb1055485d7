//! Hash functions that send shard `s` to the partition with remainder `s % modulus`.

use pgrx::pg_extern;
use snowflake_id_core::layout::{DISCORD, INSTAGRAM, JS53, PGEDGE, SONYFLAKE, TWITTER};

/// Hash partitioning adds this to a one-column key's hash (`hash_combine64`). It cannot change,
/// as that would move the rows of every hash-partitioned table.
const COMBINE_OFFSET: i64 = 0x49a0_f4dd_15e5_a8e3;

macro_rules! shard_hashes {
    ($($layout:ident: $hash:ident, $extended:ident;)+) => {$(
        #[pg_extern(sql = false)]
        fn $hash(id: i64) -> i32 {
            $layout.shard_bits_of(id) as i32
        }

        /// With seed 0 it must agree with the plain hash; partitioning passes another.
        #[pg_extern(sql = false)]
        fn $extended(id: i64, seed: i64) -> i64 {
            $layout.shard_bits_of(id) - if seed == 0 { 0 } else { COMBINE_OFFSET }
        }
    )+};
}

shard_hashes! {
    TWITTER: twitter_shard_hash, twitter_shard_hash_extended;
    DISCORD: discord_shard_hash, discord_shard_hash_extended;
    INSTAGRAM: instagram_shard_hash, instagram_shard_hash_extended;
    SONYFLAKE: sonyflake_shard_hash, sonyflake_shard_hash_extended;
    PGEDGE: pgedge_shard_hash, pgedge_shard_hash_extended;
    JS53: js53_shard_hash, js53_shard_hash_extended;
}
