//! Small look-ups in the catalogs. All need a transaction.

use super::local::BackendLocal;
use super::names::{FunctionName, Name};
use super::versions::CacheId;
use pgrx::pg_guard;
use pgrx::pg_sys::{self, Oid};
use snowflake_id_core::text::printable;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::CStr;
use std::ptr::null_mut;
use std::rc::Rc;

const C_LANGUAGE: u32 = 13;
const SQL_LANGUAGE: u32 = 14;

pub(super) fn extension_schema() -> Option<Oid> {
    let mode = pg_sys::AccessShareLock as pg_sys::LOCKMODE;
    let mut schema = None;
    // SAFETY: a plain scan of pg_extension, whose rows are read only while it is open.
    unsafe {
        let table = pg_sys::table_open(pg_sys::ExtensionRelationId, mode);
        let scan =
            pg_sys::systable_beginscan(table, Oid::INVALID, false, null_mut(), 0, null_mut());
        while let Some(row) = pg_sys::systable_getnext(scan).as_mut() {
            let extension = &*pg_sys::GETSTRUCT(row).cast::<pg_sys::FormData_pg_extension>();
            if CStr::from_ptr(extension.extname.data.as_ptr()) == c"snowflake_id" {
                schema = Some(extension.extnamespace);
            }
        }
        pg_sys::systable_endscan(scan);
        pg_sys::table_close(table, mode);
    }
    schema
}

/// A table, and the number of one of its columns.
pub type Column = (Oid, i16);

pub(super) struct Function {
    pub name: FunctionName,
    pub schema: Oid,
    pub argument_types: Vec<Oid>,
    pub owner: Oid,
    pub is_c: bool,
    pub is_sql: bool,
    pub is_immutable: bool,
    /// Only a superuser can give a function planner support, so this rules out a look-alike too.
    pub has_support: bool,
}

pub(super) fn is_built_in(object: Oid) -> bool {
    object.to_u32() < pg_sys::FirstNormalObjectId
}

type Functions = BTreeMap<u32, Rc<Function>>;

/// The planner asks about the same few again and again. None until we listen for changes.
static FUNCTIONS: BackendLocal<RefCell<Option<Functions>>> = BackendLocal::new(RefCell::new(None));

#[pg_guard]
extern "C-unwind" fn on_function_change(_context: pg_sys::Datum, _cache: CacheId, _hash: u32) {
    FUNCTIONS.replace(Some(BTreeMap::new()));
}

/// None for one of PostgreSQL's own.
pub(super) fn function(oid: Oid) -> Option<Rc<Function>> {
    if is_built_in(oid) {
        return None;
    }
    match FUNCTIONS.borrow().as_ref().map(|it| it.get(&oid.to_u32())) {
        Some(Some(known)) => return Some(known.clone()),
        Some(None) => {}
        // SAFETY: the callback touches only `FUNCTIONS`, which is filled below, so this happens once in a process.
        None => unsafe {
            pg_sys::CacheRegisterSyscacheCallback(
                pg_sys::SysCacheIdentifier::PROCOID as CacheId,
                Some(on_function_change),
                pg_sys::Datum::null(),
            );
        },
    }
    FUNCTIONS.borrow_mut().get_or_insert_default();
    let found = Rc::new(read_function(oid)?);
    FUNCTIONS.borrow_mut().get_or_insert_default().insert(oid.to_u32(), found.clone());
    Some(found)
}

fn read_function(oid: Oid) -> Option<Function> {
    // SAFETY: the cached row is read only until it is released.
    unsafe {
        let row =
            pg_sys::SearchSysCache1(pg_sys::SysCacheIdentifier::PROCOID as CacheId, oid.into());
        let it = pg_sys::GETSTRUCT(row.as_mut()?).cast::<pg_sys::FormData_pg_proc>();
        let found = Function {
            name: FunctionName::new(CStr::from_ptr((*it).proname.data.as_ptr())),
            schema: (*it).pronamespace,
            argument_types: (*it).proargtypes.values.as_slice((*it).pronargs as usize).to_vec(),
            owner: (*it).proowner,
            is_c: (*it).prolang == Oid::from(C_LANGUAGE),
            is_sql: (*it).prolang == Oid::from(SQL_LANGUAGE),
            is_immutable: (*it).provolatile as u8 == pg_sys::PROVOLATILE_IMMUTABLE,
            has_support: (*it).prosupport != Oid::INVALID,
        };
        pg_sys::ReleaseSysCache(row);
        Some(found)
    }
}

