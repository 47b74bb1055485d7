//! A simulated server: a clock that tests set, a fence that outlives crashes, and an etcd.

#![allow(dead_code)]

use snowflake_id_core::generator::{
    Clock, Fence, Generator, Host, Issuer, Notice, Shared, Shortcut, Wait,
};
use snowflake_id_core::lease::{Problem, Store, Swap};
use snowflake_id_core::settings::{ClockPolicy, Settings};
use snowflake_id_core::time::DAY_MS;
use snowflake_id_core::{Layout, Result};
use std::collections::BTreeMap;

#[cfg(loom)]
use loom::sync::Mutex;
#[cfg(not(loom))]
use std::sync::Mutex;

pub const START_MS: i64 = 1_800_000_000_000;

pub fn settings() -> Settings {
    Settings {
        shard_id: Some(1),
        shard_is_local: false,
        logical_shards: "2-3".parse().unwrap(),
        max_lead_ms: 500,
        clock_policy: ClockPolicy::Continue,
        max_clock_wait_ms: 500,
        max_clock_jump_ms: 7 * DAY_MS,
        lease_pool: None,
        lease_ttl_ms: 3000,
        lost_setting: None,
    }
}

pub fn pooled(pool: &str) -> Settings {
    let logical_shards = Default::default();
    Settings {
        shard_id: None,
        logical_shards,
        lease_pool: Some(pool.parse().unwrap()),
        ..settings()
    }
}

/// Two IDs a tick, so that tests soon borrow and wait.
pub fn narrow(tick_ms: i64) -> Layout {
    format!(r#"{{"epoch_ms": 0, "time_bits": 45, "sequence_bits": 1, "tick_ms": {tick_ms}}}"#)
        .parse()
        .unwrap()
}

#[derive(Default)]
struct Time {
    monotonic_ms: i64,
    offset_ms: i64,
}

/// All that survives a crash.
#[derive(Default)]
pub struct Machine {
    time: Mutex<Time>,
    fence_lock: Mutex<()>,
    fence_ms: std::sync::Mutex<i64>,
    /// Counts down to a switch of threads, which loom does not try just there of its own accord.
    pub preempt_after_readings: std::cell::Cell<u32>,
    pub notices: std::sync::Mutex<Vec<Notice>>,
}

impl Machine {
    pub fn pass(&self, ms: i64) {
        self.time.lock().unwrap().monotonic_ms += ms;
    }

    pub fn step_clock(&self, ms: i64) {
        self.time.lock().unwrap().offset_ms += ms;
    }
}

impl Clock for Machine {
    fn wall_ms(&self) -> i64 {
        let now_ms =
            self.time.lock().map(|time| START_MS + time.monotonic_ms + time.offset_ms).unwrap();
        #[cfg(loom)]
        if self.preempt_after_readings.replace(self.preempt_after_readings.get().saturating_sub(1))
            == 1
        {
            loom::thread::yield_now();
        }
        now_ms
    }

    fn monotonic_ms(&self) -> i64 {
        self.time.lock().unwrap().monotonic_ms
    }

    fn notify(&self, notice: Notice) {
        self.notices.lock().unwrap().push(notice);
    }
}

impl Host for Machine {
    fn sleep(&self, ms: i64, _: Wait) {
        // Loom explores every nap, so there one nap ends any wait.
        self.pass(if cfg!(loom) { 1000 } else { ms });
        #[cfg(loom)]
        loom::thread::yield_now();
    }

    fn with_fence<T>(&self, _wait: bool, work: impl FnOnce(&dyn Fence) -> T) -> Result<Option<T>> {
        let _held = self.fence_lock.lock().unwrap();
        Ok(Some(work(self)))
    }

    fn start_lease_worker(&self) {}
}

impl Fence for Machine {
    fn database(&self) -> u32 {
        5
    }

    fn read(&self) -> i64 {
        *self.fence_ms.lock().unwrap()
    }

    fn write(&self, ceiling_ms: i64) {
        *self.fence_ms.lock().unwrap() = ceiling_ms;
    }
}

pub trait Next {
    /// As the extension issues: by the shortcut if it can.
    fn next(self, layout: Layout, shard: Option<i64>) -> Result<i64>;
}

impl Next for Issuer<'_, Machine> {
    fn next(self, layout: Layout, shard: Option<i64>) -> Result<i64> {
        let layout = layout.into();
        self.next_in_open_tick(layout, shard).map_or_else(|| self.open_tick(layout, shard), Ok)
    }
}

/// One run of a server, with two backends.
pub struct Run {
    pub shared: Box<Shared>,
    generators: [Generator; 2],
    shortcuts: [Shortcut; 2],
}

impl Run {
    pub fn start(machine: &Machine, token: u128) -> Self {
        let run = Self {
            shared: Box::default(),
            generators: Default::default(),
            shortcuts: Default::default(),
        };
        run.shared.start(machine, token);
        run.generators.iter().for_each(|generator| generator.attach(1));
        run
    }

    pub fn backend<'a>(
        &'a self,
        index: usize,
        host: &'a Machine,
        settings: &'a Settings,
    ) -> Issuer<'a, Machine> {
        Issuer {
            shared: &self.shared,
            generator: &self.generators[index],
            shortcut: &self.shortcuts[index],
            settings,
            host,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Network {
    #[default]
    Up,
    Down,
    /// A write happens, but its answer is lost.
    LosesAnswers,
}

#[derive(Default)]
pub struct Etcd {
    pub records: BTreeMap<u32, Vec<u8>>,
    pub network: Network,
}

fn unreachable() -> Problem {
    Problem::Unreachable("simulated".into())
}

impl Store for Etcd {
    fn list(&mut self) -> std::result::Result<BTreeMap<u32, Vec<u8>>, Problem> {
        if self.network == Network::Down { Err(unreachable()) } else { Ok(self.records.clone()) }
    }

    fn swap(
        &mut self,
        shard: u32,
        expected: Option<&[u8]>,
        new: &[u8],
    ) -> std::result::Result<Swap, Problem> {
        let found = self.list()?.remove(&shard);
        if found.as_deref() != expected {
            return Ok(Swap::Found(found));
        }
        self.records.insert(shard, new.into());
        if self.network == Network::Up { Ok(Swap::Done) } else { Err(unreachable()) }
    }
}
