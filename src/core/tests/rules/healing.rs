use crate::support::{Machine, Run, START_MS, settings};
use snowflake_id_core::generator::Clock;
use snowflake_id_core::layout::TWITTER;
use snowflake_id_core::time::{DAY_MS, HOUR_MS};
use snowflake_id_core::{Error, Result};

/// Backends 0 and 1 are in the first database, 2 and 3 in the second.
fn next_ms(run: &Run, backend: usize) -> Result<i64> {
    let id = run.backend(backend, &settings()).next(TWITTER.into(), None)?;
    Ok(TWITTER.decode(id)?.time_ms)
}

#[test]
fn the_first_id_of_a_run_lies_past_the_stored_keys() {
    let machine = Machine::new();
    machine.highest_key_ms.set(START_MS + 5000);
    assert!(next_ms(&Run::start(&machine, 1), 0).unwrap() > START_MS + 5000);
}

#[test]
fn a_subscriber_reads_the_keys_again_after_a_pause() {
    for is_subscriber in [true, false] {
        let machine = Machine::new();
        let run = Run::start(&machine, 1);
        next_ms(&run, 0).unwrap();
        machine.is_subscriber.set(is_subscriber);
        machine.pass(10_000);
        let arrived_ms = machine.wall_ms() + 5000;
        machine.highest_key_ms.set(arrived_ms);
        assert_eq!(next_ms(&run, 0).unwrap() > arrived_ms, is_subscriber);
    }
}

#[test]
fn one_databases_keys_do_not_move_the_others_far() {
    let machine = Machine::new();
    let run = Run::start(&machine, 1);
    machine.highest_key_ms.set(START_MS + 2 * HOUR_MS);
    assert!(next_ms(&run, 0).unwrap() < START_MS + 1000);
}

#[test]
fn a_fence_that_is_set_far_ahead_holds_up_only_its_own_database() {
    for (has_company, by_hand) in [(true, true), (true, false), (false, true)] {
        let machine = Machine::new();
        let run = Run::start(&machine, 1);
        if has_company {
            next_ms(&run, 2).unwrap();
        }
        machine.sets_fences_by_hand.set(by_hand);
        machine.fence(0).set(START_MS + DAY_MS / 2);
        let is_held = has_company && by_hand;
        assert_eq!(matches!(next_ms(&run, 0), Err(Error::FenceUnconfirmed(_))), is_held);
        assert_eq!(next_ms(&run, 2).unwrap() < START_MS + 1000, is_held);
    }
}
