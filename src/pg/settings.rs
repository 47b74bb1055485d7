//! The `snowflake_id.*` settings.

use super::{BackendLocal, session};
use pgrx::pg_guard;
use pgrx::pg_sys::{self, AsPgCStr, GucContext, GucSource};
use snowflake_id_core::generator::WINDOW_MS;
use snowflake_id_core::lease::parse_endpoints;
use snowflake_id_core::settings::{ClockPolicy, Settings};
use snowflake_id_core::shard_set::ShardSet;
use snowflake_id_core::text::trim;
use snowflake_id_core::time::{DAY_MS, SECOND_MS};
use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ops::RangeInclusive;
use std::ptr::{null, null_mut};

struct Setting<T> {
    name: &'static CStr,
    about: &'static CStr,
    /// PostgreSQL writes it.
    value: BackendLocal<Cell<T>>,
}

type Number = Setting<c_int>;
type Text = Setting<*mut c_char>;

const fn number(name: &'static CStr, about: &'static CStr) -> Number {
    Setting { name, about, value: BackendLocal::new(Cell::new(0)) }
}

const fn text(name: &'static CStr, about: &'static CStr) -> Text {
    Setting { name, about, value: BackendLocal::new(Cell::new(null_mut())) }
}

static SHARD_ID: Number = number(c"snowflake_id.shard_id", c"This server's shard, or -1 for none.");
static LOGICAL_SHARDS: Text =
    text(c"snowflake_id.logical_shards", c"More shards that this server owns, such as 0-255, 900.");
static MAX_LEAD: Number =
    number(c"snowflake_id.max_lead", c"How far IDs may run ahead of time when ticks fill up.");
static CLOCK_POLICY: Number =
    number(c"snowflake_id.clock_policy", c"What a call does after the clock has stepped back.");
static MAX_CLOCK_WAIT: Number = number(
    c"snowflake_id.max_clock_wait",
    c"The largest step back that the wait policy sleeps out.",
);
static MAX_CLOCK_JUMP: Number =
    number(c"snowflake_id.max_clock_jump", c"The largest step forward that is taken on trust.");
static ETCD_ENDPOINTS: Text =
    text(c"snowflake_id.etcd_endpoints", c"The URLs of the etcd that leases shards, if any.");
static ETCD_PREFIX: Text = text(c"snowflake_id.etcd_prefix", c"The start of every key in etcd.");
static LEASE_POOL: Text =
    text(c"snowflake_id.lease_pool", c"The shards that a server without a shard_id leases from.");
static LEASE_TTL: Number = number(c"snowflake_id.lease_ttl", c"How far ahead a lease reaches.");
static ETCD_CA_FILE: Text =
    text(c"snowflake_id.etcd_ca_file", c"The authorities that vouch for etcd.");
static ETCD_CERT_FILE: Text =
    text(c"snowflake_id.etcd_cert_file", c"The certificate to show etcd.");
static ETCD_KEY_FILE: Text = text(c"snowflake_id.etcd_key_file", c"The key of that certificate.");
static ETCD_USER: Text = text(c"snowflake_id.etcd_user", c"The user to log in to etcd as.");
static ETCD_PASSWORD_FILE: Text =
    text(c"snowflake_id.etcd_password_file", c"The file that holds that user's password.");

const POLICIES: [(&CStr, ClockPolicy); 3] = [
    (c"continue", ClockPolicy::Continue),
    (c"wait", ClockPolicy::Wait),
    (c"error", ClockPolicy::Error),
];

/// The settings that had a value before the library was loaded.
static CONFIGURED: BackendLocal<RefCell<Vec<&'static CStr>>> =
    BackendLocal::new(RefCell::new(Vec::new()));

