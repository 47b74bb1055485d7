//! The one row of a function with OUT parameters. pgrx returns a tuple only as part of a set.

use crate::pg::report::raise;
use pgrx::callconv::{BoxRet, FcInfo};
use pgrx::datum::Datum;
use pgrx::pgrx_sql_entity_graph::metadata::{
    ArgumentError, ReturnsError, ReturnsRef, SqlMappingRef, SqlTranslatable, TypeOrigin,
};
use pgrx::{IntoHeapTuple, PgMemoryContexts, pg_sys};
use snowflake_id_core::Error;
use std::ptr::null_mut;

/// A tuple of the columns. An older install script may declare only the first of them.
pub struct Row<Columns>(pub Columns);

// SAFETY: the install script declares the columns, in the order and with the types of the tuple.
unsafe impl<Columns: IntoHeapTuple> BoxRet for Row<Columns> {
    unsafe fn box_into<'fcx>(self, fcinfo: &mut FcInfo<'fcx>) -> Datum<'fcx> {
        // SAFETY: `fn_extra` is ours, and lives as long as `fn_mcxt`, where it is allocated.
        unsafe {
            let call = fcinfo.as_mut_ptr();
            let function = (*call).flinfo;
            if (*function).fn_extra.is_null() {
                (*function).fn_extra = PgMemoryContexts::For((*function).fn_mcxt).switch_to(|_| {
                    let mut columns = null_mut();
                    pg_sys::get_call_result_type(call, null_mut(), &mut columns);
                    if columns.is_null() {
                        raise(Error::WrongDeclaration);
                    }
                    pg_sys::BlessTupleDesc(columns).cast()
                });
            }
            let row = self.0.into_heap_tuple((*function).fn_extra.cast());
            fcinfo.return_raw_datum(pg_sys::HeapTupleHeaderGetDatum((*row).t_data))
        }
    }
}

// SAFETY: no SQL is generated from it.
unsafe impl<Columns> SqlTranslatable for Row<Columns> {
    const TYPE_IDENT: &'static str = "Row";
    const TYPE_ORIGIN: TypeOrigin = TypeOrigin::External;
    const ARGUMENT_SQL: Result<SqlMappingRef, ArgumentError> = Err(ArgumentError::Table);
    const RETURN_SQL: Result<ReturnsRef, ReturnsError> =
        Ok(ReturnsRef::One(SqlMappingRef::literal("record")));
}
