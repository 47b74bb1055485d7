//! What the lease worker tells the backends: its grant, or the problem that keeps it from one.

use crate::lease::problem::Problem;
use crate::sync::{AtomicBool, AtomicI32, AtomicI64, AtomicU8, AtomicU64};
use crate::sync::{SeqCst, Table, pin_layout, spin_loop, table_len};

const PROBLEM_BYTES: usize = table_len(1024);
/// How long a worker has to appear before a backend starts another.
const LAUNCH_GRACE_MS: i64 = 1000;

/// The right to issue IDs of `shard` with times from `floor_ms` and below `ceiling_ms`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grant {
    pub shard: u32,
    pub floor_ms: i64,
    pub ceiling_ms: i64,
}

/// The place in shared memory where the worker, its only writer, publishes both.
#[derive(Default)]
#[repr(C)]
pub struct Board {
    /// JSON, ended by a zero byte.
    problem: Table<AtomicU8, PROBLEM_BYTES>,
    run_token: [AtomicU64; 2],
    /// Odd while the problem and the next three fields are being written.
    version: AtomicU64,
    /// Stays after a grant ends, as the shard to prefer.
    shard: AtomicU64,
    floor_ms: AtomicI64,
    /// Zero without a grant.
    ceiling_ms: AtomicI64,
    next_launch_monotonic_ms: AtomicI64,
    worker_pid: AtomicI32,
    ever_granted: AtomicBool,
    required: AtomicBool,
}

pin_layout!(Board, 1088 bytes {
    problem: 0,
    run_token: 1024,
    version: 1040,
    shard: 1048,
    floor_ms: 1056,
    ceiling_ms: 1064,
    next_launch_monotonic_ms: 1072,
    worker_pid: 1080,
    ever_granted: 1084,
    required: 1085,
});

impl Board {
    pub fn grant(&self) -> Option<Grant> {
        self.snapshot(|| self.read_grant())
    }

    pub fn grant_and_problem(&self) -> (Option<Grant>, Option<Problem>) {
        let (grant, json) = self.snapshot(|| {
            let bytes = self.problem.0.iter().map(|byte| byte.load(SeqCst));
            (self.read_grant(), bytes.take_while(|&byte| byte != 0).collect::<Vec<u8>>())
        });
        (grant, serde_json::from_slice(&json).ok())
    }

    fn read_grant(&self) -> Option<Grant> {
        let shard = self.shard.load(SeqCst) as u32;
        let (floor_ms, ceiling_ms) = (self.floor_ms.load(SeqCst), self.ceiling_ms.load(SeqCst));
        (ceiling_ms != 0).then_some(Grant { shard, floor_ms, ceiling_ms })
    }

    fn snapshot<T>(&self, read: impl Fn() -> T) -> T {
        loop {
            let version = self.version.load(SeqCst);
            if version.is_multiple_of(2) {
                let value = read();
                if self.version.load(SeqCst) == version {
                    return value;
                }
            }
            spin_loop();
        }
    }

    pub(crate) fn publish(&self, grant: Option<Grant>, problem: Option<&Problem>) {
        let json = problem.and_then(|it| serde_json::to_vec(it).ok()).unwrap_or_default();
        self.version.fetch_add(1, SeqCst);
        if let Some(grant) = grant {
            self.shard.store(grant.shard.into(), SeqCst);
            self.floor_ms.store(grant.floor_ms, SeqCst);
            self.ever_granted.store(true, SeqCst);
        }
        self.ceiling_ms.store(grant.map_or(0, |it| it.ceiling_ms), SeqCst);
        for (cell, byte) in self.problem.0.iter().zip(json.into_iter().chain([0])) {
            cell.store(byte, SeqCst);
        }
        self.version.fetch_add(1, SeqCst);
    }

    pub(crate) fn last_shard(&self) -> Option<u32> {
        self.ever_granted.load(SeqCst).then(|| self.shard.load(SeqCst) as u32)
    }

    pub(crate) fn is_required(&self) -> bool {
        self.required.load(SeqCst)
    }

    pub(crate) fn set_required(&self, required: bool) {
        self.required.store(required, SeqCst);
    }

    pub fn has_worker(&self) -> bool {
        self.worker_pid.load(SeqCst) != 0
    }

    /// False if the server has its one worker already.
    pub fn become_worker(&self, pid: i32) -> bool {
        self.worker_pid.compare_exchange(0, pid, SeqCst, SeqCst).is_ok()
    }

    /// Frees the worker's place, if `pid` has it.
    pub fn leave(&self, pid: i32) {
        let _ = self.worker_pid.compare_exchange(pid, 0, SeqCst, SeqCst);
    }

    /// Whether the caller, of all who ask, should start a worker now.
    pub fn should_launch(&self, monotonic_ms: i64) -> bool {
        let due = |next_ms| (monotonic_ms >= next_ms).then_some(monotonic_ms + LAUNCH_GRACE_MS);
        !self.has_worker()
            && self.next_launch_monotonic_ms.fetch_update(SeqCst, SeqCst, due).is_ok()
    }

    pub(crate) fn set_run_token(&self, token: u128) {
        self.run_token[0].store((token >> 64) as u64, SeqCst);
        self.run_token[1].store(token as u64, SeqCst);
    }

    /// A random number that lasts for the run.
    #[inline]
    pub(crate) fn run_number(&self) -> u64 {
        self.run_token[1].load(SeqCst)
    }

    pub(crate) fn run_token(&self) -> String {
        self.run_token.iter().map(|half| format!("{:016x}", half.load(SeqCst))).collect()
    }
}
