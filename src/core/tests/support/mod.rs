//! A simulated server: a clock that tests set, fences that outlive crashes, and an etcd.

#![allow(dead_code)]

use snowflake_id_core::generator::{
    Clock, Fence, Gaps, Generator, Host, IfBusy, Notice, Shared, Shortcut, SleepReason, Slot,
    Subscriptions,
};
use snowflake_id_core::lease::Registry;
use snowflake_id_core::lease::problem::Problem;
use snowflake_id_core::lease::{Store, Swap};
use snowflake_id_core::settings::{ClockPolicy, Settings, ShardSource};
use snowflake_id_core::time::DAY_MS;
use snowflake_id_core::{Layout, Result};
use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::rc::Rc;

#[cfg(loom)]
use loom::sync::Mutex;
#[cfg(not(loom))]
use std::sync::Mutex;

pub const DATABASES: usize = if cfg!(loom) { 1 } else { 2 };
pub const START_MS: i64 = 1_800_000_000_000;

pub fn settings() -> Settings {
    Settings {
        shard_id: Some(1),
        shard_source: ShardSource::Setting,
        fleet: Default::default(),
        entry_open_to_copies: None,
        refusal: None,
        shard_is_local: false,
        logical_shards: "2-3".parse().unwrap(),
        inherited: Default::default(),
        keep_in_copies: false,
        max_lead_ms: 500,
        clock_policy: ClockPolicy::Continue,
        max_clock_wait_ms: 500,
        max_clock_jump_ms: 7 * DAY_MS,
        lease_pool: None,
        registry: Registry::Etcd,
        lease_ttl_ms: 3000,
        lease_rest_ms: 0,
        lost_setting: None,
    }
}

pub fn pooled(pool: &str) -> Settings {
    let logical_shards = Default::default();
    Settings {
        shard_id: None,
        shard_source: ShardSource::Unset,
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
    fences: [StoredFence; DATABASES],
    /// A bit for each coming try of a fence's lock, lowest first: whether it finds the lock busy.
    pub busy_tries: Cell<u64>,
    /// Counts down to a switch of threads, which loom does not try just there of its own accord.
    pub preempt_after_readings: Cell<u32>,
    /// What the other backends do while one sleeps.
    pub during_naps: Cell<Option<Box<dyn Fn()>>>,
    pub highest_key_ms: Cell<i64>,
    pub is_subscriber: Cell<bool>,
    pub sets_fences_by_hand: Cell<bool>,
    pub notices: std::sync::Mutex<Vec<Notice>>,
}

#[derive(Default)]
struct StoredFence {
    lock: Mutex<()>,
    ceiling_ms: Cell<i64>,
}

/// A database of a machine: the host of the backends that are connected to it.
pub struct Database {
    machine: Rc<Machine>,
    gaps: Rc<Gaps>,
    number: usize,
}

impl Machine {
    pub fn new() -> Rc<Self> {
        Rc::default()
    }

    pub fn fence(&self, database: usize) -> &Cell<i64> {
        &self.fences[database].ceiling_ms
    }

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

impl Clock for Database {
    fn wall_ms(&self) -> i64 {
        self.machine.wall_ms()
    }

    fn monotonic_ms(&self) -> i64 {
        self.machine.monotonic_ms()
    }

    fn notify(&self, notice: Notice) {
        self.machine.notify(notice);
    }
}

impl Host for Database {
    fn sleep(&self, ms: i64, _: SleepReason) {
        if let Some(work) = self.machine.during_naps.take() {
            work();
            self.machine.during_naps.set(Some(work));
        }
        // Loom explores every nap, so there one nap ends any wait.
        self.machine.pass(if cfg!(loom) { 1000 } else { ms });
        #[cfg(loom)]
        loom::thread::yield_now();
    }

    fn with_fence<T>(
        &self,
        if_busy: IfBusy,
        work: impl FnOnce(&dyn Fence) -> T,
    ) -> Result<Option<T>> {
        let (busy_tries, lock) = (&self.machine.busy_tries, &self.machine.fences[self.number].lock);
        let held = match if_busy {
            IfBusy::Queue => Some(lock.lock().unwrap()),
            IfBusy::Skip if busy_tries.replace(busy_tries.get() >> 1) & 1 == 1 => None,
            IfBusy::Skip => lock.try_lock().ok(),
        };
        Ok(held.map(|_held| work(self)))
    }

    fn stored_until_ms(
        &self,
        times_ms: RangeInclusive<i64>,
        _: &dyn Fn(i64) -> bool,
    ) -> Option<i64> {
        Some(self.machine.highest_key_ms.get()).filter(|it| times_ms.contains(it)).map(|it| it + 1)
    }

    fn subscriptions(&self) -> Subscriptions {
        Subscriptions { exist: self.machine.is_subscriber.get(), last_change: 0 }
    }

    fn gaps(&self) -> &Gaps {
        &self.gaps
    }

    fn start_lease_worker(&self) {}

    fn database_name(&self, database: u32) -> String {
        format!("db{database}")
    }
}

impl Fence for Database {
    fn database(&self) -> u32 {
        self.number as u32 + 5
    }

    fn read(&self) -> i64 {
        self.machine.fence(self.number).get()
    }

    fn was_set_in_this_run(&self) -> bool {
        self.machine.sets_fences_by_hand.get()
    }

    fn write(&self, ceiling_ms: i64) {
        self.machine.fence(self.number).set(ceiling_ms);
    }
}

struct Backend {
    database: Database,
    slot: Slot,
    shortcut: Shortcut,
}

/// One run of a server. Backends 0 and 1 are in database 0, the next two in database 1.
pub struct Run {
    pub shared: Box<Shared>,
    backends: [Backend; 2 * DATABASES],
}

#[cfg(loom)]
fn new_gaps() -> Rc<Gaps> {
    Rc::default()
}

/// They would overflow a test's own stack on their way to the heap.
#[cfg(not(loom))]
fn new_gaps() -> Rc<Gaps> {
    let roomy = std::thread::Builder::new().stack_size(16 << 20);
    roomy.spawn(Box::<Gaps>::default).unwrap().join().unwrap().into()
}

impl Run {
    pub fn start(machine: &Rc<Machine>, token: u128) -> Self {
        let gaps = new_gaps();
        let backends = std::array::from_fn(|index| Backend {
            database: Database {
                machine: Rc::clone(machine),
                gaps: Rc::clone(&gaps),
                number: index / 2,
            },
            slot: Slot::default(),
            shortcut: Shortcut::default(),
        });
        let run = Self { shared: Box::default(), backends };
        run.shared.start(&**machine, token);
        run.backends.iter().for_each(|backend| backend.slot.attach(1));
        run
    }

    pub fn backend<'a>(&'a self, index: usize, settings: &'a Settings) -> Generator<'a, Database> {
        let Backend { database, slot, shortcut } = &self.backends[index];
        Generator { shared: &self.shared, slot, shortcut, settings, host: database }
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

/// A fence that is only looked at.
pub struct FenceAt(pub i64);

impl Fence for FenceAt {
    fn database(&self) -> u32 {
        0
    }

    fn read(&self) -> i64 {
        self.0
    }

    fn was_set_in_this_run(&self) -> bool {
        false
    }

    fn write(&self, _: i64) {
        unreachable!("a status writes nothing")
    }
}
