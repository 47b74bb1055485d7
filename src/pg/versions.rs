//! Calls whose form differs between PostgreSQL's versions, each behind one function.

use pgrx::pg_sys;
use std::ffi::c_int;

#[cfg(not(feature = "pg19"))]
pub(super) type CacheId = c_int;
#[cfg(feature = "pg19")]
pub(super) type CacheId = pg_sys::SysCacheIdentifier::Type;

/// A `timestamp` in the session's time zone, or an infinity where that is out of range.
pub(super) fn timestamp_as_instant(local: pg_sys::Timestamp) -> pg_sys::TimestampTz {
    // SAFETY: a conversion, which notes an overflow in its second argument.
    unsafe {
        #[cfg(not(feature = "pg19"))]
        return pg_sys::timestamp2timestamptz_opt_overflow(local, &mut 0);
        #[cfg(feature = "pg19")]
        return softly(|errors| pg_sys::timestamp2timestamptz_safe(local, errors));
    }
}

/// The same for a `date`.
pub(super) fn date_as_instant(date: pg_sys::DateADT) -> pg_sys::TimestampTz {
    // SAFETY: as above.
    unsafe {
        #[cfg(not(feature = "pg19"))]
        return pg_sys::date2timestamptz_opt_overflow(date, &mut 0);
        #[cfg(feature = "pg19")]
        return softly(|errors| pg_sys::date2timestamptz_safe(date, errors));
    }
}

#[cfg(feature = "pg19")]
fn softly<T>(work: impl FnOnce(*mut pg_sys::Node) -> T) -> T {
    let type_ = pg_sys::NodeTag::T_ErrorSaveContext;
    let mut errors = pg_sys::ErrorSaveContext { type_, ..Default::default() };
    work((&raw mut errors).cast())
}

/// Lets a background worker reload its settings and stop, as PostgreSQL's own do.
pub(super) fn handle_worker_signals() {
    #[cfg(any(feature = "pg15", feature = "pg16", feature = "pg17"))]
    use pg_sys::pqsignal;
    #[cfg(not(any(feature = "pg15", feature = "pg16", feature = "pg17")))]
    use pg_sys::pqsignal_be as pqsignal;
    // pgrx wraps these in its error guard, which must not run inside a signal handler.
    unsafe extern "C-unwind" {
        fn SignalHandlerForConfigReload(
            signal: c_int,
            #[cfg(feature = "pg19")] details: *const pg_sys::pg_signal_info,
        );
        fn SignalHandlerForShutdownRequest(
            signal: c_int,
            #[cfg(feature = "pg19")] details: *const pg_sys::pg_signal_info,
        );
    }
    // SAFETY: the handlers only set flags and the latch.
    unsafe {
        pqsignal(libc::SIGHUP, Some(SignalHandlerForConfigReload));
        pqsignal(libc::SIGTERM, Some(SignalHandlerForShutdownRequest));
    }
}

/// # Safety
/// The caller has pinned the buffer, and holds no lock on it.
pub(super) unsafe fn lock_for_reading(buffer: pg_sys::Buffer) {
    // SAFETY: as the caller promised.
    unsafe {
        #[cfg(not(feature = "pg19"))]
        pg_sys::LockBuffer(buffer, pg_sys::BUFFER_LOCK_SHARE as c_int);
        // This is all that LockBuffer() does there, which is inline and so not bound.
        #[cfg(feature = "pg19")]
        pg_sys::LockBufferInternal(buffer, pg_sys::BufferLockMode::BUFFER_LOCK_SHARE);
    }
}
