//! What the generator needs from the server that it runs in.

use super::Gaps;
use crate::time::{Span, Utc};
use crate::{Layout, Result};
use std::ops::RangeInclusive;

pub trait Clock {
    fn wall_ms(&self) -> i64;
    /// Never steps, and runs on while the machine is suspended.
    fn monotonic_ms(&self) -> i64;
    fn notify(&self, notice: Notice);
}

pub trait Host: Clock {
    /// Sleeps for at most `ms`. A cancel leaves by unwinding.
    fn sleep(&self, ms: i64, reason: SleepReason);
    /// Runs `work` under the lock of this database's fence. None if it was busy and skipped.
    fn with_fence<T>(
        &self,
        if_busy: IfBusy,
        work: impl FnOnce(&dyn Fence) -> T,
    ) -> Result<Option<T>>;
    /// A time past this database's keys that have one of these times and one of these shards, if it finds any soon.
    fn stored_until_ms(
        &self,
        times_ms: RangeInclusive<i64>,
        owns_shard: &dyn Fn(i64) -> bool,
    ) -> Option<i64>;
    fn subscriptions(&self) -> Subscriptions;
    fn gaps(&self) -> &Gaps;
    fn start_lease_worker(&self);
    /// In printable ASCII.
    fn database_name(&self, database: u32) -> String;
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Subscriptions {
    pub exist: bool,
    /// A number that changes when one is made or dropped; zero if there is no trace of any.
    pub last_change: u64,
}

/// One database's stored ceiling.
pub trait Fence {
    fn database(&self) -> u32;
    fn read(&self) -> i64;
    /// Otherwise its value was there when the server began to take writes.
    fn was_set_in_this_run(&self) -> bool;
    /// Returns only once the value would survive a crash.
    fn write(&self, ceiling_ms: i64);
}

/// What to do about a lock that another backend holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfBusy {
    Queue,
    Skip,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SleepReason {
    Clock,
    Lease,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Notice {
    #[error("snowflake_id: the clock stepped back by {0}")]
    ClockSteppedBack(Span),
    #[error("snowflake_id: the fence of database \"{0}\" moved the time of new IDs ahead by {1}")]
    FenceMovedTime(String, Span),
    #[error("layout {0} runs out at {1}")]
    LayoutEnding(Layout, Utc),
    #[error("IDs with times from {0} to {1} may now be issued a second time")]
    MayRepeat(Utc, Utc),
    #[error("snowflake_id: {0}")]
    Lease(String),
    #[error("snowflake_id: {0}")]
    Other(String),
}
