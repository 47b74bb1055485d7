//! Making and reading UUIDs (RFC 9562).

use super::sequencer::{MAX_STEP_BACK_MS, Millisecond, Stamp};
use crate::{Error, Result};
use uuid::timestamp::UUID_TICKS_BETWEEN_EPOCHS;
use uuid::{Builder, Uuid, Variant, Version};

const TICKS_PER_MS: u64 = 10_000;

/// The version and the variant replace 6 of the low 80 bits of `tail`.
#[inline]
pub fn v7(time: Millisecond, tail: u128) -> Uuid {
    let bits = u128::from(time.get()) << 80 | tail & ((1 << 80) - 1);
    Builder::from_u128(bits)
        .with_version(Version::SortRand)
        .with_variant(Variant::RFC4122)
        .into_uuid()
}

/// The counter fills `rand_a` and the top of `rand_b`, around the variant; 58 random bits follow.
#[inline]
pub fn ordered_v7(stamp: Stamp, random: u64) -> Uuid {
    let counter = u128::from(stamp.counter());
    v7(stamp.time(), (counter >> 4) << 64 | (counter & 0xf) << 58 | u128::from(random >> 6))
}

pub fn v4(random: u128) -> Uuid {
    Builder::from_random_bytes(random.to_be_bytes()).into_uuid()
}

/// The timestamp of a backend's next v1 or v6: 100 ns ticks since 1582, rising if they can.
pub fn next_gregorian_ticks(last: u64, unix_ns: i128) -> u64 {
    let now = UUID_TICKS_BETWEEN_EPOCHS.saturating_add_signed((unix_ns / 100) as i64);
    if now + MAX_STEP_BACK_MS * TICKS_PER_MS < last { now } else { now.max(last + 1) }
}

pub fn v1(ticks: u64, random: u64) -> Uuid {
    let (clock_sequence, node) = random_origin(random);
    Builder::from_gregorian_timestamp(ticks, clock_sequence, &node).into_uuid()
}

/// DCE 1.1 puts a local ID in the place of the time's low 32 bits, and its domain in that of the
/// clock sequence's low 8.
pub fn v2(ticks: u64, random: u64, domain: i64, local_id: i64) -> Result<Uuid> {
    let misfit = |name, value, max: u32| Error::DceRange { name, value, max: max.into() };
    let domain = u8::try_from(domain).map_err(|_| misfit("domain", domain, u8::MAX.into()))?;
    let local_id = u32::try_from(local_id).map_err(|_| misfit("local_id", local_id, u32::MAX))?;
    let (clock_sequence, node) = random_origin(random);
    let (ticks, clock_sequence) =
        (ticks >> 32 << 32 | u64::from(local_id), clock_sequence << 8 | u16::from(domain));
    Ok(Builder::from_gregorian_timestamp(ticks, clock_sequence, &node)
        .with_version(Version::Dce)
        .into_uuid())
}

pub fn v6(ticks: u64, random: u64) -> Uuid {
    let (clock_sequence, node) = random_origin(random);
    Builder::from_sorted_gregorian_timestamp(ticks, clock_sequence, &node).into_uuid()
}

/// The multicast bit marks the node as no network card's address.
fn random_origin(random: u64) -> (u16, [u8; 6]) {
    let [high, low, mut node @ ..] = random.to_be_bytes();
    node[0] |= 1;
    (u16::from_be_bytes([high, low]), node)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parts {
    pub version: Option<i32>,
    pub variant: &'static str,
    pub unix_us: Option<i64>,
    pub clock_sequence: Option<i32>,
    pub node: Option<[u8; 6]>,
}

pub fn decode(uuid: Uuid) -> Parts {
    let variant = uuid.get_variant();
    let version = (variant == Variant::RFC4122).then(|| uuid.get_version_num() as i32);
    let timestamp = version.and(uuid.get_timestamp());
    let gregorian = timestamp.filter(|_| version != Some(7)).map(|it| it.to_gregorian());
    let unix_us = match gregorian {
        // From the ticks, as the crate's Unix time cannot lie before 1970.
        Some((ticks, _)) => Some((ticks as i64 - UUID_TICKS_BETWEEN_EPOCHS as i64).div_euclid(10)),
        None => timestamp
            .map(|it| it.to_unix())
            .map(|(seconds, nanos)| seconds as i64 * 1_000_000 + i64::from(nanos / 1000)),
    };
    let [_, _, _, _, _, _, _, _, _, _, node @ ..] = uuid.into_bytes();
    Parts {
        version,
        variant: match variant {
            Variant::NCS => "ncs",
            Variant::RFC4122 => "rfc9562",
            Variant::Microsoft => "microsoft",
            _ => "future",
        },
        unix_us,
        clock_sequence: gregorian.map(|(_, counter)| counter.into()),
        node: matches!(version, Some(1 | 2 | 6)).then_some(node),
    }
}
