//! Lists of shards, such as `0-255, 900`.

use crate::text::{excerpt, trim};
use std::str::FromStr;

pub(crate) const MAX_LIST_BYTES: usize = 1 << 17;

/// Inclusive ranges: sorted, and neither overlapping nor adjacent.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct ShardSet(Vec<(u32, u32)>);

impl ShardSet {
    pub fn only(shard: u32) -> Self {
        Self(vec![(shard, shard)])
    }

    #[inline]
    pub fn contains(&self, shard: i64) -> bool {
        let index = self.0.partition_point(|&(_, last)| i64::from(last) < shard);
        self.0.get(index).is_some_and(|&(first, _)| i64::from(first) <= shard)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> + '_ {
        self.0.iter().flat_map(|&(first, last)| first..=last)
    }

    /// The first and last shard of each range.
    pub fn ranges(&self) -> &[(u32, u32)] {
        &self.0
    }

    pub fn union(&self, other: &Self) -> Self {
        self.0.iter().chain(&other.0).copied().collect()
    }

    pub fn intersection(&self, other: &Self) -> Self {
        let overlaps = self.0.iter().flat_map(|&(first, last)| {
            let later = &other.0[other.0.partition_point(|it| it.1 < first)..];
            later
                .iter()
                .take_while(move |it| it.0 <= last)
                .map(move |it| (first.max(it.0), last.min(it.1)))
        });
        overlaps.collect()
    }

    /// The lowest shard that is in both sets.
    pub fn first_in_common(&self, other: &Self) -> Option<u32> {
        self.intersection(other).iter().next()
    }
}

impl FromStr for ShardSet {
    /// A sentence that names the bad item.
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.len() > MAX_LIST_BYTES {
            return Err(format!("The list is over {MAX_LIST_BYTES} bytes long."));
        }
        if trim(text).is_empty() {
            return Ok(Self::default());
        }
        text.split(',').map(parse_range).collect()
    }
}

impl FromIterator<(u32, u32)> for ShardSet {
    fn from_iter<Ranges: IntoIterator<Item = (u32, u32)>>(ranges: Ranges) -> Self {
        let mut items = Vec::from_iter(ranges);
        items.sort_unstable();
        let mut ranges: Vec<(u32, u32)> = Vec::new();
        for (first, last) in items {
            match ranges.last_mut() {
                Some((_, end)) if first <= end.saturating_add(1) => *end = last.max(*end),
                _ => ranges.push((first, last)),
            }
        }
        Self(ranges)
    }
}

pub(crate) fn parse_shard(text: &str) -> Option<u32> {
    trim(text).parse::<i32>().ok()?.try_into().ok()
}

fn parse_range(item: &str) -> Result<(u32, u32), String> {
    let (first, last) = item.split_once('-').unwrap_or((item, item));
    parse_shard(first).zip(parse_shard(last)).filter(|(first, last)| first <= last).ok_or_else(
        || {
            let item = excerpt(trim(item));
            format!("\"{item}\" is not a shard from 0 to 2147483647, nor a rising range of them.")
        },
    )
}
