//! The server as the generator's host.

use super::server::{self, Server};
use super::{catalog, fence, healing, shmem, worker};
use snowflake_id_core::Result;
use snowflake_id_core::generator::{Fence, Gaps, Host, IfBusy, SleepReason, Subscriptions};
use std::ops::RangeInclusive;

impl Host for Server {
    fn sleep(&self, ms: i64, reason: SleepReason) {
        server::sleep(ms, reason);
    }

    fn with_fence<T>(
        &self,
        if_busy: IfBusy,
        work: impl FnOnce(&dyn Fence) -> T,
    ) -> Result<Option<T>> {
        fence::with_lock(if_busy, work)
    }

    fn stored_until_ms(
        &self,
        times_ms: RangeInclusive<i64>,
        owns_shard: &dyn Fn(i64) -> bool,
    ) -> Option<i64> {
        healing::stored_until_ms(times_ms, owns_shard)
    }

    fn subscriptions(&self) -> Subscriptions {
        healing::subscriptions()
    }

    fn gaps(&self) -> &Gaps {
        shmem::segment().gaps
    }

    fn start_lease_worker(&self) {
        worker::start_if_missing();
    }

    fn database_name(&self, database: u32) -> String {
        catalog::database_name(database.into())
    }
}
