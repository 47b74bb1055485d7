//! Issuing snowflakes.

use crate::pg::types::SqlLayout;
use crate::pg::{BackendLocal, OrRaise, citus_lastval, raise, server, session};
use pgrx::iter::SetOfIterator;
use pgrx::pg_extern;
use snowflake_id_core::Error;
use std::cell::Cell;

/// The transaction that issued this backend's last ID.
static ISSUED_IN: BackendLocal<Cell<u32>> = BackendLocal::new(Cell::new(0));

#[inline(always)]
fn issue(layout: SqlLayout, shard: Option<i64>) -> i64 {
    server::require_read_write().or_raise();
    let id =
        session::next_in_open_tick(layout.0, shard).unwrap_or_else(|| in_any_tick(layout, shard));
    ISSUED_IN.set(server::local_transaction());
    id
}

#[cold]
#[inline(never)]
fn in_any_tick(layout: SqlLayout, shard: Option<i64>) -> i64 {
    session::with_generator(|generator| generator.next_in_any_tick(layout.0, shard)).or_raise()
}

#[pg_extern(sql = false)]
fn snowflake_nextval(layout: SqlLayout) -> i64 {
    issue(layout, None)
}

#[pg_extern(sql = false)]
fn snowflake_nextval_for(shard_id: Option<i64>, layout: Option<SqlLayout>) -> i64 {
    match (shard_id, layout) {
        (Some(_), Some(layout)) => issue(layout, shard_id),
        (None, _) => raise(Error::NullArgument("shard_id")),
        (_, None) => raise(Error::NullArgument("layout")),
    }
}

#[pg_extern(sql = false)]
fn snowflake_nextvals(count: i32, layout: SqlLayout) -> SetOfIterator<'static, i64> {
    if count < 0 {
        raise(Error::NegativeCount(count));
    }
    SetOfIterator::new((0..count).map(move |_| issue(layout, None)))
}

#[pg_extern(sql = false)]
fn snowflake_lastval() -> i64 {
    let last_id = session::with_generator(|generator| generator.slot.last_id());
    let is_recent = ISSUED_IN.get() == server::local_transaction();
    match last_id.filter(|_| is_recent) {
        Some(id) if citus_lastval::is_overtaken(id) => raise(Error::LastValueElsewhere),
        id => id.ok_or(Error::NoLastValue).or_raise(),
    }
}
