use crate::support::{Machine, Run, pooled, settings};
use snowflake_id_core::Error;
use snowflake_id_core::copies::{FileIdentity, Record, Signs, began_at_a_target};
use snowflake_id_core::layout::TWITTER;
use snowflake_id_core::settings::Settings;

const FILE: FileIdentity = FileIdentity { inode: 7, birth: Some(100) };
const ORIGIN: Signs = Signs {
    file: FILE,
    has_stable_inodes: true,
    system: 1,
    timeline: 3,
    was_restored: false,
    label: "",
};
const COPY: Signs = Signs { file: FileIdentity { inode: 8, birth: Some(200) }, ..ORIGIN };

/// The record of a directory that was started with each of these in turn.
fn after(starts: &[(Signs, Settings)]) -> Record {
    let next = |found: Option<Record>, (signs, settings): &(Signs, Settings)| {
        Some(Record::updated(found.as_ref(), signs, settings, false))
    };
    starts.iter().fold(None, next).unwrap()
}

fn waits(first: Signs, then: Signs) -> bool {
    !after(&[(first, settings()), (then, settings())]).inherited.is_empty()
}

#[test]
fn only_proof_makes_a_copy() {
    assert!(waits(ORIGIN, COPY));
    assert!(waits(ORIGIN, Signs { timeline: 4, was_restored: true, ..COPY }));
    assert!(waits(ORIGIN, Signs { timeline: 4, system: 2, ..COPY }));
    assert!(!waits(ORIGIN, ORIGIN));
    assert!(!waits(ORIGIN, Signs { timeline: 4, ..COPY }), "a promoted standby");
    for file in [FileIdentity { inode: 8, ..FILE }, FileIdentity { birth: Some(200), ..FILE }] {
        assert!(!waits(ORIGIN, Signs { file, ..ORIGIN }), "a new mount, or a chown");
    }
    for has_stable_inodes in [true, false] {
        let unborn = |inode| Signs {
            file: FileIdentity { inode, birth: None },
            has_stable_inodes,
            ..ORIGIN
        };
        assert_eq!(waits(unborn(7), unborn(8)), has_stable_inodes);
    }
}

#[test]
fn a_label_counts_once() {
    let backup = "START WAL LOCATION: 0/2000028\nBACKUP METHOD: streamed\nSTART TIMELINE: 4\n";
    assert!(waits(ORIGIN, Signs { timeline: 4, label: backup, ..COPY }));
    assert!(!waits(ORIGIN, Signs { timeline: 5, label: backup, ..COPY }));
    let label = "START WAL LOCATION: 0/2000028\nBACKUP METHOD: pg_rewind\n";
    assert!(!waits(ORIGIN, Signs { label, ..COPY }));
    assert!(waits(Signs { label, ..ORIGIN }, Signs { label, ..COPY }));
}

#[test]
fn a_copy_waits_until_it_is_confirmed_or_has_other_shards() {
    let waiting = after(&[(ORIGIN, settings()), (COPY, settings()), (COPY, settings())]);
    assert_eq!(waiting.inherited.ranges(), [(1, 3)]);
    assert!(Record::updated(Some(&waiting), &COPY, &settings(), true).inherited.is_empty());
    let moved = Settings { shard_id: Some(9), ..settings() };
    assert_eq!(Record::updated(Some(&waiting), &COPY, &moved, false).inherited.ranges(), [(2, 3)]);
    let kept = Settings { keep_in_copies: true, ..settings() };
    assert!(after(&[(ORIGIN, settings()), (COPY, kept)]).inherited.is_empty());
    let leasing = after(&[(ORIGIN, pooled("0-3")), (COPY, pooled("0-3"))]);
    assert!(pooled("0-3").with_inherited(&leasing.inherited).inherited.is_empty());
}

#[test]
fn no_inherited_shard_is_issued() {
    let settings = settings().with_inherited(&"1-2".parse().unwrap());
    let run = Run::start(&Machine::new(), 1);
    let next = |shard| run.backend(0, &settings).next(TWITTER.into(), shard);
    for shard in [None, Some(1), Some(2)] {
        assert!(matches!(next(shard), Err(Error::Copy { .. })));
    }
    assert!(next(Some(3)).is_ok());
}

#[test]
fn the_record_of_release_0_4_0_is_read() {
    let stored = br#"{"file":{"inode":7,"birth":100},"system":1,"timeline":3,"label":"","used":[[1,3]],"inherited":[]}"#;
    assert_eq!(Record::from_bytes(stored), Some(after(&[(ORIGIN, settings())])));
    assert_eq!(Record::from_bytes(&stored[..30]), None);
}

#[test]
fn only_the_last_switch_of_timelines_counts() {
    let (restore, promotion) = (
        "1\t0/3000000\tbefore 2026-12-01 00:00:00+00\n",
        "2\t0/4000000\tno recovery target specified\n",
    );
    assert!(began_at_a_target(&format!("{promotion}\n{restore}")));
    assert!(!began_at_a_target(&format!("{restore}\n{promotion}")));
    assert!(!began_at_a_target(""));
}
