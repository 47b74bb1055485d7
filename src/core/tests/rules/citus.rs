use crate::support::{Machine, Run, pooled, settings};
use snowflake_id_core::citus::CitusNode;
use snowflake_id_core::layout::TWITTER;
use snowflake_id_core::settings::{Settings, ShardSource};
use snowflake_id_core::{Error, Result};

fn unconfigured() -> Settings {
    Settings { lease_pool: None, ..pooled("0") }
}

fn shard_of_an_id(first: u32, group: Option<u32>, highest_group: Option<u32>) -> Result<i64> {
    let node = CitusNode { group, highest_group, has_added_nodes: group == Some(0) };
    let settings = unconfigured().with_citus(first, node);
    let id = Run::start(&Machine::new(), 1).backend(0, &settings).next(TWITTER.into(), None)?;
    Ok(TWITTER.shard_bits_of(id))
}

#[test]
fn a_node_adds_its_group_to_the_first_shard() {
    assert_eq!(shard_of_an_id(0, Some(0), Some(0)), Ok(0));
    assert_eq!(shard_of_an_id(100, Some(0), Some(2)), Ok(100));
    assert_eq!(shard_of_an_id(100, Some(2), None), Ok(102));
}

#[test]
fn a_node_outside_a_cluster_is_not_the_coordinator() {
    assert_eq!(shard_of_an_id(0, Some(0), None), Err(Error::NotInCluster));
    assert_eq!(shard_of_an_id(0, None, Some(2)), Err(Error::NotInCluster));
    let removed = CitusNode { group: Some(0), highest_group: Some(2), has_added_nodes: false };
    assert_eq!(unconfigured().with_citus(0, removed).shard_id, None);
}

#[test]
fn a_group_that_does_not_fit_is_named_as_the_cause() {
    let most = i32::MAX as u32;
    for (first, group) in [(1023, 1), (0, 1024), (most, most)] {
        let error = shard_of_an_id(first, Some(group), Some(group)).unwrap_err();
        assert!(matches!(error, Error::ShardTooWide { given_by: ShardSource::Citus, .. }));
    }
}

#[test]
fn every_other_source_comes_first() {
    assert!(unconfigured().has_no_source());
    let logical = Settings { logical_shards: "4".parse().unwrap(), ..unconfigured() };
    for other in [settings(), pooled("0-3"), logical] {
        assert!(!other.has_no_source());
    }
}
