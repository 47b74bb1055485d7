//! What the `stored_keys` check and `snowflake_catch_up()` need from the library.

use crate::pg::session::with_generator;
use crate::pg::stored_keys::Search;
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
    waits_for_locks: bool,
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
            waits_for_locks,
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
