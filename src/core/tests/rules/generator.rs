use crate::support::{DATABASES, FenceAt, Machine, Run, START_MS, narrow, settings};
use proptest::prelude::*;
use snowflake_id_core::generator::{Clock, Notice};
use snowflake_id_core::layout::{Spec, TWITTER};
use snowflake_id_core::settings::{ClockPolicy, Settings};
use snowflake_id_core::time::{HOUR_MS, Span, YEAR_MS};
use snowflake_id_core::{Error, Layout};
use std::collections::HashMap;
use std::rc::Rc;

#[derive(Clone, Debug)]
enum Event {
    Issue { backend: usize, tick_ms: i64, shard: Option<i64>, count: usize },
    Pass(i64),
    StepClock(i64),
    Crash,
    FenceBusy(u64),
    Advance(i64),
}

fn any_event() -> impl Strategy<Value = Event> {
    let ticks = prop::sample::select(vec![1, 10, 100, 1000]);
    let steps = prop_oneof![-10..10i64, -3000..3000i64, -HOUR_MS..HOUR_MS];
    prop_oneof![
        6 => (0..2 * DATABASES, ticks, prop::option::of(1..4i64), 1..30usize)
            .prop_map(|(backend, tick_ms, shard, count)| Event::Issue { backend, tick_ms, shard, count }),
        2 => (0..1500i64).prop_map(Event::Pass),
        3 => steps.prop_map(Event::StepClock),
        2 => Just(Event::Crash),
        2 => any::<u64>().prop_map(Event::FenceBusy),
        1 => (-2000..20_000i64).prop_map(Event::Advance),
    ]
}

fn time_of(layout: Layout, id: i64) -> i64 {
    layout.decode(id).unwrap().time_ms
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn ids_rise_and_tell_the_time_under_any_clock_and_crashes(
        events in prop::collection::vec(any_event(), 1..60),
        max_lead_ms in prop::sample::select(vec![0, 3, 500]),
        clock_policy in prop::sample::select(vec![ClockPolicy::Continue, ClockPolicy::Wait, ClockPolicy::Error]),
    ) {
        let (machine, settings) = (Machine::new(), Settings { max_lead_ms, clock_policy, ..settings() });
        let mut run = Run::start(&machine, 0);
        // Across a crash, each database has only its own fence to go by.
        let (mut highest, mut highest_of_run) = (HashMap::new(), HashMap::new());
        for event in events {
            match event {
                Event::Issue { backend, tick_ms, shard, count } => for _ in 0..count {
                    let (generator, layout, called_ms) = (run.backend(backend, &settings), narrow(tick_ms), machine.wall_ms());
                    let id = match generator.next(layout.into(), shard) {
                        Err(Error::ClockBehind(_)) if clock_policy != ClockPolicy::Continue => continue,
                        outcome => outcome.unwrap(),
                    };
                    let (database, series) = (backend / 2, (tick_ms, shard.unwrap_or(1)));
                    prop_assert!(highest.insert((database, series), id) < Some(id));
                    prop_assert!(highest_of_run.insert(series, id) < Some(id));
                    prop_assert!(time_of(layout, id) + tick_ms > called_ms);
                    prop_assert!(time_of(layout, id) < machine.fence(database).get());
                },
                Event::Pass(ms) => machine.pass(ms),
                Event::StepClock(ms) => machine.step_clock(ms),
                Event::Crash => (run, highest_of_run) = (Run::start(&machine, 0), HashMap::new()),
                Event::FenceBusy(tries) => machine.busy_tries.set(tries),
                Event::Advance(ms) => {
                    let id = narrow(1).last_id_at(machine.wall_ms() + ms);
                    if run.backend(0, &settings).advance(id, narrow(1)).is_ok() {
                        highest.entry((0, (1, 1))).and_modify(|it: &mut i64| *it = id.max(*it)).or_insert(id);
                    }
                }
            }
            prop_assert!(run.backend(0, &settings).status(&FenceAt(0)).lead_ms <= max_lead_ms);
        }
    }
}

