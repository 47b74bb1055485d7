//! The per-backend generator: one writer, read by the monitoring views.

use crate::sync::{AtomicI64, Relaxed};

/// A number that only its own backend writes, so that it needs no ordering and no locked add.
#[derive(Default)]
pub(super) struct Own(AtomicI64);

impl Own {
    #[inline]
    pub fn get(&self) -> i64 {
        self.0.load(Relaxed)
    }

    #[inline]
    pub fn set(&self, value: i64) {
        self.0.store(value, Relaxed);
    }

    #[inline]
    pub fn increment(&self) {
        self.set(self.get() + 1);
    }
}

pub(super) const NONE: i64 = -1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub ids_issued: i64,
    pub waits: i64,
    pub sequence_overflows: i64,
}

#[derive(Default)]
#[repr(align(128))]
pub struct Generator {
    /// The shared generation in which the next five fields were learnt, or `NONE`.
    pub(super) generation: Own,
    /// This server's own shard, or `NONE`.
    pub(super) shard: Own,
    pub(super) lease_ceiling_ms: Own,
    /// Zero until this backend has read the fence.
    pub(super) fence_ceiling_ms: Own,
    /// The ID time from which to try raising the fence; never past its ceiling.
    pub(super) fence_due_ms: Own,
    last_id: Own,
    // These three count on across the backends that use this slot, so totals need no hand-over.
    ids_issued: Own,
    pub(super) waits: Own,
    pub(super) sequence_overflows: Own,
    ids_issued_before: Own,
    waits_before: Own,
    pid: Own,
}

impl Generator {
    pub fn attach(&self, pid: i32) {
        self.forget_permit();
        self.forget_fence();
        self.last_id.set(NONE);
        self.ids_issued_before.set(self.ids_issued.get());
        self.waits_before.set(self.waits.get());
        self.pid.set(pid.into());
    }

    pub fn detach(&self) {
        self.pid.set(0);
    }

    /// For when a setting has changed.
    pub fn forget_permit(&self) {
        self.generation.set(NONE);
    }

    /// For when a raise of the fence may have been undone.
    pub fn forget_fence(&self) {
        self.fence_ceiling_ms.set(0);
        self.fence_due_ms.set(0);
    }

    #[inline]
    pub(super) fn count(&self, id: i64) -> i64 {
        self.ids_issued.increment();
        self.last_id.set(id);
        id
    }

    pub fn pid(&self) -> Option<i32> {
        Some(self.pid.get() as i32).filter(|&pid| pid != 0)
    }

    pub fn last_id(&self) -> Option<i64> {
        Some(self.last_id.get()).filter(|&id| id != NONE)
    }

    /// The IDs issued by the backend that has this generator now.
    pub fn backend_ids_issued(&self) -> i64 {
        self.ids_issued.get() - self.ids_issued_before.get()
    }

    pub fn backend_waits(&self) -> i64 {
        self.waits.get() - self.waits_before.get()
    }
}

impl Counts {
    /// The totals of every backend of this run, gone or alive.
    pub fn total(generators: &[Generator]) -> Self {
        let sum = |field: fn(&Generator) -> &Own| generators.iter().map(|g| field(g).get()).sum();
        Self {
            ids_issued: sum(|g| &g.ids_issued),
            waits: sum(|g| &g.waits),
            sequence_overflows: sum(|g| &g.sequence_overflows),
        }
    }
}
