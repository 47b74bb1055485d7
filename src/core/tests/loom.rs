//! The real generator under every interleaving of two backends, up to a bound on preemptions.

#![cfg(loom)]

mod support;

use loom::thread;
use snowflake_id_core::generator::{Clock, Generator};
use snowflake_id_core::lease::{Keeper, Record};
use snowflake_id_core::settings::{ClockPolicy, Settings};
use snowflake_id_core::time::HOUR_MS;
use std::rc::Rc;
use support::{Database, Etcd, Machine, Run, START_MS, narrow, pooled, settings};

struct World {
    machine: Rc<Machine>,
    run: Run,
    settings: Settings,
}

impl World {
    fn new(settings: Settings) -> Rc<Self> {
        let machine = Machine::new();
        Rc::new(Self { run: Run::start(&machine, 0), machine, settings })
    }

    fn backend(&self, index: usize) -> Generator<'_, Database> {
        self.run.backend(index, &self.settings)
    }

    fn issue(&self, index: usize) -> i64 {
        self.backend(index).next(narrow(1).into(), None).unwrap()
    }

    fn spawn<T: 'static>(self: &Rc<Self>, work: fn(&World) -> T) -> thread::JoinHandle<T> {
        let world = Rc::clone(self);
        thread::spawn(move || work(&world))
    }
}

fn time_of(id: i64) -> i64 {
    narrow(1).decode(id).unwrap().time_ms
}

fn model(test: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(2);
    builder.max_branches = 100_000;
    builder.check(test);
}

#[test]
fn two_backends_never_claim_one_id() {
    model(|| {
        let world = World::new(settings());
        let earlier = [world.issue(0), world.issue(1)];
        let other = world.spawn(|world| [world.issue(1), world.issue(1)]);
        let (ours, theirs) = ([world.issue(0), world.issue(0)], other.join().unwrap());
        assert!(earlier[0] < earlier[1] && earlier[1] < ours[0].min(theirs[0]));
        assert!(ours[0] < ours[1] && theirs[0] < theirs[1]);
        assert!(ours.iter().all(|id| !theirs.contains(id)));
    });
}

#[test]
fn a_preempted_backend_sees_no_step_back() {
    for reading in 1..=3 {
        model(move || {
            let world = World::new(Settings { clock_policy: ClockPolicy::Error, ..settings() });
            assert!(world.issue(0) < world.issue(1));
            world.machine.pass(1);
            world.machine.preempt_after_readings.set(reading);
            let other = world.spawn(|world| {
                world.machine.pass(1);
                world.issue(1)
            });
            assert_ne!(world.issue(0), other.join().unwrap());
            assert_eq!(world.backend(0).status(&support::FenceAt(0)).clock_regressions, 0);
        });
    }
}

#[test]
fn a_step_back_is_counted_once() {
    model(|| {
        let world = World::new(settings());
        assert!(world.issue(0) < world.issue(1));
        world.machine.step_clock(-HOUR_MS);
        let other = world.spawn(|world| world.issue(1));
        assert_ne!(world.issue(0), other.join().unwrap());
        assert_eq!(world.backend(0).status(&support::FenceAt(0)).clock_regressions, 1);
    });
}

#[test]
fn no_backend_slips_under_an_inherited_floor() {
    model(|| {
        let world = World::new(settings());
        world.machine.fence(0).set(START_MS + 400);
        let other = world.spawn(|world| world.issue(1));
        let ids = [world.issue(0), other.join().unwrap()];
        assert_ne!(ids[0], ids[1]);
        assert!(
            ids.iter()
                .all(|&id| (START_MS + 400..world.machine.fence(0).get()).contains(&time_of(id)))
        );
    });
}

#[test]
fn a_released_ceiling_covers_every_id_that_was_returned() {
    model(|| release_while_issuing(1));
}

#[test]
fn a_released_ceiling_covers_the_open_tick() {
    model(|| release_while_issuing(0));
}

fn release_while_issuing(pause_ms: i64) {
    let (world, mut etcd) = (World::new(pooled("0")), Etcd::default());
    let mut keeper = Keeper::start(&world.run.shared, &*world.machine, "host".into());
    keeper.step(&mut etcd, &world.settings);
    world.issue(1);
    world.machine.pass(pause_ms);
    let other = world.spawn(|world| world.backend(1).next(narrow(1).into(), None));
    keeper.release(&mut etcd);
    let ceiling_ms = Record::parse(&etcd.records[&0]).unwrap().ceiling_ms;
    assert!(other.join().unwrap().ok().is_none_or(|id| time_of(id) < ceiling_ms));
}

#[test]
fn a_claim_under_way_does_not_undo_a_reset() {
    model(|| {
        let world = World::new(settings());
        world.issue(1);
        world.machine.step_clock(-HOUR_MS);
        let other = world.spawn(|world| world.issue(1));
        world.backend(0).reset_clock().unwrap();
        other.join().unwrap();
        assert!(world.backend(0).status(&support::FenceAt(0)).lead_ms <= 500);
        assert!(time_of(world.issue(0)) <= world.machine.wall_ms() + 500);
    });
}
