use proptest::prelude::*;
use snowflake_id_core::format::{radix::Radix, ulid::Ulid};
use snowflake_id_core::lease::{Record, parse_endpoints};
use snowflake_id_core::shard_set::ShardSet;
use snowflake_id_core::{Error, Layout};
use std::collections::BTreeSet;

fn assert_fit_to_show(error: Error) {
    let shown = format!("{error}{}{}", error.detail().unwrap_or_default(), error.hint());
    assert!(
        shown.len() < 600 && shown.bytes().all(|byte| (b' '..=b'~').contains(&byte)),
        "{shown}"
    );
}

proptest! {
    #![proptest_config(crate::seeded(2000))]

    #[test]
    fn any_text_gives_a_value_or_a_short_ascii_error(text in r#"\PC{0,200}|[0-9a-zA-Z \n-]{0,30}|\{"\PC{0,9}": ?[0-9e.-]{1,22}\}"#) {
        text.parse::<Layout>().err().into_iter().for_each(assert_fit_to_show);
        text.parse::<Ulid>().err().into_iter().for_each(assert_fit_to_show);
        text.parse::<Radix>().err().into_iter().for_each(assert_fit_to_show);
        Radix::ALL.into_iter().filter_map(|radix| radix.decode(&text).err()).for_each(assert_fit_to_show);
        prop_assert!(text.parse::<ShardSet>().err().is_none_or(|it| it.is_ascii()));
        prop_assert!(parse_endpoints(&text).err().is_none_or(|it| it.is_ascii()));
        prop_assert_eq!(Record::parse(text.as_bytes()), None);
    }

    #[test]
    fn the_plain_parsers_agree_with_the_full_ones(text in "[0-9a-zA-Z]{11,16}|[0-9a-fA-F]{16}|[0-8][0-9a-tA-T -]{25}|[0-9A][0-9a-tv-zA-T]{10,12}") {
        for radix in Radix::ALL {
            let is_plain = radix.encode(0).unwrap().as_bytes().len() == text.len() && !text.to_lowercase().starts_with("0x");
            let full = radix.decode(&text).ok();
            prop_assert!(radix.decode_plain(text.as_bytes()) == full || !is_plain && radix.decode_plain(text.as_bytes()).is_none());
        }
        prop_assert_eq!(Ulid::parse_plain(text.as_bytes()), text.parse().ok());
    }

    #[test]
    fn shard_lists_are_sets([left, right] in [(); 2].map(|()| prop::collection::vec((0..60u32, 0..8u32), 0..6))) {
        let both = [left, right].map(|ranges| {
            let text: Vec<String> = ranges.iter().map(|(from, more)| format!(" {from} - {}", from + more)).collect();
            let model: BTreeSet<u32> = ranges.iter().flat_map(|&(from, more)| from..=from + more).collect();
            (text.join(",").parse::<ShardSet>().unwrap(), model)
        });
        let [(set, model), (other_set, other_model)] = both;
        prop_assert!(set.iter().eq(model.iter().copied()));
        prop_assert!((0..70).all(|shard| set.contains(shard.into()) == model.contains(&shard)));
        prop_assert_eq!(set.first_in_common(&other_set), model.intersection(&other_model).next().copied());
    }
}

#[test]
fn a_bad_shard_list_names_the_item() {
    for item in ["x", "5-1", "-1", "1-", "1-2-3", "2147483648", "1 2", ""] {
        let error = format!("0-3, {item}, 9").parse::<ShardSet>().unwrap_err();
        assert!(error.starts_with(&format!("\"{item}\" is not")), "{error}");
    }
    assert!("0-2147483647, 2147483647".parse::<ShardSet>().unwrap().contains(2147483647));
}

#[test]
fn endpoints_are_plain_urls() {
    let parsed = parse_endpoints(" HTTP://LocalHost:2379/ ,\nhttps://[::1]:1,https://localhost");
    assert_eq!(parsed.unwrap(), ["http://localhost:2379", "https://[::1]:1", "https://localhost"]);
    let bad = [
        "localhost:2379",
        "ftp://localhost",
        "http://",
        "http://localhost/v3",
        "http://localhost:x",
    ];
    for item in bad.into_iter().chain([
        "http://localhost?a",
        "http://localhost#a",
        "http://localhost:99999",
    ]) {
        assert!(parse_endpoints(item).unwrap_err().contains(item), "{item}");
    }
    assert!(!parse_endpoints("http://me:secret@localhost").unwrap_err().contains("secret"));
}

#[test]
fn records_of_format_1_keep_opening() {
    let stored = r#"{"format":1,"holder":"ab","host":"db:5432","floor_ms":5,"ceiling_ms":9,"ttl_ms":1000,"beat":3}"#;
    assert_eq!(Record::parse(stored.as_bytes()).unwrap().to_bytes(), stored.as_bytes());
    for (field, garbage) in
        [(":1,", ":2,"), (":5,", ":10,"), (":9,", ":9000000000000000,"), (":1000", ":0")]
    {
        assert_eq!(Record::parse(stored.replace(field, garbage).as_bytes()), None);
    }
}
