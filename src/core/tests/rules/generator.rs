use crate::support::{Machine, Next, Run, START_MS, narrow, settings};
use proptest::prelude::*;
use snowflake_id_core::generator::{Clock, Fence, Notice};
use snowflake_id_core::layout::TWITTER;
use snowflake_id_core::settings::{ClockPolicy, Settings};
use snowflake_id_core::time::{HOUR_MS, YEAR_MS};
use snowflake_id_core::{Error, Layout};
use std::collections::HashMap;

#[derive(Clone, Debug)]
enum Event {
    Issue { backend: usize, tick_ms: i64, shard: Option<i64>, count: usize },
    Pass(i64),
    StepClock(i64),
    Crash,
    Advance(i64),
}

fn any_event() -> impl Strategy<Value = Event> {
    let ticks = prop::sample::select(vec![1, 10, 100, 1000]);
    let steps = prop_oneof![-10..10i64, -3000..3000i64, -HOUR_MS..HOUR_MS];
    prop_oneof![
        6 => (0..2usize, ticks, prop::option::of(1..4i64), 1..30usize)
            .prop_map(|(backend, tick_ms, shard, count)| Event::Issue { backend, tick_ms, shard, count }),
        2 => (0..1500i64).prop_map(Event::Pass),
        3 => steps.prop_map(Event::StepClock),
        2 => Just(Event::Crash),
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
        let (machine, settings) = (Machine::default(), Settings { max_lead_ms, clock_policy, ..settings() });
        let mut run = Run::start(&machine, 0);
        let mut highest = HashMap::new();
        for event in events {
            match event {
                Event::Issue { backend, tick_ms, shard, count } => for _ in 0..count {
                    let (issuer, layout, called_ms) = (run.backend(backend, &machine, &settings), narrow(tick_ms), machine.wall_ms());
                    let id = match issuer.next(layout, shard) {
                        Err(Error::ClockBehind(_)) if clock_policy != ClockPolicy::Continue => continue,
                        outcome => outcome.unwrap(),
                    };
                    prop_assert!(highest.insert((tick_ms, shard.unwrap_or(1)), id) < Some(id));
                    prop_assert!(time_of(layout, id) + tick_ms > called_ms);
                    prop_assert!(time_of(layout, id) < machine.read());
                },
                Event::Pass(ms) => machine.pass(ms),
                Event::StepClock(ms) => machine.step_clock(ms),
                Event::Crash => run = Run::start(&machine, 0),
                Event::Advance(ms) => {
                    let id = narrow(1).last_id_at(machine.wall_ms() + ms);
                    if run.backend(0, &machine, &settings).advance(id, narrow(1)).is_ok() {
                        highest.entry((1, 1)).and_modify(|it: &mut i64| *it = id.max(*it)).or_insert(id);
                    }
                }
            }
            prop_assert!(run.backend(0, &machine, &settings).status(0).lead_ms <= max_lead_ms);
        }
    }
}

#[test]
fn restarts_do_not_ratchet_time_ahead() {
    let (machine, settings) =
        (Machine::default(), Settings { clock_policy: ClockPolicy::Error, ..settings() });
    for _ in 0..20 {
        let run = Run::start(&machine, 0);
        for _ in 0..2000 {
            let id = run.backend(0, &machine, &settings).next(narrow(1), None).unwrap();
            assert!(time_of(narrow(1), id) <= machine.wall_ms() + 500);
        }
    }
}

#[test]
fn pushed_time_keeps_pace_with_the_monotonic_clock() {
    let (machine, settings) = (Machine::default(), settings());
    let run = Run::start(&machine, 0);
    let issuer = run.backend(0, &machine, &settings);
    issuer.next(narrow(1), None).unwrap();
    machine.step_clock(-HOUR_MS);
    machine.pass(60_000);
    let last = (0..20_000).map(|_| issuer.next(narrow(1), None).unwrap()).max().unwrap();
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
    let (machine, settings) = (Machine::default(), settings());
    let run = Run::start(&machine, 0);
    let issuer = run.backend(0, &machine, &settings);
    let before = (issuer.next(TWITTER, None).unwrap(), machine.read());
    machine.step_clock(10 * YEAR_MS);
    assert!(matches!(issuer.next(TWITTER, None), Err(Error::ClockJumped(_))));
    machine.step_clock(-10 * YEAR_MS);
    assert_eq!((issuer.next(TWITTER, None).unwrap() - 1, machine.read()), before);
    assert_eq!(*machine.notices.lock().unwrap(), []);
}

#[test]
fn a_needless_reset_repeats_nothing() {
    let (machine, settings) = (Machine::default(), settings());
    let run = Run::start(&machine, 0);
    let issuer = run.backend(0, &machine, &settings);
    let borrowed = (0..1000).map(|_| issuer.next(narrow(1), None).unwrap()).max();
    run.backend(1, &machine, &settings).reset_clock().unwrap();
    assert!(issuer.next(narrow(1), None).ok() > borrowed);
    assert!(!machine.notices.lock().unwrap().iter().any(|it| matches!(it, Notice::MayRepeat(..))));
}

#[test]
fn any_stored_fence_is_obeyed_or_refused() {
    for stored_ms in [i64::MIN, -1, 0, 1, START_MS + YEAR_MS, 1 << 43, i64::MAX] {
        let (machine, settings) = (Machine::default(), settings());
        machine.write(stored_ms);
        let run = Run::start(&machine, 0);
        match run.backend(0, &machine, &settings).next(TWITTER, None) {
            Ok(id) => assert!(time_of(TWITTER, id) >= stored_ms),
            Err(error) => {
                assert!(matches!(error, Error::FenceAhead { .. }) && stored_ms > START_MS)
            }
        }
        assert_eq!(run.backend(0, &machine, &settings).status(0).steady_ms, START_MS);
    }
}

#[test]
fn a_floor_closes_the_open_tick() {
    let (machine, settings) = (Machine::default(), settings());
    let run = Run::start(&machine, 0);
    let issuer = run.backend(0, &machine, &settings);
    issuer.next(narrow(1000), None).unwrap();
    issuer.advance(narrow(1).last_id_at(START_MS), narrow(1)).unwrap();
    machine.pass(1);
    assert!(time_of(narrow(1000), issuer.next(narrow(1000), None).unwrap()) > START_MS);
}
