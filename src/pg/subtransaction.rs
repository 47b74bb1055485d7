//! Surviving an error that bad data raises.

use pgrx::pg_sys::{self, panic::CaughtError};
use pgrx::{PgSqlErrorCode, PgTryBuilder};
use std::panic::AssertUnwindSafe;

/// None if `work` raises a data exception, or in a parallel operation, which allows no subtransaction.
pub(super) fn or_none<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    // A SQLSTATE's class is in its low twelve bits.
    let class = |code: PgSqlErrorCode| code as i32 & 0xfff;
    // SAFETY: PL/pgSQL's protocol for a block with handlers. The block writes nothing, so it is
    // rolled back either way, and the result owns none of its memory.
    unsafe {
        if pg_sys::IsInParallelMode() {
            return None;
        }
        let (memory, owner) = (pg_sys::CurrentMemoryContext, pg_sys::CurrentResourceOwner);
        pg_sys::BeginInternalSubTransaction(std::ptr::null());
        let result = PgTryBuilder::new(AssertUnwindSafe(|| Ok(work())))
            .catch_others(|error| Err(Box::new(error)))
            .execute();
        pg_sys::RollbackAndReleaseCurrentSubTransaction();
        (pg_sys::CurrentMemoryContext, pg_sys::CurrentResourceOwner) = (memory, owner);
        result.unwrap_or_else(|error| match *error {
            CaughtError::PostgresError(report) | CaughtError::ErrorReport(report)
                if class(report.sql_error_code())
                    == class(PgSqlErrorCode::ERRCODE_DATA_EXCEPTION) =>
            {
                None
            }
            // Its state in PostgreSQL has been flushed, so it must be raised anew.
            CaughtError::PostgresError(report) => CaughtError::ErrorReport(report).rethrow(),
            other => other.rethrow(),
        })
    }
}
