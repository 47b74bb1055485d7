//! Lets a function serve declarations of any signature.

use pgrx::callconv::{Arg, ArgAbi};
use pgrx::pg_sys::FunctionCallInfo;
use pgrx::pgrx_sql_entity_graph::metadata::{
    ArgumentError, ReturnsError, ReturnsRef, SqlMappingRef, SqlTranslatable, TypeOrigin,
};

/// An argument that SQL does not see: the call, with all its arguments.
pub struct WholeCall(pub(in crate::pg) FunctionCallInfo);

impl WholeCall {
    pub fn argument_count(&self) -> i16 {
        // SAFETY: the call is live while its function runs.
        unsafe { (*self.0).nargs }
    }
}

// SAFETY: it reads no argument, only the call itself.
unsafe impl<'fcx> ArgAbi<'fcx> for WholeCall {
    unsafe fn unbox_arg_unchecked(arg: Arg<'_, 'fcx>) -> Self {
        // SAFETY: as above.
        Self(unsafe { FunctionCallInfo::unbox_arg_unchecked(arg) })
    }

    fn is_virtual_arg() -> bool {
        true
    }
}

// SAFETY: no SQL is generated from it.
unsafe impl SqlTranslatable for WholeCall {
    const TYPE_IDENT: &'static str = "WholeCall";
    const TYPE_ORIGIN: TypeOrigin = TypeOrigin::External;
    const ARGUMENT_SQL: Result<SqlMappingRef, ArgumentError> = Ok(SqlMappingRef::Skip);
    const RETURN_SQL: Result<ReturnsRef, ReturnsError> = Ok(ReturnsRef::One(SqlMappingRef::Skip));
}
