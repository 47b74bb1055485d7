//! The `snowflake_id.*` settings.

use super::local::BackendLocal;
use super::server;
use super::types::Text as Input;
use pgrx::guc::{GucContext, GucFlags, GucRegistry, GucSetting, GucValue, PostgresGucEnum};
use pgrx::pg_guard;
use pgrx::pg_sys::{self, AsPgCStr, GucSource};
use snowflake_id_core::generator::WINDOW_MS;
use snowflake_id_core::lease::Registry;
use snowflake_id_core::lease::{parse_endpoints, parse_hosts, parse_node_path};
use snowflake_id_core::settings::{ClockPolicy, Settings, ShardSource, StoreSettings};
use snowflake_id_core::shard_map::ShardMap;
use snowflake_id_core::shard_set::ShardSet;
use snowflake_id_core::text::trim;
use snowflake_id_core::time::{DAY_MS, SECOND_MS};
use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::ffi::{CStr, CString, c_char, c_void};
use std::ops::RangeInclusive;

struct Setting<T: GucValue> {
    name: &'static CStr,
    about: &'static CStr,
    value: GucSetting<T>,
}

type Number = Setting<i32>;
type Text = Setting<Option<CString>>;

const fn number(name: &'static CStr, default: i64, about: &'static CStr) -> Number {
    Setting { name, about, value: GucSetting::<i32>::new(default as i32) }
}

const fn text(name: &'static CStr, default: &'static CStr, about: &'static CStr) -> Text {
    Setting { name, about, value: GucSetting::<Option<CString>>::new(Some(default)) }
}

#[derive(Clone, Copy, PostgresGucEnum)]
enum Policy {
    #[name = c"continue"]
    Continue,
    #[name = c"wait"]
    Wait,
    #[name = c"error"]
    Error,
}

/// At most half of a fence's window, so that a floor one window ahead is past every borrowed tick.
const MAX_LEAD_MS: i64 = WINDOW_MS / 2;

static SHARD_ID: Number = number(SHARD_ID_NAME, -1, c"This server's shard, or -1 for none.");
static SHARD_MAP: Text =
    text(c"snowflake_id.shard_map", c"", c"Each server's shard by its name, such as db1=1, db2=2.");
static CITUS_FIRST_SHARD: Number = number(
    c"snowflake_id.citus_first_shard",
    0,
    c"The shard of a Citus coordinator; a worker adds its group number.",
);
static LOGICAL_SHARDS: Text = text(
    c"snowflake_id.logical_shards",
    c"",
    c"More shards that this server owns, such as 0-255, 900.",
);
static MAX_LEAD: Number = number(
    c"snowflake_id.max_lead",
    MAX_LEAD_MS,
    c"How far IDs may run ahead of time when ticks fill up.",
);
static CLOCK_POLICY: Setting<Policy> = Setting {
    name: c"snowflake_id.clock_policy",
    about: c"What a call does after the clock has stepped back.",
    value: GucSetting::<Policy>::new(Policy::Continue),
};
static MAX_CLOCK_WAIT: Number = number(
    c"snowflake_id.max_clock_wait",
    500,
    c"The largest step back that the wait policy sleeps out.",
);
static MAX_CLOCK_JUMP: Number = number(
    c"snowflake_id.max_clock_jump",
    7 * DAY_MS / SECOND_MS,
    c"The largest step forward that is taken on trust.",
);
static ENABLE_TIME_RANGES: Setting<bool> = Setting {
    name: c"snowflake_id.enable_time_ranges",
    about: c"Lets the planner derive a range of keys from a filter on their time.",
    value: GucSetting::<bool>::new(true),
};
static KEEP_IN_COPIES: Setting<bool> = Setting {
    name: KEEP_IN_COPIES_NAME,
    about: c"Lets a copy of the data directory go on in the shard that it inherited.",
    value: GucSetting::<bool>::new(false),
};
static ETCD_ENDPOINTS: Text =
    text(c"snowflake_id.etcd_endpoints", c"", c"The URLs of the etcd that leases shards, if any.");
static ETCD_PREFIX: Text =
    text(c"snowflake_id.etcd_prefix", c"/snowflake_id/", c"The start of every key in etcd.");
static LEASE_POOL: Text = text(
    c"snowflake_id.lease_pool",
    c"0-1023",
    c"The shards that a server without a shard_id leases from.",
);
static LEASE_TTL: Number =
    number(c"snowflake_id.lease_ttl", 60 * SECOND_MS, c"How far ahead a lease reaches.");
static LEASE_REST: Number = number(
    c"snowflake_id.lease_rest",
    0,
    c"How long a pool's shard must have rested before another server takes it.",
);
static ZOOKEEPER_HOSTS: Text =
    text(c"snowflake_id.zookeeper_hosts", c"", c"The ZooKeeper that leases shards, if any.");