#[test]
fn restarts_do_not_ratchet_time_ahead() {
    let (machine, settings) =
        (Machine::new(), Settings { clock_policy: ClockPolicy::Error, ..settings() });
    for _ in 0..20 {
        let run = Run::start(&machine, 0);
        for _ in 0..2000 {
            let id = run.backend(0, &settings).next(narrow(1).into(), None).unwrap();
            assert!(time_of(narrow(1), id) <= machine.wall_ms() + 500);
        }
    }
}

#[test]
fn pushed_time_keeps_pace_with_the_monotonic_clock() {
    let (machine, settings) = (Machine::new(), settings());
    let run = Run::start(&machine, 0);
    let generator = run.backend(0, &settings);
    generator.next(narrow(1).into(), None).unwrap();
    machine.step_clock(-HOUR_MS);
    machine.pass(60_000);
    let last = (0..20_000).map(|_| generator.next(narrow(1).into(), None).unwrap()).max().unwrap();
    let (pushed_ms, waited_ms) =
        (time_of(narrow(1), last) - 500 - START_MS, machine.monotonic_ms() - 60_000);
    assert!(
        pushed_ms >= 9000 && (waited_ms..=waited_ms + 20).contains(&pushed_ms),
        "{pushed_ms} {waited_ms}"
    );
    assert_eq!(machine.notices.lock().unwrap().len(), 1);
}

#[test]
fn a_refused_jump_leaves_no_trace() {
    let (machine, settings) = (Machine::new(), settings());
    let run = Run::start(&machine, 0);
    let generator = run.backend(0, &settings);
    let before = (generator.next(TWITTER.into(), None).unwrap(), machine.fence(0).get());
    machine.step_clock(10 * YEAR_MS);
    assert!(matches!(generator.next(TWITTER.into(), None), Err(Error::ClockJumped(_))));
    machine.step_clock(-10 * YEAR_MS);
    assert_eq!((generator.next(TWITTER.into(), None).unwrap() - 1, machine.fence(0).get()), before);
    assert_eq!(*machine.notices.lock().unwrap(), []);
}

#[test]
fn a_needless_reset_repeats_nothing() {
    let (machine, settings) = (Machine::new(), settings());
    let run = Run::start(&machine, 0);
    let generator = run.backend(0, &settings);
    let borrowed = (0..1000).map(|_| generator.next(narrow(1).into(), None).unwrap()).max();
    run.backend(1, &settings).reset_clock().unwrap();
    assert!(generator.next(narrow(1).into(), None).ok() > borrowed);
    assert!(!machine.notices.lock().unwrap().iter().any(|it| matches!(it, Notice::MayRepeat(..))));
}

#[test]
fn any_stored_fence_is_obeyed_or_refused() {
    for stored_ms in [i64::MIN, -1, 0, 1, START_MS + YEAR_MS, 1 << 43, i64::MAX] {
        let (machine, settings) = (Machine::new(), settings());
        machine.fence(0).set(stored_ms);
        let run = Run::start(&machine, 0);
        match run.backend(0, &settings).next(TWITTER.into(), None) {
            Ok(id) => assert!(time_of(TWITTER, id) >= stored_ms),
            Err(error) => {
                assert!(matches!(error, Error::FenceAhead { .. }) && stored_ms > START_MS)
            }
        }
        assert_eq!(run.backend(0, &settings).status(&FenceAt(0)).steady_ms, START_MS);
    }
}

#[test]
fn a_floor_closes_the_open_tick() {
    let (machine, settings) = (Machine::new(), settings());
    let run = Run::start(&machine, 0);
    let generator = run.backend(0, &settings);
    generator.next(narrow(1000).into(), None).unwrap();
    generator.advance(narrow(1).last_id_at(START_MS), narrow(1)).unwrap();
    machine.pass(1);
    assert!(time_of(narrow(1000), generator.next(narrow(1000).into(), None).unwrap()) > START_MS);
}

