//! What the checks `stored_keys` and `shared_shard`, and `snowflake_catch_up()` need from the library.

use crate::pg::session::with_generator;
use crate::pg::stored_keys::{self, Effort, Search};
use crate::pg::types::{SqlLayout, Timestamp};
use crate::pg::{OrRaise, fence};
use pgrx::iter::TableIterator;
use pgrx::pg_sys::Oid;
use pgrx::{name, pg_extern};

/// A row for each table of the family that holds a key of this server's shards from `since` on,
/// and for each that was passed over.
#[allow(clippy::type_complexity)]
#[pg_extern(sql = false)]
fn snowflake_recent_keys(
    table: Oid,
    column: i16,
    layout: SqlLayout,
    since: Timestamp,
    is_thorough: bool,
) -> TableIterator<
    'static,
    (
        name!(relation, Oid),
        name!(highest, Option<i64>),
        name!(is_ahead, bool),
        name!(passed_over, Option<&'static str>),
    ),
> {
    let layout = layout.get();
    let mut rows = Vec::new();
    with_generator(|generator| {
        let owns_shard = generator.owns_shard();
        let search = Search {
            range: layout.first_id_at(since.unix_ms())..=layout.max_id(),
            is_wanted: |key| owns_shard(layout.shard_bits_of(key)),
            limit: usize::MAX,
            effort: Effort::thorough_if(is_thorough),
            not_before: None,
        };
        search.run(table, column, |relation, outcome| match outcome {
            Ok(None) => {}
            Ok(Some(key)) => {
                // After the search, so that a key issued meanwhile raises no alarm.
                let is_ahead = fence::peek(|it| generator.has_yet_to_pass(key, layout, it));
                rows.push((relation, Some(key), is_ahead.flatten().or_raise(), None));
            }
            Err(reason) => rows.push((relation, None, false, Some(reason))),
        });
    });
    TableIterator::new(rows)
}

/// A row for each table of the family with a key of this server's shards that another has issued
/// from `since` on, and for each that was passed over.
#[pg_extern(sql = false)]
fn snowflake_keys_from_elsewhere(
    table: Oid,
    column: i16,
    layout: SqlLayout,
    since: Timestamp,
    is_replicated: bool,
) -> TableIterator<
    'static,
    (name!(relation, Oid), name!(key, Option<i64>), name!(passed_over, Option<&'static str>)),
> {
    /// The newest keys of each table. A server that shares the shard keeps adding to them.
    const KEYS_READ: usize = 100_000;

    let layout = layout.get();
    let mut rows = Vec::new();
    with_generator(|generator| {
        let from_ms = fence::peek(|it| generator.sole_issuer_from_ms(it)).or_raise();
        let from_ms = from_ms.max(since.unix_ms());
        let search = Search {
            range: layout.first_id_at(from_ms)..=layout.max_id(),
            is_wanted: generator.issued_elsewhere(layout, from_ms, is_replicated),
            limit: KEYS_READ,
            effort: Effort::Quick,
            // Earlier keys may have another layout.
            not_before: stored_keys::writer_of_default((table, column)),
        };
        search.run(table, column, |relation, outcome| match outcome {
            Ok(None) => {}
            Ok(key) => rows.push((relation, key, None)),
            Err(reason) => rows.push((relation, None, Some(reason))),
        });
    });
    TableIterator::new(rows)
}

#[pg_extern(sql = false)]
fn snowflake_holds_keys(table: Oid, column: i16, low: i64, high: i64) -> Option<bool> {
    stored_keys::highest_in((table, column), low..=high).ok().map(|it| it.is_some())
}
