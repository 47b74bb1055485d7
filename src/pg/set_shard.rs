//! Gives the server its shard, as ALTER SYSTEM and a reload would.

use super::server::{self, Server};
use super::settings::{self, KEEP_IN_COPIES_NAME, SHARD_ID_NAME};
use super::{copies, session};
use pgrx::PgBox;
use pgrx::pg_sys::{self, AsPgCStr, NodeTag};
use snowflake_id_core::generator::{Clock, SleepReason};
use snowflake_id_core::{Error, Result};
use std::ffi::CStr;
use std::ptr::null_mut;

const RELOAD_PATIENCE_MS: i64 = 5000;

pub fn set_shard(shard: i32, keep_in_copies: Option<bool>) -> Result<()> {
    let right = pg_sys::ACL_ALTER_SYSTEM as pg_sys::AclMode;
    // SAFETY: a catalog look-up, inside a transaction.
    let answer = unsafe {
        pg_sys::pg_parameter_aclcheck(SHARD_ID_NAME.as_ptr(), pg_sys::GetUserId(), right)
    };
    (answer == pg_sys::AclResult::ACLCHECK_OK).then_some(()).ok_or(Error::MayNotSetShard)?;
    let shard = u32::try_from(shard).map_err(|_| Error::NoShard(shard))?;

    // Another session may have changed it a moment ago.
    read_configuration();
    let (before, leased) =
        session::with_generator(|it| (it.settings.clone(), it.shared.lease.grant()));
    if let Some(name) = before.lost_setting.clone() {
        return Err(Error::SettingLost(name));
    }
    let moves = before.needs_change_for(shard, leased.map(|it| it.shard))?;
    // A new shard ends what a test image has passed on.
    let keeping =
        keep_in_copies.or(moves.then_some(false)).filter(|&it| it != before.keep_in_copies);
    // The second comes first, as the caller may lack the right to it.
    let changes = [
        keeping.map(|it| (KEEP_IN_COPIES_NAME, it.to_string())),
        moves.then(|| (SHARD_ID_NAME, shard.to_string())),
    ];
    let changes: Vec<_> = changes.into_iter().flatten().collect();
    if changes.iter().any(|(name, _)| settings::is_beyond_files(name)) {
        let cure = "Change it there, or remove it there and call this again.";
        return Err(Error::ShardFromElsewhere {
            shard,
            given_by: "the command line, a role, a database or this session",
            cure,
        });
    }
    if !changes.is_empty() {
        changes.iter().for_each(|(name, value)| alter_system(name, value));
        reload();
    }

    let after = session::with_generator(|it| it.settings.clone());
    if moves && after.shard_id != Some(shard) {
        let cure =
            "The reload did not take. Correct the error that pg_file_settings shows, and reload.";
        return Err(Error::ShardFromElsewhere {
            shard,
            given_by: "a configuration that has an error",
            cure,
        });
    }
    if after.inherited.contains(shard.into()) && !server::is_standby() {
        copies::inherited_shards(&after, true);
    }
    Ok(())
}

/// PostgreSQL checks the caller's right, and `allow_alter_system`.
fn alter_system(name: &CStr, value: &str) {
    // SAFETY: the nodes are new, and have the fields that the parser would give them.
    unsafe {
        let mut constant = PgBox::<pg_sys::A_Const>::alloc_node(NodeTag::T_A_Const);
        constant.val.sval = pg_sys::String { type_: NodeTag::T_String, sval: value.as_pg_cstr() };
        let mut set = PgBox::<pg_sys::VariableSetStmt>::alloc_node(NodeTag::T_VariableSetStmt);
        (set.kind, set.name) = (pg_sys::VariableSetKind::VAR_SET_VALUE, name.as_ptr().cast_mut());
        set.args = pg_sys::lappend(null_mut(), constant.into_pg().cast());
        let mut statement =
            PgBox::<pg_sys::AlterSystemStmt>::alloc_node(NodeTag::T_AlterSystemStmt);
        statement.setstmt = set.into_pg();
        pg_sys::AlterSystemSetConfigFile(statement.into_pg());
    }
}

fn read_configuration() {
    // SAFETY: this is what a backend does on a signal. It is left pending, in case one comes meanwhile.
    unsafe {
        if (&raw const pg_sys::ConfigReloadPending).read_volatile() != 0 {
            pg_sys::ProcessConfigFile(pg_sys::GucContext::PGC_SIGHUP);
        }
    }
}

/// The postmaster passes the signal on once it has read the files, so later connections have the new values too.
fn reload() {
    let (pending, until_ms) =
        (&raw mut pg_sys::ConfigReloadPending, Server.monotonic_ms() + RELOAD_PATIENCE_MS);
    // SAFETY: a flag that only this process and its signal handler write, and a signal that pg_reload_conf() sends too.
    unsafe {
        pending.write_volatile(0);
        if pg_sys::IsUnderPostmaster && libc::kill(pg_sys::PostmasterPid, libc::SIGHUP) == 0 {
            while pending.read_volatile() == 0 && Server.monotonic_ms() < until_ms {
                server::sleep(1, SleepReason::Clock);
            }
        }
        pending.write_volatile(1);
    }
    read_configuration();
}
