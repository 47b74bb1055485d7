//! The one place where errors and notices become PostgreSQL reports.

use pgrx::pg_sys::panic::ErrorReport;
use pgrx::{
    PgLogLevel,
    PgSqlErrorCode::{self, *},
    pg_sys,
};
use snowflake_id_core::error::SqlState;
use snowflake_id_core::generator::Notice;
use snowflake_id_core::{Error, Result};

const ORIGIN: &str = "snowflake_id";

/// pgrx would report an `Err` without its SQLSTATE and hint, so SQL functions return none.
pub trait OrRaise<T> {
    fn or_raise(self) -> T;
}

impl<T> OrRaise<T> for Result<T> {
    #[inline(always)]
    fn or_raise(self) -> T {
        self.unwrap_or_else(|error| raise(error))
    }
}

fn code_of(error: &Error) -> PgSqlErrorCode {
    match error.sql_state() {
        SqlState::NotSupported => ERRCODE_FEATURE_NOT_SUPPORTED,
        SqlState::InvalidText => ERRCODE_INVALID_TEXT_REPRESENTATION,
        SqlState::InvalidBinary => ERRCODE_INVALID_BINARY_REPRESENTATION,
        SqlState::OutOfRange => ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE,
        SqlState::InvalidParameter => ERRCODE_INVALID_PARAMETER_VALUE,
        SqlState::LimitExceeded => ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED,
        SqlState::ReadOnly => ERRCODE_READ_ONLY_SQL_TRANSACTION,
        SqlState::NotAllowed => ERRCODE_INSUFFICIENT_PRIVILEGE,
        SqlState::OutOfMemory => ERRCODE_OUT_OF_MEMORY,
        SqlState::NotReady => ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
    }
}

/// Unwinds to the guard around the SQL function, which raises the ERROR.
#[cold]
#[inline(never)]
pub fn raise(error: Error) -> ! {
    let mut report =
        ErrorReport::new(code_of(&error), error.to_string(), ORIGIN).set_hint(error.hint());
    if let Some(detail) = error.detail() {
        report = report.set_detail(detail);
    }
    std::panic::resume_unwind(Box::new(report))
}

/// PostgreSQL's `errsave`: records the error if the caller of an input function asked for that.
///
/// # Safety
/// `context` is that of a live call.
#[cfg(not(feature = "pg15"))]
#[cold]
pub(super) unsafe fn save_or_raise(context: *mut pg_sys::Node, error: Error) {
    use pg_sys::AsPgCStr;
    use std::ffi::{c_char, c_int};
    unsafe extern "C-unwind" {
        fn errcode(code: c_int) -> c_int;
        fn errmsg(format: *const c_char, ...) -> c_int;
        fn errdetail(format: *const c_char, ...) -> c_int;
        fn errhint(format: *const c_char, ...) -> c_int;
    }
    // SAFETY: this is the protocol of elog.h. The strings are PostgreSQL's, so that the guarded
    // closure holds nothing to drop.
    unsafe {
        if !pgrx::is_a(context, pg_sys::NodeTag::T_ErrorSaveContext) {
            raise(error);
        }
        let code = code_of(&error) as c_int;
        let texts = [Some(error.to_string()), error.detail(), Some(error.hint())];
        let [message, detail, hint] = texts.map(|text| text.as_pg_cstr());
        if pg_sys::errsave_start(context, std::ptr::null()) {
            pg_sys::ffi::pg_guard_ffi_boundary(|| {
                errcode(code);
                errmsg(c"%s".as_ptr(), message);
                if !detail.is_null() {
                    errdetail(c"%s".as_ptr(), detail);
                }
                errhint(c"%s".as_ptr(), hint);
            });
            pg_sys::errsave_finish(context, c"report.rs".as_ptr(), 0, c"snowflake_id".as_ptr());
        }
    }
}

/// # Safety
/// None is needed: soft errors came with PostgreSQL 16.
#[cfg(feature = "pg15")]
pub(super) unsafe fn save_or_raise(_context: *mut pg_sys::Node, error: Error) {
    raise(error);
}

#[cold]
pub fn notify(notice: Notice) {
    let warning_hint = match notice {
        Notice::ClockSteppedBack(_)
        | Notice::FenceMovedTime(..)
        | Notice::Lease(_)
        | Notice::Other(_) => None,
        Notice::LayoutEnding(layout, _) => Some(layout.way_on()),
        Notice::MayRepeat(..) => Some(
            "Before the clock gets there, remove the rows that have such IDs, or give this \
             server a shard that was not in use then."
                .into(),
        ),
    };
    match warning_hint {
        Some(hint) => warn(notice.to_string(), hint),
        None => {
            let code = ERRCODE_SUCCESSFUL_COMPLETION;
            send(ErrorReport::new(code, notice.to_string(), ORIGIN), PgLogLevel::LOG);
        }
    }
}

#[cold]
pub(super) fn warn(message: String, hint: String) {
    send(ErrorReport::new(ERRCODE_WARNING, message, ORIGIN).set_hint(hint), PgLogLevel::WARNING);
}

fn send(report: ErrorReport, level: PgLogLevel) {
    // SAFETY: this is HOLD_INTERRUPTS. A report ends by checking for a cancel, which would
    // otherwise jump over Rust frames.
    unsafe {
        pg_sys::InterruptHoldoffCount += 1;
        report.report(level);
        pg_sys::InterruptHoldoffCount -= 1;
    }
}