pub(super) fn define() {
    let (ms, seconds) = (pg_sys::GUC_UNIT_MS, pg_sys::GUC_UNIT_S);
    let (superuser, reload) = (GucContext::PGC_SUSET, GucContext::PGC_SIGHUP);
    let [second_ms, day_ms, max_lead_ms] = [SECOND_MS, DAY_MS, WINDOW_MS / 2].map(|it| it as c_int);
    SHARD_ID.define(-1, -1..=c_int::MAX, superuser, 0);
    MAX_LEAD.define(max_lead_ms, 0..=max_lead_ms, reload, ms);
    MAX_CLOCK_WAIT.define(500, 0..=c_int::MAX, reload, ms);
    MAX_CLOCK_JUMP.define(7 * day_ms / second_ms, 1..=c_int::MAX, reload, seconds);
    LEASE_TTL.define(60 * second_ms, second_ms..=day_ms, reload, ms);
    CLOCK_POLICY.define_policy();
    LOGICAL_SHARDS.define(c"", Some(check_shard_list), 0);
    LEASE_POOL.define(c"0-1023", Some(check_shard_list), 0);
    ETCD_ENDPOINTS.define(c"", Some(check_endpoints), 0);
    ETCD_PREFIX.define(c"/snowflake_id/", None, 0);
    for credential in
        [&ETCD_CA_FILE, &ETCD_CERT_FILE, &ETCD_KEY_FILE, &ETCD_USER, &ETCD_PASSWORD_FILE]
    {
        credential.define(c"", None, pg_sys::GUC_SUPERUSER_ONLY);
    }
    // SAFETY: the argument is a C string.
    unsafe { pg_sys::MarkGUCPrefixReserved(c"snowflake_id".as_ptr()) };
    CONFIGURED.borrow_mut().retain(|name| !has_reset_value(name));
}

pub fn current() -> Settings {
    let policy = POLICIES.get(CLOCK_POLICY.get() as usize);
    // Defining a setting drops a value that is invalid or that the session had no right to give,
    // and the configured one with it. An emptied etcd_endpoints would then skip the lease.
    let lost = CONFIGURED.borrow().iter().copied().find(|name| !has_reset_value(name));
    Settings {
        shard_id: SHARD_ID.get().try_into().ok(),
        shard_is_local: sources(SHARD_ID.name).0 > GucSource::PGC_S_ARGV,
        logical_shards: LOGICAL_SHARDS.get().parse().unwrap_or_default(),
        max_lead_ms: MAX_LEAD.get(),
        clock_policy: policy.map_or(ClockPolicy::Error, |(_, policy)| *policy),
        max_clock_wait_ms: MAX_CLOCK_WAIT.get(),
        max_clock_jump_ms: MAX_CLOCK_JUMP.get() * SECOND_MS,
        lease_pool: uses_etcd().then(|| LEASE_POOL.get().parse().unwrap_or_default()),
        lease_ttl_ms: LEASE_TTL.get(),
        lost_setting: lost.map(|name| name.to_string_lossy().into_owned()),
    }
}

pub fn uses_etcd() -> bool {
    !ETCD_ENDPOINTS.get().is_empty()
}

/// The shard that this session would have without its own SET.
pub fn configured_shard() -> Option<i64> {
    // SAFETY: the setting exists, and the result is a C string that is copied at once.
    let value =
        unsafe { CStr::from_ptr(pg_sys::GetConfigOptionResetString(SHARD_ID.name.as_ptr())) };
    value.to_str().ok()?.parse().ok()
}

pub struct EtcdSettings {
    pub endpoints: Vec<String>,
    pub prefix: String,
    pub ca_file: String,
    pub cert_file: String,
    pub key_file: String,
    pub user: String,
    pub password_file: String,
    pub lease_ttl_ms: i64,
}

pub fn etcd() -> Option<EtcdSettings> {
    uses_etcd().then(|| EtcdSettings {
        endpoints: parse_endpoints(&ETCD_ENDPOINTS.get()).unwrap_or_default(),
        prefix: ETCD_PREFIX.get(),
        ca_file: ETCD_CA_FILE.get(),
        cert_file: ETCD_CERT_FILE.get(),
        key_file: ETCD_KEY_FILE.get(),
        user: ETCD_USER.get(),
        password_file: ETCD_PASSWORD_FILE.get(),
        lease_ttl_ms: LEASE_TTL.get(),
    })
}

