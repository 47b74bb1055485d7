//! Every error that a user can see: its message, SQLSTATE, detail and hint.
//!
//! A layout stands here as its text, so that this module lies below every other.

use crate::lease::problem::Problem;
use crate::settings::ShardSource;
use crate::time::{Span, Utc};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SqlState {
    /// 0A000
    NotSupported,
    /// 22P02
    InvalidText,
    /// 22P03
    InvalidBinary,
    /// 22003
    OutOfRange,
    /// 22023
    InvalidParameter,
    /// 2200H
    LimitExceeded,
    /// 25006
    ReadOnly,
    /// 42501
    NotAllowed,
    /// 53200
    OutOfMemory,
    /// 55000
    NotReady,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("unknown snowflake layout \"{name}\"")]
    UnknownPreset { name: String, presets: String },
    #[error("invalid snowflake layout: {0}")]
    LayoutSyntax(String),
    #[error("invalid snowflake layout: {0}")]
    LayoutValue(String),
    #[error("epoch_ms {seconds} looks like seconds: pass {seconds}000")]
    EpochInSeconds { seconds: i64, in_full: String },
    #[error("no layout was passed for column {column}, which needs {wanted}")]
    LayoutOfColumn { column: String, wanted: String },
    #[error("no layout was passed, and the columns of this database need {wanted}")]
    LayoutOfDatabase { wanted: String },
    #[error("this DELETE would take keys that hold no time, and may be newer than its cutoff")]
    TimelessKeys,
    #[error("the epoch of this layout is not fixed, so its IDs would repeat")]
    MovingEpoch,
    #[error("invalid binary snowflake layout")]
    LayoutBytes,
    #[error("layout {0} does not split its shard into a datacenter and a worker")]
    NoSplit(String),
    #[error("{0} is not a snowflake ID: it is negative")]
    NegativeId(i64),
    #[error("{id} is too large for layout {layout}")]
    IdTooWide { id: i64, max: i64, layout: String },
    #[error("{field} {value} does not fit layout {layout}")]
    FieldRange { field: &'static str, value: i64, max: i64, layout: String },
    #[error("time {at} does not fit {what}")]
    TimeRange { at: Utc, what: String, from: Utc, until: Utc },
    #[error("invalid input syntax for {what}: \"{text}\"")]
    BadText { what: &'static str, text: String, detail: String, hint: &'static str },
    #[error("{what} \"{text}\" is out of range for a snowflake ID")]
    TextOverflow { what: &'static str, text: String, largest: String },
    #[error("unknown ID format \"{0}\"")]
    UnknownFormat(String),
    #[error("the key is {0} bytes long")]
    KeyLength(usize),
    #[error("{0} must not be null")]
    NullArgument(&'static str),
    #[error("{name} {value} does not fit a version 2 UUID")]
    DceRange { name: &'static str, value: i64, max: i64 },
    #[error("count {0} is negative")]
    NegativeCount(i32),
    #[error("cannot backfill {0}, which is in the future")]
    FutureBackfill(Utc),
    #[error("cannot backfill shard {0}, which this server may use for new IDs")]
    LiveShard(i64),
    #[error("cannot backfill layout {0}: its only shard is the one that this server uses")]
    NoShardToSpare(String),
    #[error("cannot backfill on a worker of a Citus cluster")]
    BackfillOnWorker,

    #[error("snowflake_id.shard_id is not set")]
    ShardUnset,
    #[error("this server is a copy, and its shard {shard} may still be in use elsewhere")]
    Copy { shard: i64, otherwise: &'static str },
    #[error("{0} is not a shard")]
    NoShard(i32),
    #[error("cannot set shard {shard}: this server's shard comes from {given_by}")]
    ShardFromElsewhere { shard: u32, given_by: &'static str, cure: &'static str },
    #[error("permission denied to set the shard")]
    MayNotSetShard,
    #[error("the fence of this database was set to {0}, far ahead of the other databases")]
    FenceUnconfirmed(Utc),
    #[error("there is no spare shared memory left for snowflake_id")]
    NoSharedMemory,
    #[error("the last ID of this transaction may have been issued on another node")]
    LastValueElsewhere,
    #[error("invalid snowflake_id.shard_map. {0}")]
    BadMap(String),
    #[error("this server is not in snowflake_id.shard_map")]
    NotOnMap(String),
    #[error("host \"{host}\" fits both {entries} in snowflake_id.shard_map")]
    AmbiguousHost { host: String, entries: String },
    #[error(
        "snowflake_id.shard_id is {set}, but snowflake_id.shard_map gives this server {mapped}"
    )]
    MapDisagrees { set: u32, mapped: u32 },
    #[error("shard {0} is both in snowflake_id.shard_map and in snowflake_id.logical_shards")]
    MapOverlap(u32),
    #[error("this node has no shard, as it has not joined a Citus cluster")]
    NotInCluster,
    #[error("this server's shard {shard} does not fit layout {layout}")]
    ShardTooWide { shard: i64, max: i64, layout: String, given_by: ShardSource },
    #[error("shard {0} does not belong to this server")]
    ForeignShard(i64),
    #[error(
        "snowflake_id.shard_id is {wanted} in this session, but the server leases shard {leased}"
    )]
    ShardNotLeased { wanted: u32, leased: u32 },
    #[error("no shard lease: {0}")]
    NoLease(Problem),
    #[error("cannot list leases: {0}")]
    NoFleet(Problem),
    #[error("this server does not lease its shard")]
    NoLeases,
    #[error("cannot lower the ceiling of shard {0}")]
    CannotLower(i64),
    #[error("this session has lost the server's value of {0}")]
    SettingLost(String),
    #[error("layout {layout} has run out of time")]
    Exhausted { layout: String, end: Utc, way_on: String },
    #[error("the first ID of layout {layout} is in the future")]
    NotBegun { layout: String, from: Utc },
    #[error("the clock has stepped back by {0}")]
    ClockBehind(Span),
    #[error("the clock has jumped ahead by {0}")]
    ClockJumped(Span),
    #[error("this database may have issued IDs up to {fence}, far ahead of the clock")]
    FenceAhead { fence: Utc, clock: Utc },
    #[error("the fence of snowflake_id {0}")]
    FenceUnusable(&'static str),
    #[error("cannot advance to {0}: it is more than snowflake_id.max_clock_jump ahead")]
    AdvanceTooFar(Utc),
    #[error("cannot advance by {0}: snowflake_id.clock_policy would then refuse IDs")]
    AdvanceAgainstPolicy(Span),
    #[error("cannot issue or fence snowflake IDs {0}")]
    ReadOnly(&'static str),
    #[error("this transaction has not issued a snowflake ID")]
    NoLastValue,
    #[error("another version of the snowflake_id library is in use on this server")]
    LibraryMismatch,
    #[error("could not read random bytes from the operating system")]
    NoRandomness,
    #[error("the SQL declaration of this function does not match the snowflake_id library")]
    WrongDeclaration,
    #[error("this database has the SQL of an older snowflake_id than the library")]
    OutdatedSql,
}

impl Error {
    pub fn sql_state(&self) -> SqlState {
        use Error::*;
        match self {
            UnknownPreset { .. } | LayoutSyntax(_) | BadText { .. } => SqlState::InvalidText,
            OutdatedSql | BackfillOnWorker => SqlState::NotSupported,
            LayoutBytes => SqlState::InvalidBinary,
            NegativeId(_) | IdTooWide { .. } | FieldRange { .. } | TimeRange { .. } => {
                SqlState::OutOfRange
            }
            DceRange { .. } | TextOverflow { .. } | ShardTooWide { .. } | NotBegun { .. } => {
                SqlState::OutOfRange
            }
            LayoutValue(_) | NoSplit(_) | UnknownFormat(_) | KeyLength(_) | NullArgument(_)
            | NegativeCount(_) | FutureBackfill(_) | LiveShard(_) | AdvanceTooFar(_) => {
                SqlState::InvalidParameter
            }
            EpochInSeconds { .. }
            | NoShardToSpare(_)
            | LayoutOfColumn { .. }
            | LayoutOfDatabase { .. }
            | MovingEpoch
            | TimelessKeys => SqlState::InvalidParameter,
            Exhausted { .. } => SqlState::LimitExceeded,
            ReadOnly(_) => SqlState::ReadOnly,
            NoShard(_) => SqlState::InvalidParameter,
            MayNotSetShard => SqlState::NotAllowed,
            NoSharedMemory => SqlState::OutOfMemory,
            Copy { .. } | ShardFromElsewhere { .. } | FenceUnconfirmed(_) | LastValueElsewhere => {
                SqlState::NotReady
            }
            ShardUnset | ForeignShard(_) | ShardNotLeased { .. } | NoLease(_) | NoFleet(_) => {
                SqlState::NotReady
            }
            BadMap(_)
            | NotOnMap(_)
            | AmbiguousHost { .. }
            | MapDisagrees { .. }
            | NotInCluster
            | MapOverlap(_) => SqlState::NotReady,
            ClockBehind(_) | ClockJumped(_) | FenceAhead { .. } | AdvanceAgainstPolicy(_) => {
                SqlState::NotReady
            }
            NoLeases | CannotLower(_) | SettingLost(_) | FenceUnusable(_) | NoLastValue
            | LibraryMismatch | NoRandomness | WrongDeclaration => SqlState::NotReady,
        }
    }

    pub fn detail(&self) -> Option<String> {
        use Error::*;
        Some(match self {
            BadText { detail, .. } => detail.clone(),
            Exhausted { end, .. } => format!("It ends at {end}."),
            NotBegun { from, .. } => format!("It has IDs from {from} on."),
            FenceAhead { clock, .. } => {
                format!("The clock reads {clock}, more than snowflake_id.max_clock_jump earlier.")
            }
            SettingLost(_) => "PostgreSQL dropped it when the library loaded, because it is \
                invalid or because a connection option or a role or database setting overrode it."
                .into(),
            _ => return None,
        })
    }

    pub fn hint(&self) -> String {
        use Error::*;
        match self {
            UnknownPreset { presets, .. } => {
                format!("The presets are {presets}. Build others with snowflake_layout().")
            }
            LayoutSyntax(_) => "Give a preset's name, or a JSON object with epoch_ms and any of \
                time_bits, shard_bits, sequence_bits, tick_ms, datacenter_bits and sequence_first."
                .into(),
            LayoutValue(_) => "A layout has at most 63 bits, of which at most 31 are shard and 21 \
                sequence, and a tick of 1, 10, 100 or 1000 ms that divides its epoch."
                .into(),
            EpochInSeconds { in_full, .. } => format!(
                "If stored IDs were made with this epoch, keep it, and write the layout in full: '{in_full}'."
            ),
            LayoutOfColumn { wanted, .. } | LayoutOfDatabase { wanted } => {
                format!("With none, a call means 'twitter'. Pass {wanted} as its last argument.")
            }
            TimelessKeys => "They are from before an adoption. Write snowflake_within(id, '-infinity', \
                cutoff), which passes them by, and delete those rows by a column such as created_at."
                .into(),
            MovingEpoch => "Give snowflake_layout_since() a literal with its zone, such as '2026-01-01 00:00Z'.".into(),
            LayoutBytes => "Send the 16 bytes that snowflake_layout_send() returns.".into(),
            NoSplit(_) => "Use the shard number itself, or a layout with datacenter_bits.".into(),
            NegativeId(_) => "IDs run from 0 to 9223372036854775807.".into(),
            IdTooWide { max, .. } => {
                format!("Its IDs end at {max}. Pass the layout that made this one.")
            }
            FieldRange { field, max, .. } => format!("Give a {field} from 0 to {max}."),
            TimeRange { from, until, .. } => format!("Give a time from {from} and before {until}."),
            BadText { hint, .. } => (*hint).into(),
            TextOverflow { largest, .. } => {
                format!("The largest is \"{largest}\". Check the format.")
            }
            UnknownFormat(_) => "The formats are hex, base32, base36 and base62.".into(),
            KeyLength(_) => "Give an AES key of 16, 24 or 32 bytes.".into(),
            NullArgument(name) => format!("Pass a value for {name}."),
            DceRange { name, max, .. } => format!("Give a {name} from 0 to {max}."),
            NegativeCount(_) => "Ask for zero or more IDs.".into(),
            FutureBackfill(_) => {
                "Correct the time, or use snowflake_nextval() for new rows.".into()
            }
            LiveShard(_) => "Keep a shard for backfills that is in no server's shard_id, \
                shard_map, logical_shards or lease_pool, and is no Citus node's."
                .into(),
            NoShardToSpare(layout) => format!(
                "For rows from before its first live ID, number those of each tick from 0, and pass that as the sequence: \
                 snowflake_make(created_at, 0, number, '{layout}')."
            ),
            BackfillOnWorker => "Each node has a ledger of its own, so two would repeat IDs. Call it \
                on the coordinator, in a query that Citus does not push down, such as one on a \
                local table."
                .into(),
            OutdatedSql => "In a new session, run: ALTER EXTENSION snowflake_id UPDATE;".into(),

            ShardUnset => set_shard_hint("a number that no other server uses", 1),
            Copy { shard, otherwise } => format!(
                "If its origin may still take writes, {otherwise}. If that is gone for good, as a superuser run: \
                 SELECT snowflake_set_shard({shard});"
            ),
            NoShard(_) => "Give a number from 0 up that no other server uses. The default layout has room for 0 to 1023.".into(),
            ShardFromElsewhere { cure, .. } => (*cure).into(),
            MayNotSetShard => "Call it as a superuser, or as a role that has ALTER SYSTEM on the parameter snowflake_id.shard_id.".into(),
            FenceUnconfirmed(_) => "To follow it would move the time of every database's IDs. If it is a mistake, call \
                snowflake_reset_clock(). If it came with a restore from a server with that time, as a superuser in this \
                database run: SELECT snowflake_accept_clock();"
                .into(),
            NoSharedMemory => "A table of locks has overflowed into it. Raise max_locks_per_transaction, and restart the server.".into(),
            LastValueElsewhere => "Use INSERT ... RETURNING.".into(),
            BadMap(_) => "Give each server one entry, with a shard of its own, as in 'db1=1, \
                db2=2, db2:5433=3'. Then run: SELECT pg_reload_conf();"
                .into(),
            NotOnMap(names) => format!(
                "It looked for {names}. If it is a new server or a copy, add one of these names \
                 to the map of every server, with a shard that no other has, and reload."
            ),
            AmbiguousHost { .. } => "Give the machine its fully qualified host name, or name \
                these servers in the map by their cluster_name."
                .into(),
            MapDisagrees { .. } => "Remove snowflake_id.shard_id from postgresql.conf and from \
                the settings of the role and the database, or as a superuser run: \
                ALTER SYSTEM RESET snowflake_id.shard_id; SELECT pg_reload_conf();"
                .into(),
            MapOverlap(_) => "Give the servers on the map shards that are in no server's \
                snowflake_id.logical_shards, and reload."
                .into(),
            NotInCluster => "On the coordinator, add it with citus_add_node(). If it is the \
                coordinator, call citus_set_coordinator_host(). After a pg_upgrade, call \
                citus_finish_pg_upgrade(). A server that stays alone can set snowflake_id.shard_id."
                .into(),
            ShardTooWide { max, given_by: ShardSource::Citus, .. } => format!(
                "Its shard is snowflake_id.citus_first_shard plus its group number, and must be \
                 at most {max}. Use a layout with more shards, or add the node again in a group \
                 that no node has: citus_add_node(..., groupid => ...)."
            ),
            ShardTooWide { max, given_by: ShardSource::Map, .. } => format!(
                "Use a wider layout, or give this server an unused number from 0 to {max} in \
                 snowflake_id.shard_map, and reload."
            ),
            &ShardTooWide { max, given_by: ShardSource::Setting | ShardSource::Unset, .. } => {
                set_shard_hint(&format!("an unused number from 0 to {max}"), max.min(1))
            }
            ShardTooWide { max, given_by: ShardSource::Lease, .. } => format!(
                "Use a wider layout, or as a superuser run: ALTER SYSTEM RESET \
                 snowflake_id.shard_id; ALTER SYSTEM SET snowflake_id.lease_pool = '0-{max}'; \
                 SELECT pg_reload_conf();"
            ),
            ForeignShard(_) => "Issue it on the server that owns it, or move it here: add it to \
                snowflake_id.logical_shards once no other server has it."
                .into(),
            ShardNotLeased { .. } => "Remove the session, role or database setting of \
                snowflake_id.shard_id, and reconnect."
                .into(),
            NoLease(problem) | NoFleet(problem) => problem.hint().into(),
            NoLeases => "After a clock that was wrongly ahead, use snowflake_reset_clock().".into(),
            CannotLower(_) => "Run it on the server that holds the shard, if snowflake_leases() shows \
                one. If that has crashed, try again after snowflake_id.lease_ttl. Otherwise see the \
                lease check of snowflake_health()."
                .into(),
            SettingLost(_) => "Reconnect without the override, or give the setting a valid value \
                with ALTER SYSTEM and run SELECT pg_reload_conf();"
                .into(),
            Exhausted { way_on, .. } => format!("Check the clock first. {way_on}"),
            NotBegun { .. } => {
                "Check the clock, and give the layout a fixed epoch that lies in the past.".into()
            }
            ClockBehind(_) => {
                "Correct the clock, wait for it to catch up, or run: ALTER SYSTEM SET \
                snowflake_id.clock_policy = 'continue'; SELECT pg_reload_conf();"
                    .into()
            }
            ClockJumped(_) => "Correct the clock. If it is right now, run as a superuser: \
                SELECT snowflake_accept_clock();"
                .into(),
            FenceAhead { .. } => "Correct the clock. If it is right now and was wrong before, run \
                as a superuser in this database: SELECT snowflake_reset_clock();"
                .into(),
            FenceUnusable(_) => "Keep the logged sequence snowflake_fence in the extension's \
                schema: undo the ALTER SEQUENCE that changed it, or restore it from a backup."
                .into(),
            AdvanceTooFar(_) => "Check that the layout is the one that made the ID.".into(),
            AdvanceAgainstPolicy(_) => "Wait until the clock has passed the ID's time, or set \
                snowflake_id.clock_policy to 'continue'."
                .into(),
            ReadOnly(_) => {
                "Use a read-write transaction on the primary. uuid_v7() works here.".into()
            }
            NoLastValue => "Call snowflake_lastval() in the transaction that issued the ID, or \
                use INSERT ... RETURNING."
                .into(),
            LibraryMismatch => "Restart the server to finish the upgrade.".into(),
            NoRandomness => "Check the system's source of randomness, and try again.".into(),
            WrongDeclaration => "Run ALTER EXTENSION snowflake_id UPDATE.".into(),
        }
    }
}

/// Operators such as CloudNativePG turn ALTER SYSTEM off.
fn set_shard_hint(choice: &str, example: i64) -> String {
    format!(
        "Choose {choice}. Set snowflake_id.shard_id to it in postgresql.conf or your operator's \
         manifest, or as a superuser run: SELECT snowflake_set_shard({example});"
    )
}
