//! The file by which a copy of the data directory is known. The core crate's `copies` has the rules.

use super::report;
use pgrx::pg_sys::{self, TimeLineID, XLogRecPtr, ffi::pg_guard_ffi_boundary};
use snowflake_id_core::copies::{FileIdentity, Record, Signs, began_at_a_target};
use snowflake_id_core::generator::Notice;
use snowflake_id_core::settings::Settings;
use snowflake_id_core::shard_set::ShardSet;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::time::UNIX_EPOCH;

/// A server's working directory is its data directory.
const FILE: &str = "snowflake_id.origin";
const DRAFT: &str = "snowflake_id.origin.tmp";
/// ext2 to 4, XFS, tmpfs, Btrfs, ZFS and NFS.
const WITH_STABLE_INODES: [u64; 6] =
    [0xef53, 0x5846_5342, 0x0102_1994, 0x9123_683e, 0x2fc1_2fc1, 0x6969];

// pgrx does not bind them.
unsafe extern "C-unwind" {
    fn PromoteIsTriggered() -> bool;
    fn GetXLogReplayRecPtr(timeline: *mut TimeLineID) -> XLogRecPtr;
}

/// The end of the last record that this run has replayed, and its timeline. Both are zero after a clean start.
pub(super) fn last_replayed() -> (XLogRecPtr, TimeLineID) {
    let mut timeline = 0;
    // SAFETY: it only reads shared state.
    (unsafe { pg_guard_ffi_boundary(|| GetXLogReplayRecPtr(&mut timeline)) }, timeline)
}

/// Brings the file up to date, and returns the shards that the server must not use. It is only for a primary.
pub(super) fn inherited_shards(settings: &Settings, is_confirmed: bool) -> ShardSet {
    let compare = || {
        let label = fs::read("backup_label.old").unwrap_or_default();
        let label = String::from_utf8_lossy(&label);
        let (found, signs) = read(&label);
        let wanted = Record::updated(found.as_ref(), &signs, settings, is_confirmed);
        let is_current = found.map_or(wanted.used.is_empty(), |it| it == wanted);
        (wanted, is_current)
    };
    let (wanted, is_current) = compare();
    if is_current {
        return wanted.inherited;
    }
    let (class, mode) = (pg_sys::ExtensionRelationId, pg_sys::ExclusiveLock as pg_sys::LOCKMODE);
    // SAFETY: a lock that all databases share, on an object that does not exist. An abort releases it.
    unsafe { pg_sys::LockSharedObject(class, pg_sys::Oid::INVALID, 0x5f1d, mode) };
    let (wanted, is_current) = compare();
    if !is_current && let Err(error) = write(wanted.clone()) {
        report::notify(Notice::Other(format!(
            "could not write {FILE}, by which a copy is known: {error}"
        )));
    }
    // SAFETY: as above.
    unsafe { pg_sys::UnlockSharedObject(class, pg_sys::Oid::INVALID, 0x5f1d, mode) };
    wanted.inherited
}

fn identity_of(file: &File) -> io::Result<FileIdentity> {
    let about = file.metadata()?;
    let birth = about.created().ok().and_then(|it| it.duration_since(UNIX_EPOCH).ok());
    Ok(FileIdentity {
        inode: about.ino(),
        birth: birth.map(|it| it.as_nanos() as u64).filter(|&it| it > 0),
    })
}

fn has_stable_inodes(file: &File) -> bool {
    // SAFETY: all zeros are a valid statfs, and the descriptor is open.
    unsafe {
        let mut about: libc::statfs = std::mem::zeroed();
        libc::fstatfs(file.as_raw_fd(), &mut about) == 0
            && WITH_STABLE_INODES.contains(&(about.f_type as u64))
    }
}

/// A file that is missing or damaged proves nothing.
fn read(label: &str) -> (Option<Record>, Signs<'_>) {
    // SAFETY: they only read shared state, and recovery has ended.
    let (system, timeline, was_promoted) = unsafe {
        (
            pg_sys::GetSystemIdentifier(),
            pg_sys::GetWALInsertionTimeLine(),
            pg_guard_ffi_boundary(|| PromoteIsTriggered()),
        )
    };
    let mut signs = Signs {
        file: FileIdentity::default(),
        has_stable_inodes: false,
        system,
        timeline,
        was_restored: false,
        label,
    };
    let found = File::open(FILE).ok().and_then(|mut file| {
        (signs.file, signs.has_stable_inodes) =
            (identity_of(&file).ok()?, has_stable_inodes(&file));
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        Record::from_bytes(&bytes)
    });
    if found.as_ref().is_some_and(|it| it.timeline < timeline) {
        let history = fs::read(format!("pg_wal/{timeline:08X}.history")).unwrap_or_default();
        let ended_recovery_unasked = (1..timeline).contains(&last_replayed().1) && !was_promoted;
        signs.was_restored =
            ended_recovery_unasked || began_at_a_target(&String::from_utf8_lossy(&history));
    }
    (found, signs)
}

fn write(record: Record) -> io::Result<()> {
    // A draft that was left behind may have come with a copy.
    _ = fs::remove_file(DRAFT);
    let mut file = File::create_new(DRAFT)?;
    file.write_all(&Record { file: identity_of(&file)?, ..record }.to_bytes())?;
    file.sync_all()?;
    fs::rename(DRAFT, FILE)?;
    File::open(".")?.sync_all()
}
