//! A backend's slot in shared memory: it alone writes there, and the monitoring views read.

use crate::sync::{AtomicI64, Relaxed, pin_layout};

/// A number that only its own backend writes, so that it needs no ordering and no locked add.
#[derive(Default)]
#[repr(transparent)]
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

/// Which shard is this server's, and up to what time. A change of the shared generation voids it.
#[derive(Default)]
#[repr(C)]
pub struct Permit {
    /// The shared generation in which it was drawn, or `NONE`.
    pub(super) generation: Own,
    /// This server's own shard, or `NONE`.
    pub(super) shard: Own,
    pub(super) lease_ceiling_ms: Own,
}

pin_layout!(Permit, 24 bytes { generation: 0, shard: 8, lease_ceiling_ms: 16 });

impl Permit {
    /// For when a setting has changed.
    pub fn forget(&self) {
        self.generation.set(NONE);
    }
}

/// What a backend last saw of its database's fence.
#[derive(Default)]
#[repr(C)]
pub struct KnownFence {
    /// Zero until it has been read, which lets no claim through.
    pub(super) ceiling_ms: Own,
    /// The ID time from which to try raising the fence; never past its ceiling.
    pub(super) due_ms: Own,
}

pin_layout!(KnownFence, 16 bytes { ceiling_ms: 0, due_ms: 8 });

impl KnownFence {
    /// For when a raise of the fence may have been undone.
    pub fn forget(&self) {
        self.ceiling_ms.set(0);
        self.due_ms.set(0);
    }
}

#[derive(Default)]
#[repr(C, align(128))]
pub struct Slot {
    pub permit: Permit,
    pub fence: KnownFence,
    last_id: Own,
    // These three count on across the backends that use this slot, so totals need no hand-over.
    ids_issued: Own,
    pub(super) waits: Own,
    pub(super) sequence_overflows: Own,
    ids_issued_before: Own,
    waits_before: Own,
    pid: Own,
}

pin_layout!(Slot, 128 bytes {
    permit: 0,
    fence: 24,
    last_id: 40,
    ids_issued: 48,
    waits: 56,
    sequence_overflows: 64,
    ids_issued_before: 72,
    waits_before: 80,
    pid: 88,
});

impl Slot {
    pub fn attach(&self, pid: i32) {
        self.permit.forget();
        self.fence.forget();
        self.last_id.set(NONE);
        self.ids_issued_before.set(self.ids_issued.get());
        self.waits_before.set(self.waits.get());
        self.pid.set(pid.into());
    }

    pub fn detach(&self) {
        self.pid.set(0);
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

    /// The IDs issued by the backend that has this slot now.
    pub fn backend_ids_issued(&self) -> i64 {
        self.ids_issued.get() - self.ids_issued_before.get()
    }

    pub fn backend_waits(&self) -> i64 {
        self.waits.get() - self.waits_before.get()
    }
}

impl Counts {
    /// The totals of every backend of this run, gone or alive.
    pub fn total(slots: &[Slot]) -> Self {
        let sum = |field: fn(&Slot) -> &Own| slots.iter().map(|it| field(it).get()).sum();
        Self {
            ids_issued: sum(|it| &it.ids_issued),
            waits: sum(|it| &it.waits),
            sequence_overflows: sum(|it| &it.sequence_overflows),
        }
    }
}
