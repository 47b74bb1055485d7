//! `snowflake_leases()`: the only SQL function that talks to etcd itself.

use super::gateway::Gateway;
use crate::pg::call::{Set, export};
use crate::pg::{Timestamp, settings};
use snowflake_id_core::lease::{MAX_QUOTE_CHARS, Record, Store};
use snowflake_id_core::text::printable;
use snowflake_id_core::{Error, Result};

export!(snowflake_leases);

/// A released shard has no host, and a garbage record no ceiling either.
type Lease = (i32, Option<String>, Option<Timestamp>);

fn snowflake_leases() -> Result<Set<Lease>> {
    let records = settings::etcd().map(|etcd| Gateway::new(etcd).list());
    let records = records.transpose().map_err(Error::NoFleet)?.unwrap_or_default();
    Ok(Set::new(records.into_iter().filter_map(|(shard, bytes)| {
        let record = Record::parse(&bytes);
        let ceiling = record.as_ref().map(|it| Timestamp::or_infinity(it.ceiling_ms));
        let host =
            record.filter(|it| it.holder.is_some()).map(|it| printable(&it.host, MAX_QUOTE_CHARS));
        Some(Ok((shard.try_into().ok()?, host, ceiling)))
    })))
}