/// None unless it is written in C, which rules out any look-alike that an ordinary role made.
pub(super) fn c_function(oid: Oid) -> Option<Rc<Function>> {
    function(oid).filter(|it| it.is_c)
}

pub(super) fn find_c_function(schema: Oid, name: Name, types: &[Oid]) -> Option<Oid> {
    find_function(schema, name, types).filter(|&it| c_function(it).is_some())
}

pub(super) fn find_function(schema: Oid, name: Name, types: &[Oid]) -> Option<Oid> {
    // SAFETY: the keys are those of this cache: a name, an oidvector and a schema.
    let function = unsafe {
        pg_sys::GetSysCacheOid(
            pg_sys::SysCacheIdentifier::PROCNAMEARGSNSP as CacheId,
            pg_sys::Anum_pg_proc_oid as pg_sys::AttrNumber,
            name.as_c_str().as_ptr().into(),
            pg_sys::buildoidvector(types.as_ptr(), types.len() as i32).into(),
            schema.into(),
            pg_sys::Datum::null(),
        )
    };
    Some(function).filter(|&it| it != Oid::INVALID)
}

pub(super) fn may_execute(role: Oid, function: Oid) -> bool {
    let right = pg_sys::ACL_EXECUTE as pg_sys::AclMode;
    // SAFETY: a catalog look-up, inside a transaction.
    unsafe {
        #[cfg(feature = "pg15")]
        let result = pg_sys::pg_proc_aclcheck(function, role, right);
        #[cfg(not(feature = "pg15"))]
        let result = pg_sys::object_aclcheck(pg_sys::ProcedureRelationId, function, role, right);
        result == pg_sys::AclResult::ACLCHECK_OK
    }
}

pub(super) fn may_use_schema(role: Oid, schema: Oid) -> bool {
    let right = pg_sys::ACL_USAGE as pg_sys::AclMode;
    // SAFETY: a catalog look-up, inside a transaction.
    unsafe {
        #[cfg(feature = "pg15")]
        let result = pg_sys::pg_namespace_aclcheck(schema, role, right);
        #[cfg(not(feature = "pg15"))]
        let result = pg_sys::object_aclcheck(pg_sys::NamespaceRelationId, schema, role, right);
        result == pg_sys::AclResult::ACLCHECK_OK
    }
}

/// As `table.column`, in printable ASCII.
pub(super) fn column_name((relation, column): Column) -> String {
    // SAFETY: each result is null or a C string.
    let names = unsafe {
        [pg_sys::get_rel_name(relation), pg_sys::get_attname(relation, column, true)]
            .map(|name| name.as_ref().map_or(c"", |it| CStr::from_ptr(it)))
    };
    names.map(|name| printable(&name.to_string_lossy(), 256)).join(".")
}

/// In printable ASCII; its number if it has been dropped.
pub(super) fn database_name(database: Oid) -> String {
    // SAFETY: the result is null or a C string, which is read at once.
    let name = unsafe { pg_sys::get_database_name(database).as_ref().map(|it| CStr::from_ptr(it)) };
    name.map_or_else(|| database.to_u32().to_string(), |it| printable(&it.to_string_lossy(), 256))
}

/// # Safety
/// `list` is NIL or a list of OIDs, which outlives the result.
pub(super) unsafe fn oids(list: *mut pg_sys::List) -> impl Iterator<Item = Oid> {
    // SAFETY: as the caller promised.
    let length = unsafe { list.as_ref() }.map_or(0, |list| list.length as usize);
    // SAFETY: as above.
    (0..length).map(move |index| unsafe { (*(*list).elements.add(index)).oid_value })
}
