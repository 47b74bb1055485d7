//! Lets a function learn which declaration it was called through.

use pgrx::callconv::{Arg, ArgAbi};
use pgrx::pg_sys::{FunctionCallInfo, Oid};
use pgrx::pgrx_sql_entity_graph::metadata::{
    ArgumentError, ReturnsError, ReturnsRef, SqlMappingRef, SqlTranslatable, TypeOrigin,
};

/// An argument that SQL does not see: the OID of the running function.
pub struct Callee(pub Oid);

// SAFETY: it reads no argument, only the call itself.
unsafe impl<'fcx> ArgAbi<'fcx> for Callee {
    unsafe fn unbox_arg_unchecked(arg: Arg<'_, 'fcx>) -> Self {
        // SAFETY: as above.
        let function = unsafe { (*FunctionCallInfo::unbox_arg_unchecked(arg)).flinfo.as_ref() };
        Self(function.map_or(Oid::INVALID, |it| it.fn_oid))
    }

    fn is_virtual_arg() -> bool {
        true
    }
}

// SAFETY: no SQL is generated from it.
unsafe impl SqlTranslatable for Callee {
    const TYPE_IDENT: &'static str = "Callee";
    const TYPE_ORIGIN: TypeOrigin = TypeOrigin::External;
    const ARGUMENT_SQL: Result<SqlMappingRef, ArgumentError> = Ok(SqlMappingRef::Skip);
    const RETURN_SQL: Result<ReturnsRef, ReturnsError> = Ok(ReturnsRef::One(SqlMappingRef::Skip));
}