#[test]
fn a_busy_fence_is_passed_by_until_its_ceiling_is_reached() {
    let (machine, settings) = (Machine::new(), settings());
    let run = Run::start(&machine, 0);
    machine.busy_tries.set(u64::MAX);
    for elapsed_ms in 0..1200 {
        let id = run.backend(0, &settings).next(TWITTER.into(), None).unwrap();
        assert_eq!(time_of(TWITTER, id), START_MS + elapsed_ms);
        assert_eq!(machine.fence(0).get(), START_MS + if elapsed_ms < 1000 { 1000 } else { 2000 });
        machine.pass(1);
    }
    assert_eq!(machine.busy_tries.get().leading_zeros(), 50);
}

#[test]
fn only_the_database_of_a_foreign_fence_waits_for_it() {
    for (tick_ms, max_lead_ms) in [(1, 500), (1, 0), (10, 500), (100, 30), (1000, 500)] {
        let (machine, settings) = (Machine::new(), Settings { max_lead_ms, ..settings() });
        let run = Rc::new(Run::start(&machine, 0));
        let roomy = Layout::new(Spec { epoch_ms: 0, tick_ms, ..TWITTER.spec() }).unwrap();
        let bystander = {
            let (run, settings) = (Rc::clone(&run), settings.clone());
            move || {
                run.backend(2, &settings).next(roomy.into(), None).unwrap();
                assert_eq!(run.backend(2, &settings).slot.backend_waits(), 0, "{tick_ms} ms");
            }
        };
        bystander();
        machine.during_naps.set(Some(Box::new(bystander.clone())));
        for _ in 0..20 {
            let stored_ms = machine.wall_ms() + 993;
            machine.fence(0).set(stored_ms);
            let owner = run.backend(0, &settings);
            owner.slot.fence.forget();
            assert!(time_of(TWITTER, owner.next(TWITTER.into(), None).unwrap()) >= stored_ms);
            bystander();
        }
    }
}

#[test]
fn a_fence_that_moves_time_is_named_until_the_clock_catches_up() {
    let (machine, settings) = (Machine::new(), settings());
    let run = Run::start(&machine, 0);
    let blamed = |backend, fence_ms| {
        run.backend(backend, &settings).status(&FenceAt(fence_ms)).moved_ahead_by
    };
    machine.fence(1).set(START_MS + HOUR_MS + 1000);
    assert_eq!(blamed(2, machine.fence(1).get()).unwrap(), "this database");
    run.backend(2, &settings).next(TWITTER.into(), None).unwrap();
    assert_eq!(blamed(0, 0).unwrap(), "database \"db6\"");
    assert_eq!(
        *machine.notices.lock().unwrap(),
        [Notice::FenceMovedTime("db6".into(), Span(HOUR_MS))]
    );
    machine.pass(HOUR_MS);
    assert_eq!(blamed(0, 0), None);
}

#[test]
fn the_next_id_is_the_first_that_has_yet_to_be_passed() {
    let (machine, settings) = (Machine::new(), settings());
    for _crash in 0..3 {
        let run = Run::start(&machine, 0);
        let generator = run.backend(0, &settings);
        let is_ahead = |id| generator.has_yet_to_pass(id, narrow(10), generator.host).unwrap();
        for _ in 0..200 {
            let id = generator.next(narrow(10).into(), None).unwrap();
            assert!(!is_ahead(id) && is_ahead(if id % 2 == 0 { id + 1 } else { id + 2047 }));
        }
        let last = generator.slot.last_id().unwrap();
        machine.step_clock(-HOUR_MS);
        let after_crash = Run::start(&machine, 0);
        let generator = after_crash.backend(0, &settings);
        assert!(!generator.has_yet_to_pass(last, narrow(10), generator.host).unwrap());
    }
}
