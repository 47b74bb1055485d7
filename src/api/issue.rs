//! Issuing snowflakes.

use crate::pg::call::{Set, export};
use crate::pg::{BackendLocal, server, session};
use snowflake_id_core::layout::StoredLayout;
use snowflake_id_core::{Error, Result};
use std::cell::Cell;

export!(snowflake_nextval, snowflake_nextval_for, snowflake_nextvals, snowflake_lastval);

/// The transaction that issued this backend's last ID.
static ISSUED_IN: BackendLocal<Cell<u32>> = BackendLocal::new(Cell::new(0));

#[inline(always)]
fn issue(layout: StoredLayout, shard: Option<i64>) -> Result<i64> {
    server::require_read_write()?;
    let id = session::next_in_open_tick(layout, shard)
        .map_or_else(|| issue_in_any_tick(layout, shard), Ok)?;
    ISSUED_IN.set(server::local_transaction());
    Ok(id)
}

#[inline(never)]
fn issue_in_any_tick(layout: StoredLayout, shard: Option<i64>) -> Result<i64> {
    session::current()?.issuer().open_tick(layout, shard)
}

#[inline(always)]
fn snowflake_nextval(layout: StoredLayout) -> Result<i64> {
    issue(layout, None)
}

#[inline(always)]
fn snowflake_nextval_for(shard_id: Option<i64>, layout: Option<StoredLayout>) -> Result<i64> {
    match (shard_id, layout) {
        (Some(_), Some(layout)) => issue(layout, shard_id),
        (None, _) => Err(Error::NullArgument("shard_id")),
        (_, None) => Err(Error::NullArgument("layout")),
    }
}

fn snowflake_nextvals(count: i32, layout: StoredLayout) -> Result<Set<i64>> {
    if count < 0 {
        return Err(Error::NegativeCount(count));
    }
    Ok(Set::new((0..count).map(move |_| issue(layout, None))))
}

fn snowflake_lastval() -> Result<i64> {
    let last_id = session::current()?.segment.own_generator.last_id();
    last_id.filter(|_| ISSUED_IN.get() == server::local_transaction()).ok_or(Error::NoLastValue)
}
