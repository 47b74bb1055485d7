use crate::support::{Machine, Run, narrow, settings};
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};
use snowflake_id_core::generator::Clock;
use snowflake_id_core::layout::{Fields, TWITTER};
use snowflake_id_core::{Layout, time::HOUR_MS};
use std::collections::BTreeSet;

fn issued_elsewhere(run: &Run, layout: Layout, id: i64, is_replicated: bool) -> bool {
    let settings = settings();
    let backend = run.backend(0, &settings);
    let from_ms = backend.sole_issuer_from_ms(backend.host);
    backend.issued_elsewhere(layout, from_ms, is_replicated)(id)
}

proptest! {
    #![proptest_config(crate::seeded(100))]

    #[test]
    fn a_key_is_anothers_exactly_if_this_server_did_not_issue_it(
        calls in prop::collection::vec((any::<bool>(), 0..4i64), 1..60)
    ) {
        let (machine, layout, settings) = (Machine::new(), narrow(1), settings());
        let (ours, theirs) = (Run::start(&machine, 1), Run::start(&machine, 2));
        let (mut our_ids, mut all_ids) = (BTreeSet::new(), Vec::new());
        for (is_ours, pause_ms) in calls {
            machine.pass(pause_ms);
            // The other server has the other database, and so a fence of its own.
            let backend = if is_ours { ours.backend(0, &settings) } else { theirs.backend(2, &settings) };
            let id = backend.next(layout.into(), None).unwrap();
            our_ids.extend(is_ours.then_some(id));
            all_ids.push(id);
        }
        for id in all_ids {
            prop_assert_eq!(issued_elsewhere(&ours, layout, id, true), !our_ids.contains(&id));
        }
    }

    #[test]
    fn no_key_of_a_lone_server_is_ever_anothers(events in prop::collection::vec((0..8u8, 0..1500i64), 1..30)) {
        let (machine, layout, settings) = (Machine::new(), narrow(1), settings());
        let (mut run, mut ids) = (Run::start(&machine, 1), Vec::new());
        for (event, ms) in events {
            match event {
                0 => run = Run::start(&machine, 1),
                1 => machine.step_clock(-ms),
                2 => machine.pass(ms),
                _ => ids.push(run.backend(0, &settings).next(layout.into(), Some(1 + ms % 3)).unwrap()),
            }
            prop_assert!(!ids.iter().any(|&id| issued_elsewhere(&run, layout, id, true)));
        }
    }
}

#[test]
fn without_replication_only_keys_from_beside_our_own_count() {
    let (machine, settings) = (Machine::new(), settings());
    let run = Run::start(&machine, 1);
    let key = |shard, ahead_ms| {
        let time_ms = machine.wall_ms() + ahead_ms;
        TWITTER.make(Fields { time_ms, shard, sequence: 4000 }).unwrap()
    };
    let verdicts = |id| [true, false].map(|it| issued_elsewhere(&run, TWITTER, id, it));
    run.backend(0, &settings).advance(key(1, -9), TWITTER).unwrap();
    assert_eq!(verdicts(key(1, 0)), [true, false]);
    run.backend(0, &settings).next(TWITTER.into(), None).unwrap();
    assert_eq!(verdicts(key(1, 0)), [true, true]);
    assert_eq!(verdicts(key(1, 1)), [true, false]);
    assert_eq!(verdicts(key(1, -9)), [false, false]);
    assert_eq!(verdicts(key(4, 0)), [false, false]);
}

#[test]
fn a_key_below_the_start_of_our_tick_is_anothers() {
    let (machine, settings) = (Machine::new(), settings());
    let run = Run::start(&machine, 1);
    for _ in 0..20 {
        machine.pass(1);
        let id = run.backend(0, &settings).next(TWITTER.into(), None).unwrap();
        assert!(!issued_elsewhere(&run, TWITTER, id, true));
        assert!(issued_elsewhere(&run, TWITTER, id - 1, true) || id % 4096 == 0);
    }
}

#[test]
fn keys_from_before_a_reset_of_the_clock_stay_our_own() {
    let (machine, settings) = (Machine::new(), settings());
    let run = Run::start(&machine, 1);
    let issue = || run.backend(0, &settings).next(TWITTER.into(), None).unwrap();
    machine.step_clock(HOUR_MS);
    let ahead = issue();
    machine.step_clock(-HOUR_MS);
    run.backend(0, &settings).reset_clock().unwrap();
    issue();
    assert!(!issued_elsewhere(&run, TWITTER, ahead, true));
}

/// docs/guarantees.md gives these odds. `--nocapture` prints them.
#[test]
fn few_pairs_of_servers_in_one_shard_ever_meet() {
    const PAIRS: usize = 2000;
    let (mut random, settings) = (TestRng::deterministic_rng(RngAlgorithm::ChaCha), settings());
    for (ids_per_tick, most) in [(1, 4), (10, 30), (100, 240)] {
        let meets = |_: &usize| {
            let machine = Machine::new();
            let runs = [0, 2].map(|it| (it, Run::start(&machine, random.next_u64().into())));
            (0..5).any(|_| {
                machine.pass(1);
                let [one, other] = runs.each_ref().map(|(backend, run)| {
                    let next =
                        |_| run.backend(*backend, &settings).next(TWITTER.into(), None).unwrap();
                    (0..ids_per_tick).map(next).collect::<BTreeSet<i64>>()
                });
                !one.is_disjoint(&other)
            })
        };
        let count = (0..PAIRS).filter(meets).count();
        println!("{ids_per_tick} IDs in each tick: {count} of {PAIRS} pairs met");
        assert!(count <= most);
    }
}
