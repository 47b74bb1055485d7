//! Telling a copy of a data directory from the directory itself.
//!
//! A file in the directory says which shards it has used, and holds its own inode and birth time, which no copy keeps.
//! A standby is a copy too, so what counts is how the copy came to take writes. Where there is no proof, the server goes on.

use crate::Error;
use crate::settings::{Settings, ShardSource};
use crate::shard_set::ShardSet;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileIdentity {
    pub inode: u64,
    /// In Unix nanoseconds, if the file system has it.
    pub birth: Option<u64>,
}

/// The file's content. Backups hold it, so later releases must read it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    pub file: FileIdentity,
    pub system: u64,
    pub timeline: u32,
    /// That of the backup or rewind that the directory was last started from.
    pub label: String,
    /// Every shard that the directory has had.
    pub used: ShardSet,
    /// Those of its origin that it may not use until it is told to.
    pub inherited: ShardSet,
}

/// What the running server shows.
#[derive(Clone, Copy, Debug)]
pub struct Signs<'a> {
    pub file: FileIdentity,
    pub has_stable_inodes: bool,
    pub system: u64,
    pub timeline: u32,
    /// Its timeline is known to have begun with a restore, and not with a promotion.
    pub was_restored: bool,
    /// The text of `backup_label.old`.
    pub label: &'a str,
}

impl Signs<'_> {
    fn labelled(&self, field: &str) -> Option<&str> {
        self.label.lines().find_map(|it| it.strip_prefix(field)?.strip_prefix(": "))
    }
}

impl Record {
    fn is_of_another_file(&self, signs: &Signs) -> bool {
        // Some file systems number their files anew at each mount, and some report a birth time that a chown changes.
        let births = self.file.birth.zip(signs.file.birth);
        self.file.inode != signs.file.inode
            && births.map_or(signs.has_stable_inodes, |(then, now)| then != now)
    }

    fn is_of_an_origin(&self, signs: &Signs) -> bool {
        let is_new_label = signs.label != self.label;
        let says = |field, value: &str| is_new_label && signs.labelled(field) == Some(value);
        let was_not_promoted = signs.timeline <= self.timeline
            || signs.was_restored
            || says("START TIMELINE", &signs.timeline.to_string());
        self.system != signs.system
            || self.is_of_another_file(signs)
                && was_not_promoted
                && !says("BACKUP METHOD", "pg_rewind")
    }

    /// The record that a server should have now. It keeps the file's identity only if that is right.
    pub fn updated(
        found: Option<&Record>,
        signs: &Signs,
        settings: &Settings,
        is_confirmed: bool,
    ) -> Record {
        let (configured, none) = (settings.unleased_shards(), Record::default());
        let mut inherited = match found {
            _ if is_confirmed || settings.keep_in_copies => ShardSet::default(),
            Some(found) if found.is_of_an_origin(signs) => found.used.clone(),
            Some(found) if !found.is_of_another_file(signs) => found.inherited.clone(),
            _ => ShardSet::default(),
        };
        // A shard that is taken out of the server's configuration and put back has been chosen. Other sessions may
        // have other shards than this one, though.
        if !settings.shard_is_local
            && settings.shard_source != ShardSource::Citus
            && !configured.is_empty()
        {
            inherited = inherited.intersection(&configured);
        }
        let used = found.unwrap_or(&none).used.union(&configured);
        let label = signs.label.into();
        Record {
            file: signs.file,
            system: signs.system,
            timeline: signs.timeline,
            label,
            used,
            inherited,
        }
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice(bytes).ok()
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).unwrap_or_default()
    }
}

/// Whether the last line of a timeline's history gives a recovery target as the reason for it.
pub fn began_at_a_target(history: &str) -> bool {
    let reason = history.lines().rev().find_map(|it| it.splitn(3, '\t').nth(2));
    reason.is_some_and(|it| {
        ["before ", "after ", "at restore point", "reached consistency"]
            .iter()
            .any(|start| it.starts_with(start))
    })
}

impl Settings {
    /// The shards that only the configuration gives this server. A lease tells a copy apart by itself.
    fn unleased_shards(&self) -> ShardSet {
        let own = self.shard_id.filter(|_| self.lease_pool.is_none());
        self.logical_shards.union(&own.map(ShardSet::only).unwrap_or_default())
    }

    pub fn copy_error(&self, shard: i64) -> Error {
        let setting = match self.shard_source {
            _ if self.shard_id.map(i64::from) != Some(shard) => {
                "take the origin's shards off snowflake_id.logical_shards"
            }
            ShardSource::Map => "give it an entry of its own in snowflake_id.shard_map",
            _ => "pass snowflake_set_shard() a number that no other server uses",
        };
        Error::Copy { shard, otherwise: setting }
    }

    /// Holds back those of a record's inherited shards that this session has.
    pub fn with_inherited(mut self, inherited: &ShardSet) -> Self {
        self.inherited = inherited.intersection(&self.unleased_shards());
        self
    }
}
