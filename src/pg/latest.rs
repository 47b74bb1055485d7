//! Reading what is committed now, whatever the transaction's isolation level.

use super::catalog;
use super::types::{AnyValue, WholeCall};
use pgrx::pg_sys::{self, Oid, ffi::pg_guard_ffi_boundary};
use snowflake_id_core::{Error, Result};

/// Passes a call of `_snowflake_latest_x` on to `_snowflake_x`, under the latest snapshot. That
/// function is STABLE, so all its queries read from this snapshot.
pub fn forward(WholeCall(call): WholeCall) -> Result<Option<AnyValue>> {
    // SAFETY: the call is PostgreSQL's own, and suits the reader, which takes and returns the same
    // types. The reader's FmgrInfo lives as long as ours, whose spare field nothing else uses. An
    // abort pops the snapshot.
    unsafe {
        let declared = (*call).flinfo;
        if (*declared).fn_extra.is_null() {
            let reader = reader_behind((*declared).fn_oid).ok_or(Error::WrongDeclaration)?;
            let memory = (*declared).fn_mcxt;
            let lookup = pg_sys::MemoryContextAllocZero(memory, size_of::<pg_sys::FmgrInfo>());
            pg_sys::fmgr_info_cxt(reader, lookup.cast(), memory);
            (*declared).fn_extra = lookup;
        }
        let lookup = (*declared).fn_extra.cast::<pg_sys::FmgrInfo>();
        if let Some(set) = (*call).resultinfo.cast::<pg_sys::ReturnSetInfo>().as_mut() {
            // All rows at once, or each would come from another snapshot.
            set.allowedModes |= pg_sys::SetFunctionReturnMode::SFRM_Materialize_Preferred as i32;
        }
        let entry = (*lookup).fn_addr.ok_or(Error::WrongDeclaration)?;
        (*call).flinfo = lookup;
        pg_sys::PushActiveSnapshot(pg_sys::GetLatestSnapshot());
        let answer = pg_guard_ffi_boundary(|| entry(call));
        pg_sys::PopActiveSnapshot();
        (*call).flinfo = declared;
        Ok((!(*call).isnull).then_some(AnyValue(answer)))
    }
}

fn reader_behind(declared: Oid) -> Option<Oid> {
    let function = catalog::c_function(declared)?;
    let name = function.name.reader_behind()?;
    let reader = catalog::find_function(function.schema, name.as_name(), &function.argument_types)?;
    // SAFETY: look-ups of two functions that exist.
    let returns_the_same = unsafe {
        pg_sys::get_func_rettype(reader) == pg_sys::get_func_rettype(declared)
            && pg_sys::get_func_retset(reader) == pg_sys::get_func_retset(declared)
    };
    returns_the_same.then_some(reader)
}
