//! Symbols that only 0.2.0's SQL names. pg_upgrade of a database that still has that SQL declares them again.

use crate::pg::raise;
use pgrx::pg_extern;
use snowflake_id_core::Error;

#[pg_extern(sql = false)]
fn snowflake_ask_latest() {
    raise(Error::OutdatedSql)
}

#[pg_extern(sql = false)]
fn snowflake_backfill_directly() {
    raise(Error::OutdatedSql)
}
