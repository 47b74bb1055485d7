use proptest::prelude::*;
use snowflake_id_core::Error;
use snowflake_id_core::format::scramble::{Direction, Scrambler};
use snowflake_id_core::format::sequencer::Sequencer;
use snowflake_id_core::format::{radix::Radix, ulid::Ulid, uuids};
use std::cell::Cell;

fn any_id() -> impl Strategy<Value = i64> {
    (0..=i64::MAX, 0..63).prop_map(|(id, shift)| id >> shift)
}

proptest! {
    #![proptest_config(crate::seeded(1000))]

    #[test]
    fn text_forms_round_trip_and_sort(a in any_id(), b in any_id()) {
        for radix in Radix::ALL {
            let text = radix.encode(a).unwrap().to_string();
            prop_assert_eq!(text.cmp(&radix.encode(b).unwrap().to_string()), a.cmp(&b));
            let unpadded = if a == 0 { "0" } else { text.trim_start_matches('0') };
            prop_assert_eq!(radix.decode(&format!("\u{feff} {unpadded}\r\n")), Ok(a));
            if radix != Radix::Base62 {
                prop_assert_eq!(radix.decode(&text.to_lowercase()), Ok(a));
                prop_assert_eq!(radix.decode(&text.to_uppercase()), Ok(a));
            }
        }
    }

    #[test]
    fn hex_and_base36_agree_with_the_standard_library(text in "[0-9a-f]{1,17}") {
        prop_assert_eq!(Radix::Hex.decode(&format!("0X{text}")).ok(), i64::from_str_radix(&text, 16).ok());
        prop_assert_eq!(Radix::Base36.decode(&text).ok(), i64::from_str_radix(&text, 36).ok());
    }

    #[test]
    fn ulids_round_trip_and_sort(a: u128, b: u128) {
        let text = Ulid(a).to_string();
        prop_assert_eq!(text.cmp(&Ulid(b).to_string()), a.cmp(&b));
        let typed = format!(" {}-{}\n", &text[..10], &text[10..]).to_lowercase().replace('1', "l").replace('0', "O");
        prop_assert_eq!(typed.parse(), Ok(Ulid(a)));
    }

    #[test]
    fn stamps_rise_unless_the_clock_falls_far(steps in prop::collection::vec((-400..3i64, any::<u64>()), 1..25)) {
        let (sequencer, mut now, mut last) = (Sequencer::default(), 1_000_000, None);
        for (step, random) in steps {
            now += step;
            let stamp = sequencer.next(|| now, || random).unwrap();
            let made = Some(uuids::ordered_v7(stamp, random));
            prop_assert!(last.zip(made).is_none_or(|(old, new): (uuid::Uuid, _)| old < new));
            last = made;
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded(60))]

    #[test]
    fn unscramble_inverts_scramble(id in any_id(), key: [u8; 32], length in prop::sample::select(vec![16, 24, 32])) {
        let scrambler = Scrambler::new(&key[..length]).unwrap();
        let hidden = scrambler.apply(Direction::Scramble, id).unwrap();
        prop_assert!(hidden >= 0 && hidden != id);
        prop_assert_eq!(scrambler.apply(Direction::Unscramble, hidden), Ok(id));
    }
}

#[test]
fn a_full_counter_carries_and_keeps_the_order() {
    let sequencer = Sequencer::default();
    let next = |random| uuids::ordered_v7(sequencer.next(|| 5000, || u64::MAX).unwrap(), random);
    let made: Vec<_> =
        (0..70_000).map(|count| next(if count % 2 == 0 { u64::MAX } else { 0 })).collect();
    assert!(made.is_sorted_by(|a, b| a < b));
    assert_eq!(uuids::decode(made[69_999]).unix_us, Some(5_001_000));
}

#[test]
fn the_order_follows_a_fallen_clock_but_not_a_stale_reading() {
    let sequencer = Sequencer::default();
    let time_after = |readings: [i64; 2]| {
        let count = Cell::new(0);
        sequencer.next(|| readings[count.replace(1)], || 0).unwrap().time().get()
    };
    assert_eq!(time_after([50_000; 2]), 50_000);
    assert_eq!(time_after([40_000; 2]), 50_000);
    assert_eq!(time_after([1, 50_000]), 50_000);
    assert_eq!(time_after([39_999; 2]), 39_999);
}

#[test]
fn a_ulid_error_points_at_the_place() {
    let detail = |text: &str| text.parse::<Ulid>().unwrap_err().detail().unwrap();
    assert!(detail(" 81ARZ3NDEKTSV4RRFFQ69G5FAV").contains("position 2"));
    assert!(detail("01ARZ-3NDEKUSV4RRFFQ69G5FAV").contains("\"U\" at position 12"));
    assert!(detail("01ARZ3NDEKTSV4RRFFQ69G5FAV00").contains("position 27"));
    assert!(detail("01ARZ").contains("position 5"));
    assert_eq!("7ZZZZZZZZZZZZZZZZZZZZZZZZZ".parse(), Ok(Ulid(u128::MAX)));
}

#[test]
fn text_without_a_value_is_refused() {
    for text in ["", " \n", "-", "-1", "+1", "1 2", "1.0"] {
        for radix in Radix::ALL {
            assert!(matches!(radix.decode(text), Err(Error::BadText { .. })), "{radix:?} {text}");
        }
    }
    assert!(Radix::Hex.decode("0x").is_err());
}