static ZOOKEEPER_PREFIX: Text =
    text(c"snowflake_id.zookeeper_prefix", c"/snowflake_id", c"The parent of the shards' nodes.");
static ETCD_CREDENTIALS: [Text; 5] = credentials([
    c"snowflake_id.etcd_ca_file",
    c"snowflake_id.etcd_cert_file",
    c"snowflake_id.etcd_key_file",
    c"snowflake_id.etcd_user",
    c"snowflake_id.etcd_password_file",
]);
static ZOOKEEPER_CREDENTIALS: [Text; 5] = credentials([
    c"snowflake_id.zookeeper_ca_file",
    c"snowflake_id.zookeeper_cert_file",
    c"snowflake_id.zookeeper_key_file",
    c"snowflake_id.zookeeper_user",
    c"snowflake_id.zookeeper_password_file",
]);

const fn credentials([ca, cert, key, user, password]: [&'static CStr; 5]) -> [Text; 5] {
    [
        text(ca, c"", c"The authorities that vouch for the store of leases."),
        text(cert, c"", c"The certificate to show the store of leases."),
        text(key, c"", c"The key of that certificate."),
        text(user, c"", c"The user to log in to the store of leases as."),
        text(password, c"", c"The file that holds that user's password."),
    ]
}

struct Configured {
    name: &'static CStr,
    /// The server's value may then have been the command line's, which no reload brings back.
    by_session: bool,
}

static VERSION: BackendLocal<Cell<u64>> = BackendLocal::new(Cell::new(0));
/// The settings that had a value before the library was loaded.
static CONFIGURED: BackendLocal<RefCell<Vec<Configured>>> =
    BackendLocal::new(RefCell::new(Vec::new()));

pub(super) fn define() {
    let (plain, ms, seconds) = (GucFlags::empty(), GucFlags::UNIT_MS, GucFlags::UNIT_S);
    SHARD_ID.define(-1..=i32::MAX, GucContext::Suset, plain);
    CITUS_FIRST_SHARD.define(0..=i32::MAX, GucContext::Sighup, plain);
    MAX_LEAD.define(0..=MAX_LEAD_MS as i32, GucContext::Sighup, ms);
    MAX_CLOCK_WAIT.define(0..=i32::MAX, GucContext::Sighup, ms);
    MAX_CLOCK_JUMP.define(1..=i32::MAX, GucContext::Sighup, seconds);
    LEASE_TTL.define(SECOND_MS as i32..=DAY_MS as i32, GucContext::Sighup, ms);
    LEASE_REST.define(0..=i32::MAX, GucContext::Sighup, ms);
    CLOCK_POLICY.define();
    ENABLE_TIME_RANGES.define(GucContext::Userset, GucFlags::EXPLAIN);
    KEEP_IN_COPIES.define(GucContext::Sighup, plain);
    SHARD_MAP.define(Some(check_map), plain);
    LOGICAL_SHARDS.define(Some(check_shard_list), plain);
    LEASE_POOL.define(Some(check_shard_list), plain);
    ETCD_ENDPOINTS.define(Some(check_endpoints), plain);
    ETCD_PREFIX.define(None, plain);
    ZOOKEEPER_HOSTS.define(Some(check_hosts), plain);
    ZOOKEEPER_PREFIX.define(Some(check_node_path), plain);
    for credential in ETCD_CREDENTIALS.iter().chain(&ZOOKEEPER_CREDENTIALS) {
        credential.define(None, GucFlags::SUPERUSER_ONLY);
    }
    // SAFETY: the argument is a C string.
    unsafe { pg_sys::MarkGUCPrefixReserved(c"snowflake_id".as_ptr()) };
    CONFIGURED
        .borrow_mut()
        .retain(|it| !has_reset_value(it.name) || it.by_session && !is_by_session(it.name));
}

/// Rises with every change of a setting.
#[inline(always)]
pub(super) fn version() -> u64 {
    VERSION.get()
}

pub(super) fn note_change() {
    VERSION.update(|version| version + 1);
}

pub fn current() -> Settings {
    // Defining a setting drops a value that is invalid or that the session had no right to give,
    // and the configured one with it. An emptied etcd_endpoints would then skip the lease.
    let lost = (CONFIGURED.borrow().iter())
        .find_map(|it| (it.by_session || !has_reset_value(it.name)).then_some(it.name));
    let shard_id = SHARD_ID.get().try_into().ok();
    let settings = Settings {
        shard_id,
        shard_source: shard_id.map_or(ShardSource::Unset, |_| ShardSource::Setting),
        fleet: ShardSet::default(),
        entry_open_to_copies: None,
        refusal: None,
        shard_is_local: sources(SHARD_ID.name).0 > GucSource::PGC_S_ARGV,
        logical_shards: LOGICAL_SHARDS.get().parse().unwrap_or_default(),
        inherited: ShardSet::default(),
        keep_in_copies: KEEP_IN_COPIES.value.get(),
        max_lead_ms: MAX_LEAD.get(),
        clock_policy: match CLOCK_POLICY.value.get() {
            Policy::Continue => ClockPolicy::Continue,
            Policy::Wait => ClockPolicy::Wait,
            Policy::Error => ClockPolicy::Error,
        },
        max_clock_wait_ms: MAX_CLOCK_WAIT.get(),
        max_clock_jump_ms: MAX_CLOCK_JUMP.get() * SECOND_MS,
        lease_pool: registry().map(|_| LEASE_POOL.get().parse().unwrap_or_default()),
        registry: registry().unwrap_or(Registry::Etcd),
        lease_ttl_ms: LEASE_TTL.get(),
        lease_rest_ms: LEASE_REST.get(),
        lost_setting: lost.map(|name| name.to_string_lossy().into_owned()),
    };
    settings.with_map(&SHARD_MAP.get(), &server::names())
}

pub(super) const SHARD_ID_NAME: &CStr = c"snowflake_id.shard_id";
pub(super) const KEEP_IN_COPIES_NAME: &CStr = c"snowflake_id.keep_in_copies";

/// Whether a setting has a value from the command line, a role, a database or the session, which no file overrides.
pub(super) fn is_beyond_files(name: &CStr) -> bool {
    sources(name).0 > GucSource::PGC_S_FILE
}

pub(super) fn citus_first_shard() -> u32 {
    CITUS_FIRST_SHARD.get() as u32
}

pub(super) fn time_ranges_enabled() -> bool {
    ENABLE_TIME_RANGES.value.get()
}

pub fn registry() -> Option<Registry> {
    match (ETCD_ENDPOINTS.get().is_empty(), ZOOKEEPER_HOSTS.get().is_empty()) {
        (true, true) => None,
        _ if cfg!(not(feature = "leases")) => Some(Registry::NoClients),
        (false, true) => Some(Registry::Etcd),
        (true, false) => Some(Registry::ZooKeeper),
        (false, false) => Some(Registry::Both),
    }
}

/// The shard that this session would have without its own SET.
pub fn configured_shard() -> Option<i64> {
    // SAFETY: the setting exists, and the result is a C string that is copied at once.
    let value =
        unsafe { CStr::from_ptr(pg_sys::GetConfigOptionResetString(SHARD_ID.name.as_ptr())) };
    value.to_str().ok()?.parse().ok()
}

/// It has no address if both stores are set, or if there is no client for either.
pub fn store() -> Option<StoreSettings> {
    let registry = registry()?;
    let (addresses, prefix, credentials) = match registry {
        Registry::Etcd => {
            (parse_endpoints(&ETCD_ENDPOINTS.get()), Ok(ETCD_PREFIX.get()), &ETCD_CREDENTIALS)
        }
        Registry::ZooKeeper => (
            parse_hosts(&ZOOKEEPER_HOSTS.get()),
            parse_node_path(&ZOOKEEPER_PREFIX.get()),
            &ZOOKEEPER_CREDENTIALS,
        ),
        Registry::Both | Registry::NoClients => {
            (Ok(Vec::new()), Ok(String::new()), &ETCD_CREDENTIALS)
        }
    };
    let [ca_file, cert_file, key_file, user, password_file] = credentials.each_ref().map(Text::get);
    Some(StoreSettings {
        registry,
        addresses: addresses.unwrap_or_default(),
        prefix: prefix.unwrap_or_default(),
        ca_file,
        cert_file,
        key_file,
        user,
        password_file,
        lease_ttl_ms: LEASE_TTL.get(),
    })
}

impl<T: GucValue> Setting<T> {
    fn note_if_configured(&self) {
        if has_reset_value(self.name) {
            CONFIGURED
                .borrow_mut()
                .push(Configured { name: self.name, by_session: is_by_session(self.name) });
        }
    }
}

impl Number {
    fn get(&self) -> i64 {
        self.value.get().into()
    }

    fn define(&'static self, range: RangeInclusive<i32>, who: GucContext, flags: GucFlags) {
        self.note_if_configured();
        let Self { name, about, value } = self;
        let (min, max) = range.into_inner();
        // SAFETY: the hook cannot fail.
        unsafe {
            GucRegistry::define_int_guc_with_hooks(
                name,
                about,
                c"",
                value,
                min,
                max,
                who,
                flags,
                None,
                Some(on_change),
                None,
            );
        }
    }
}

impl Setting<bool> {
    /// It matters neither when one of these changes nor if it is lost. A session that holds back a shard reads them for each call.
    fn define(&'static self, who: GucContext, flags: GucFlags) {
        let Self { name, about, value } = self;
        GucRegistry::define_bool_guc(name, about, c"", value, who, flags);
    }
}

impl Setting<Policy> {
    fn define(&'static self) {
        self.note_if_configured();
        let Self { name, about, value } = self;
        let (who, flags) = (GucContext::Sighup, GucFlags::empty());
        // SAFETY: the hook cannot fail.
        unsafe {
            GucRegistry::define_enum_guc_with_hooks(
                name,
                about,
                c"",
                value,
                who,
                flags,
                None,
                Some(on_change),
                None,
            );
        }
    }
}

impl Text {
    fn get(&self) -> String {
        trim(&self.value.get().unwrap_or_default().to_string_lossy()).into()
    }

    fn define(&'static self, check: pg_sys::GucStringCheckHook, flags: GucFlags) {
        self.note_if_configured();
        let Self { name, about, value } = self;
        let who = GucContext::Sighup;
        // SAFETY: the check hooks are guarded, and the other cannot fail.
        unsafe {
            GucRegistry::define_string_guc_with_hooks(
                name,
                about,
                c"",
                value,
                who,
                flags,
                check,
                Some(on_change),
                None,
            );
        }
    }
}

extern "C-unwind" fn on_change<T>(_value: T, _extra: *mut c_void) {
    note_change();
}

macro_rules! check_hook {
    ($name:ident, $parse:expr) => {
        #[pg_guard]
        unsafe extern "C-unwind" fn $name(
            value: *mut *mut c_char,
            _extra: *mut *mut c_void,
            _source: GucSource::Type,
        ) -> bool {
            // SAFETY: a check hook is given a pointer to a C string or to null.
            accept($parse(&unsafe { borrowed(*value) }))
        }
    };
}

check_hook!(check_shard_list, str::parse::<ShardSet>);
check_hook!(check_map, vet_map);
check_hook!(check_endpoints, parse_endpoints);
check_hook!(check_hosts, parse_hosts);
check_hook!(check_node_path, parse_node_path);

/// A bad map is refused only in ALTER SYSTEM. From a file it must be taken, and then stops issuing:
/// PostgreSQL would go on with the last value, and a copy could fall back to its origin's shard.
fn vet_map(text: &str) -> Result<(), String> {
    // SAFETY: it is null between statements, and otherwise the portal that is running.
    let command = unsafe { pg_sys::ActivePortal.as_ref() }.map(|portal| portal.commandTag);
    if command != Some(pg_sys::CommandTag::CMDTAG_ALTER_SYSTEM) || trim(text).is_empty() {
        return Ok(());
    }
    text.parse::<ShardMap>().map(drop)
}

fn accept<T>(parsed: Result<T, String>) -> bool {
    if let Err(detail) = &parsed {
        // SAFETY: this is GUC_check_errdetail; PostgreSQL reads the copy as the hook returns.
        unsafe { pg_sys::GUC_check_errdetail_string = detail.as_pg_cstr() };
    }
    parsed.is_ok()
}

/// # Safety
/// `text` is null or a C string that outlives the result.
unsafe fn borrowed<'a>(text: *const c_char) -> Cow<'a, str> {
    // SAFETY: as the caller promised.
    let text = if text.is_null() { c"" } else { unsafe { CStr::from_ptr(text) } };
    Input(text.to_bytes()).to_str()
}

/// Whether its reset value is from a role, a database or a connection option.
fn is_by_session(name: &CStr) -> bool {
    sources(name).1 > GucSource::PGC_S_ARGV
}

fn has_reset_value(name: &CStr) -> bool {
    sources(name).1 != GucSource::PGC_S_DEFAULT
}

/// Where the present value and the reset value of a setting, or of its placeholder, came from.
fn sources(name: &CStr) -> (GucSource::Type, GucSource::Type) {
    // SAFETY: the records are PostgreSQL's own, and are read before anything can change them.
    unsafe {
        #[cfg(feature = "pg15")]
        let record = (0..pg_sys::GetNumConfigOptions() as usize)
            .map(|index| &**pg_sys::get_guc_variables().add(index))
            .find(|it| CStr::from_ptr(it.name).to_bytes().eq_ignore_ascii_case(name.to_bytes()));
        #[cfg(not(feature = "pg15"))]
        let record =
            pg_sys::find_option(name.as_ptr(), false, true, pg_sys::DEBUG5 as i32).as_ref();
        record.map_or((GucSource::PGC_S_DEFAULT, GucSource::PGC_S_DEFAULT), |it| {
            (it.source, it.reset_source)
        })
    }
}