impl<T> Setting<T> {
    fn note_if_configured(&self) {
        if has_reset_value(self.name) {
            CONFIGURED.borrow_mut().push(self.name);
        }
    }
}

impl Number {
    fn get(&self) -> i64 {
        self.value.get().into()
    }

    fn define(
        &'static self,
        default: c_int,
        range: RangeInclusive<c_int>,
        who: GucContext::Type,
        flags: u32,
    ) {
        self.note_if_configured();
        // SAFETY: the strings and the variable are static.
        unsafe {
            pg_sys::DefineCustomIntVariable(
                self.name.as_ptr(),
                self.about.as_ptr(),
                null(),
                self.value.as_ptr(),
                default,
                *range.start(),
                *range.end(),
                who,
                flags as c_int,
                None,
                Some(on_change::<c_int>),
                None,
            );
        }
    }

    fn define_policy(&'static self) {
        self.note_if_configured();
        let entry = |(val, name)| pg_sys::config_enum_entry { name, val, hidden: false };
        let names = POLICIES.iter().map(|(name, _)| name.as_ptr()).chain([null()]);
        let options = (0..).zip(names).map(entry).collect::<Vec<_>>().leak();
        // SAFETY: the strings, the variable and the options are static; a null name ends them.
        unsafe {
            pg_sys::DefineCustomEnumVariable(
                self.name.as_ptr(),
                self.about.as_ptr(),
                null(),
                self.value.as_ptr(),
                0,
                options.as_ptr(),
                GucContext::PGC_SIGHUP,
                0,
                None,
                Some(on_change::<c_int>),
                None,
            );
        }
    }
}

impl Text {
    fn get(&self) -> String {
        // SAFETY: PostgreSQL keeps the variable null or pointing to a C string.
        unsafe { owned(self.value.get()) }
    }

    fn define(
        &'static self,
        default: &'static CStr,
        check: pg_sys::GucStringCheckHook,
        flags: u32,
    ) {
        self.note_if_configured();
        // SAFETY: the strings and the variable are static.
        unsafe {
            pg_sys::DefineCustomStringVariable(
                self.name.as_ptr(),
                self.about.as_ptr(),
                null(),
                self.value.as_ptr(),
                default.as_ptr(),
                GucContext::PGC_SIGHUP,
                flags as c_int,
                check,
                Some(on_change::<*const c_char>),
                None,
            );
        }
    }
}

extern "C-unwind" fn on_change<T>(_value: T, _extra: *mut c_void) {
    session::end();
}

#[pg_guard]
unsafe extern "C-unwind" fn check_shard_list(
    value: *mut *mut c_char,
    _extra: *mut *mut c_void,
    _source: GucSource::Type,
) -> bool {
    // SAFETY: a check hook is given a pointer to a C string or to null.
    accept(unsafe { owned(*value) }.parse::<ShardSet>())
}

#[pg_guard]
unsafe extern "C-unwind" fn check_endpoints(
    value: *mut *mut c_char,
    _extra: *mut *mut c_void,
    _source: GucSource::Type,
) -> bool {
    // SAFETY: a check hook is given a pointer to a C string or to null.
    accept(parse_endpoints(&unsafe { owned(*value) }))
}

fn accept<T>(parsed: Result<T, String>) -> bool {
    if let Err(detail) = &parsed {
        // SAFETY: this is GUC_check_errdetail; PostgreSQL reads the copy as the hook returns.
        unsafe { pg_sys::GUC_check_errdetail_string = detail.as_pg_cstr() };
    }
    parsed.is_ok()
}

/// # Safety
/// `text` is null or a C string.
unsafe fn owned(text: *const c_char) -> String {
    // SAFETY: as the caller promised.
    let text = if text.is_null() { c"" } else { unsafe { CStr::from_ptr(text) } };
    trim(&text.to_string_lossy()).into()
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
            pg_sys::find_option(name.as_ptr(), false, true, pg_sys::DEBUG5 as c_int).as_ref();
        record.map_or((GucSource::PGC_S_DEFAULT, GucSource::PGC_S_DEFAULT), |it| {
            (it.source, it.reset_source)
        })
    }
}
