use proptest::prelude::*;
use snowflake_id_core::Layout;
use snowflake_id_core::layout::{
    DISCORD, Fields, JS53, MASTODON, PRESETS, SONYFLAKE, Spec, TWITTER,
};

prop_compose! {
    fn any_layout()(
        shard_bits in 0..=31, sequence_bits in 0..=21, time_bits in 1..=63, datacenter_bits in 0..=31,
        tick_ms in prop::sample::select(vec![1, 10, 100, 1000]), epoch_s in 0..253_402_300_799i64, sequence_first: bool,
    ) -> Layout {
        Layout::new(Spec {
            epoch_ms: epoch_s * 1000,
            time_bits: i32::min(time_bits, 63 - shard_bits - sequence_bits),
            datacenter_bits: i32::min(datacenter_bits, shard_bits),
            shard_bits, sequence_bits, tick_ms, sequence_first,
        }).unwrap()
    }
}

proptest! {
    #![proptest_config(crate::seeded(2000))]

    #[test]
    fn decode_inverts_make(layout in any_layout(), time in 0..i64::MAX, shard: i64, sequence: i64) {
        let time_ms = layout.epoch_ms() + time % (layout.end_ms() - layout.epoch_ms());
        let fields = Fields { time_ms, shard: shard & layout.max_shard(), sequence: sequence & layout.max_sequence() };
        let id = layout.make(fields).unwrap();
        let tick_start = time_ms - time_ms % layout.tick().ms();
        prop_assert_eq!(layout.decode(id), Ok(Fields { time_ms: tick_start, ..fields }));
        prop_assert!((layout.first_id_at(time_ms)..=layout.last_id_at(time_ms)).contains(&id));
        if let Some((datacenter, worker)) = layout.split_shard(fields.shard) {
            prop_assert_eq!(layout.join_shard(datacenter, worker), Ok(fields.shard));
        }
    }

    #[test]
    fn a_key_holds_a_time_just_if_it_could_be_issued(layout in any_layout(), key: i64, shift in 0..63) {
        let key = key >> shift;
        prop_assert!(layout.issuable_from_ms() - layout.epoch_ms() <= 5 * 3_600_000);
        prop_assert!(key >= 0 || !layout.holds_time(key));
        if let Ok(fields) = layout.decode(key) {
            prop_assert_eq!(layout.holds_time(key), fields.time_ms >= layout.issuable_from_ms());
        }
    }

    #[test]
    fn text_and_bytes_round_trip(layout in any_layout()) {
        prop_assert_eq!(layout.to_string().parse(), Ok(layout));
        prop_assert_eq!(format!(" {}\r\n", layout.to_string().to_uppercase()).parse(), Ok(layout));
        prop_assert_eq!(Layout::from_wire(&layout.to_bytes()), Ok(layout));
    }

    #[test]
    fn a_changed_byte_is_refused_or_is_another_layout(layout in any_layout(), place in 0..16usize, byte: u8) {
        let mut bytes = layout.to_bytes();
        bytes[place] = byte;
        if let Ok(other) = Layout::from_wire(&bytes) {
            prop_assert_eq!(other.to_bytes(), bytes);
            prop_assert_eq!(Layout::new(other.spec()), Ok(other));
        }
    }

    #[test]
    fn a_widened_layout_is_valid_lasts_longer_and_goes_on_above(layout in any_layout(), id: i64) {
        if let Some(wider) = layout.widened() {
            prop_assert_eq!(Layout::new(wider.spec()), Ok(wider));
            prop_assert!(wider.issuable_until_ms() > layout.issuable_until_ms());
            prop_assert_eq!(wider.first_id_at(layout.end_ms()), layout.max_id() + 1);
            prop_assert_eq!(wider.decode(id & layout.max_id()), layout.decode(id & layout.max_id()));
        }
    }

    #[test]
    fn bounds_clamp(layout in any_layout(), time_ms: i64) {
        prop_assert_eq!(layout.first_id_at(i64::MIN), 0);
        prop_assert_eq!(layout.last_id_at(i64::MAX), layout.max_id());
        prop_assert!(0 <= layout.first_id_at(time_ms) && layout.last_id_at(time_ms) <= layout.max_id());
    }
}

#[test]
fn known_ids() {
    let fields = |time_ms, shard, sequence| Ok(Fields { time_ms, shard, sequence });
    assert_eq!(TWITTER.decode(1541815603606036480), fields(1_656_432_460_105, 11 * 32 + 26, 0));
    assert_eq!(DISCORD.decode(175928847299117063), fields(1_462_015_105_796, 32, 7));
    assert_eq!(SONYFLAKE.decode(3 << 24 | 2 << 16 | 1), fields(1_409_529_600_030, 1, 2));
}

#[test]
fn a_wider_layout_is_advised_only_where_one_can_follow() {
    let with_time_bits =
        |it: Layout, time_bits| Layout::new(Spec { time_bits, ..it.spec() }).unwrap();
    assert_eq!(JS53.widened(), Some(with_time_bits(JS53, 51)));
    assert!(with_time_bits(TWITTER, 40).way_on().ends_with("pass 'twitter' to snowflake_adopt()."));
    // The last has bits to spare, but ends when every layout does.
    for layout in [TWITTER, SONYFLAKE, MASTODON, with_time_bits(JS53, 43)] {
        let advice = layout.way_on();
        assert!(advice.contains("uuid_v7()") && !advice.contains("snowflake_adopt"), "{advice}");
    }
}

#[test]
fn presets_keep_their_stored_form() {
    let stored =
        PRESETS.map(|(name, it)| format!("{name} {:032x}", u128::from_be_bytes(it.to_bytes())));
    assert_eq!(
        stored,
        [
            "twitter 0000012c148d03c1290a0c0500000000",
            "discord 0000014aa2cab000290a0c0500000000",
            "instagram 00000131fd9e17d9280d0a0000000000",
            "sonyflake 000001482e82d8002710080001010000",
            "mastodon 00000000000000002f00100000000000",
            "pgedge 000001856aa0c800290a0c0000000000",
            "js53 0000012c148d03c12905070000000000",
        ]
    );
}

#[test]
fn every_preset_has_times_from_two_to_the_36() {
    for (name, layout) in PRESETS {
        assert_eq!(layout.first_timed_id(), 1 << 36, "{name}");
    }
}
