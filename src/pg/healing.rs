//! What the generator needs to heal a lost fence. It takes no right, waits for no lock, and ends in time.

use super::catalog_rows::SUBSCRIPTIONS_BY_DATABASE;
use super::planner::column_layouts;
use super::report;
use super::server::Server;
use super::stored_keys::{Effort, Search};
use pgrx::pg_sys;
use snowflake_id_core::generator::{Clock, Notice, Subscriptions};
use std::ops::RangeInclusive;

const MOST_MS: i64 = 1000;
/// Of other shards, in each table.
const MOST_KEYS: usize = 1_000_000;

pub(super) fn stored_until_ms(
    times_ms: RangeInclusive<i64>,
    owns_shard: &dyn Fn(i64) -> bool,
) -> Option<i64> {
    let deadline_ms = Server.monotonic_ms() + MOST_MS;
    let (mut until_ms, mut passed_over) = (None, 0);
    let was_cut_short = column_layouts::find_key_column(|column, layouts| {
        for layout in layouts.into_iter().flatten() {
            let search = Search {
                range: layout.first_id_at(*times_ms.start())..=layout.last_id_at(*times_ms.end()),
                is_wanted: |key| owns_shard(layout.shard_bits_of(key)),
                limit: MOST_KEYS,
                effort: Effort::Unasked { deadline_ms },
                not_before: None,
            };
            search.run(column.0, column.1, |_, outcome| match outcome {
                Ok(key) => {
                    let time_ms = key
                        .and_then(|it| layout.decode(it).ok())
                        .map(|it| it.time_ms)
                        .filter(|it| it <= times_ms.end());
                    until_ms = until_ms.max(time_ms.map(|it| it + layout.tick().ms()));
                }
                Err(_) => passed_over += 1,
            });
        }
        (Server.monotonic_ms() >= deadline_ms).then_some(())
    });
    if passed_over > 0 || was_cut_short.is_some() {
        let text = "some tables were locked, or took too long to read, before this database's first ID; after a restore or \
            a switch-over, call snowflake_catch_up()";
        report::notify(Notice::Other(text.into()));
    }
    until_ms
}

pub(super) fn subscriptions() -> Subscriptions {
    // SAFETY: it is set once, as the backend connects.
    let database = unsafe { pg_sys::MyDatabaseId };
    Subscriptions {
        exist: SUBSCRIPTIONS_BY_DATABASE.find([database], |_| Some(())).is_some(),
        last_change: SUBSCRIPTIONS_BY_DATABASE.last_change([database]).into(),
    }
}
