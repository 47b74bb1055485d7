//! When the rules that came with 0.4.0 hold: no time for small keys, and no epoch in seconds.

use super::catalog::{c_function, find_function};
use super::local::BackendLocal;
use super::names::OMITTED_LAYOUT;
use super::types::WholeCall;
use pgrx::pg_sys::{self, Oid, TimestampTz};
use std::cell::Cell;

/// A function that was found to be current, and the start of that statement.
static CURRENT: BackendLocal<Cell<(Oid, TimestampTz)>> =
    BackendLocal::new(Cell::new((Oid::INVALID, 0)));

/// Whether the extension has been updated. Until then its indexes and defaults go by the earlier rules, and so must we.
#[cold]
pub fn are_current(call: &WholeCall) -> bool {
    // SAFETY: the call is live while its function runs; the other is a variable of this process.
    let now = unsafe { ((*(*call.0).flinfo).fn_oid, pg_sys::GetCurrentStatementStartTimestamp()) };
    let is_current = CURRENT.get() == now
        || c_function(now.0).and_then(|it| find_function(it.schema, OMITTED_LAYOUT, &[])).is_some();
    if is_current {
        CURRENT.set(now);
    }
    is_current
}

/// Whether the session has the settings that a dump gives it. A restore must load whole, so it is refused no layout.
pub fn is_restoring() -> bool {
    // SAFETY: plain flags, which only this process writes.
    unsafe { !pg_sys::check_function_bodies && !pg_sys::row_security }
}
