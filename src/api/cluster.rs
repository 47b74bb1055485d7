//! What a Citus node needs from the library to answer its coordinator.

use crate::pg::session::with_generator;
use crate::pg::stored_keys::{Effort, Search};
use crate::pg::types::{SqlLayout, Timestamp};
use crate::pg::{OrRaise, fence, server, settings};
use pgrx::iter::TableIterator;
use pgrx::pg_sys::Oid;
use pgrx::{name, pg_extern};
use std::cell::RefCell;
use std::collections::BTreeMap;

#[pg_extern(sql = false)]
fn snowflake_logical_shards() -> TableIterator<'static, (name!(first, i64), name!(last, i64))> {
    let ranges = settings::current().logical_shards.ranges().to_vec();
    TableIterator::new(ranges.into_iter().map(|(first, last)| (first.into(), last.into())))
}

/// The highest key of each shard from `since` on, in a table and its descendants; and a row for each
/// of them that was passed over.
#[pg_extern(sql = false)]
fn snowflake_highest_keys(
    table: Oid,
    column: i16,
    layout: SqlLayout,
    since: Timestamp,
    is_thorough: bool,
) -> TableIterator<'static, (name!(key, Option<i64>), name!(passed_over, Option<&'static str>))> {
    let layout = layout.get();
    let highest = RefCell::new(BTreeMap::new());
    let note_and_go_on = |key: i64| {
        let mut highest = highest.borrow_mut();
        let of_shard = highest.entry(layout.shard_bits_of(key)).or_insert(key);
        *of_shard = key.max(*of_shard);
        false
    };
    let search = Search {
        range: layout.first_id_at(since.unix_ms())..=layout.max_id(),
        is_wanted: note_and_go_on,
        limit: usize::MAX,
        effort: Effort::thorough_if(is_thorough),
        not_before: None,
    };
    let mut rows = Vec::new();
    search.run(table, column, |_, outcome| rows.extend(outcome.err().map(|it| (None, Some(it)))));
    rows.extend(highest.take().into_values().map(|key| (Some(key), None)));
    TableIterator::new(rows)
}

/// Whether this server has yet to pass a key; NULL unless that is of one of its shards.
#[pg_extern(sql = false)]
fn snowflake_is_ahead(key: i64, layout: SqlLayout) -> Option<bool> {
    let layout = layout.get();
    with_generator(|generator| {
        let is_ahead = || fence::peek(|it| generator.has_yet_to_pass(key, layout, it));
        generator.owns_shard()(layout.shard_bits_of(key)).then(|| is_ahead().flatten().or_raise())
    })
}

#[pg_extern(sql = false)]
fn snowflake_limit_statement(milliseconds: Option<i32>) {
    server::limit_statement(milliseconds);
}
