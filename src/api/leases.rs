//! `snowflake_leases()`: the only SQL function that talks to the store itself.

use crate::pg::types::Timestamp;
use crate::pg::{OrRaise, settings};
use crate::registry::Remote;
use pgrx::iter::TableIterator;
use pgrx::{name, pg_extern};
use snowflake_id_core::Error;
use snowflake_id_core::lease::problem::MAX_QUOTE_CHARS;
use snowflake_id_core::lease::{Record, Store};
use snowflake_id_core::text::printable;

/// A released shard has no host, and a garbage record no ceiling either.
#[pg_extern(sql = false)]
fn snowflake_leases() -> TableIterator<
    'static,
    (name!(shard_id, i32), name!(host, Option<String>), name!(ceiling, Option<Timestamp>)),
> {
    let records = settings::store().map(|it| Remote::new(it).list());
    let records = records.transpose().map_err(Error::NoFleet).or_raise().unwrap_or_default();
    TableIterator::new(records.into_iter().filter_map(|(shard, bytes)| {
        let record = Record::parse(&bytes);
        let ceiling = record.as_ref().map(|it| Timestamp::or_infinity(it.ceiling_ms));
        let host =
            record.filter(|it| it.holder.is_some()).map(|it| printable(&it.host, MAX_QUOTE_CHARS));
        Some((shard.try_into().ok()?, host, ceiling))
    }))
}
