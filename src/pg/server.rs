//! The server's clocks, sleep, and facts about the current transaction.

use super::report;
use pgrx::pg_sys;
use snowflake_id_core::generator::{Clock, Notice, SleepReason};
use snowflake_id_core::shard_map::ServerNames;
use snowflake_id_core::{Error, Result};
use std::ffi::CStr;

#[cfg(target_os = "linux")]
const MONOTONIC: libc::clockid_t = libc::CLOCK_BOOTTIME;
#[cfg(not(target_os = "linux"))]
const MONOTONIC: libc::clockid_t = libc::CLOCK_MONOTONIC;

pub struct Server;

impl Clock for Server {
    #[inline(always)]
    fn wall_ms(&self) -> i64 {
        milliseconds(read_clock(libc::CLOCK_REALTIME))
    }

    fn monotonic_ms(&self) -> i64 {
        milliseconds(read_clock(MONOTONIC))
    }

    fn notify(&self, notice: Notice) {
        report::notify(notice);
    }
}

pub(super) fn sleep(ms: i64, reason: SleepReason) {
    let events = pg_sys::WL_LATCH_SET | pg_sys::WL_TIMEOUT | pg_sys::WL_EXIT_ON_PM_DEATH;
    // SAFETY: every process that runs this library's functions has its latch.
    unsafe {
        pg_sys::WaitLatch(pg_sys::MyLatch, events as i32, ms, wait_event(reason));
        pg_sys::ResetLatch(pg_sys::MyLatch);
    }
    check_for_interrupts();
}

#[inline(always)]
fn read_clock(clock: libc::clockid_t) -> libc::timespec {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live timespec. With these clocks the call cannot fail.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time
}

#[inline(always)]
fn milliseconds(time: libc::timespec) -> i64 {
    time.tv_sec * 1000 + i64::from(time.tv_nsec as u32 / 1_000_000)
}

pub fn wall_ns() -> i128 {
    let time = read_clock(libc::CLOCK_REALTIME);
    i128::from(time.tv_sec) * 1_000_000_000 + i128::from(time.tv_nsec)
}

#[cfg(any(feature = "pg15", feature = "pg16"))]
fn wait_event(_: SleepReason) -> u32 {
    pg_sys::PG_WAIT_EXTENSION
}

#[cfg(not(any(feature = "pg15", feature = "pg16")))]
fn wait_event(reason: SleepReason) -> u32 {
    let name = match reason {
        SleepReason::Clock => c"SnowflakeIdClock",
        SleepReason::Lease => c"SnowflakeIdLease",
    };
    // SAFETY: the name is a C string. A name that is known already gives its old number.
    unsafe { pg_sys::WaitEventExtensionNew(name.as_ptr()) }
}

/// Cancels the running statement after that long, or with None only as `statement_timeout` says. That is never extended.
pub fn limit_statement(after_ms: Option<i32>) {
    // pgrx does not bind them.
    unsafe extern "C-unwind" {
        fn enable_timeout_at(timeout: u32, at: pg_sys::TimestampTz);
        fn disable_timeout(timeout: u32, keep_indicator: bool);
    }
    /// Its place in `TimeoutId`, in PostgreSQL 15 to 18.
    const STATEMENT_TIMEOUT: u32 = 3;
    // SAFETY: PostgreSQL registers that timeout in every backend, and turns it off when the statement ends.
    unsafe {
        let after = |start: i64, ms: i32| start + i64::from(ms) * 1000;
        let configured = Some(pg_sys::StatementTimeout)
            .filter(|&it| it > 0)
            .map(|it| after(pg_sys::GetCurrentStatementStartTimestamp(), it));
        let deadline = configured
            .into_iter()
            .chain(after_ms.map(|it| after(pg_sys::GetCurrentTimestamp(), it)))
            .min();
        pg_sys::ffi::pg_guard_ffi_boundary(|| match deadline {
            Some(at) => enable_timeout_at(STATEMENT_TIMEOUT, at),
            None => disable_timeout(STATEMENT_TIMEOUT, false),
        });
    }
}

pub fn check_for_interrupts() {
    pgrx::check_for_interrupts!();
}

pub fn strong_random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    // SAFETY: the buffer has the length given.
    let filled = unsafe { pg_sys::pg_strong_random(bytes.as_mut_ptr().cast(), N) };
    if filled { Ok(bytes) } else { Err(Error::NoRandomness) }
}

pub fn pid() -> i32 {
    // SAFETY: set once, as the process starts.
    unsafe { pg_sys::MyProcPid }
}

pub fn names() -> ServerNames {
    // SAFETY: both are set once, as the server starts; cluster_name is never null.
    let (port, cluster_name) =
        unsafe { (pg_sys::PostPortNumber, CStr::from_ptr(pg_sys::cluster_name)) };
    ServerNames {
        host: gethostname::gethostname().to_string_lossy().into(),
        port: port as u16,
        cluster_name: cluster_name.to_string_lossy().into(),
    }
}

pub fn is_standby() -> bool {
    // SAFETY: it only reads shared state.
    unsafe { pg_sys::RecoveryInProgress() }
}

/// Every transaction on a standby is read-only, so one flag covers both.
#[inline(always)]
pub fn require_read_write() -> Result<()> {
    // SAFETY: a plain flag, which only this process writes.
    if unsafe { pg_sys::XactReadOnly } { Err(read_only()) } else { Ok(()) }
}

#[cold]
fn read_only() -> Error {
    Error::ReadOnly(if is_standby() { "on a standby" } else { "in a read-only transaction" })
}

/// A number for the current transaction of this backend; never zero inside one.
#[inline(always)]
pub fn local_transaction() -> u32 {
    // SAFETY: a backend has its PGPROC, and alone writes this field of it.
    let process = unsafe { pg_sys::MyProc };
    #[cfg(any(feature = "pg15", feature = "pg16"))]
    // SAFETY: as above.
    return unsafe { (*process).lxid };
    #[cfg(not(any(feature = "pg15", feature = "pg16")))]
    // SAFETY: as above.
    return unsafe { (*process).vxid.lxid };
}

pub fn may_read_all_stats() -> bool {
    let role = pg_sys::Oid::from(pg_sys::ROLE_PG_READ_ALL_STATS);
    // SAFETY: a catalog look-up, inside a transaction.
    unsafe { pg_sys::has_privs_of_role(pg_sys::GetUserId(), role) }
}
