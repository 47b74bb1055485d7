//! Input functions that let `pg_input_is_valid` and COPY's ON_ERROR go on after bad text.

use crate::pg::report;
use pgrx::callconv::{Arg, ArgAbi};
use pgrx::pg_sys::{FunctionCallInfo, Node};
use pgrx::pgrx_sql_entity_graph::metadata::{
    ArgumentError, ReturnsError, ReturnsRef, SqlMappingRef, SqlTranslatable, TypeOrigin,
};
use snowflake_id_core::Error;

/// An argument that SQL does not see: where the caller wants errors to go.
pub struct SoftErrors(*mut Node);

impl SoftErrors {
    /// None if the error was handed to the caller, who then ignores the function's result.
    #[inline]
    pub fn catch<T>(self, result: Result<T, Error>) -> Option<T> {
        // SAFETY: the context is that of the running call.
        result.map_err(|error| unsafe { report::save_or_raise(self.0, error) }).ok()
    }
}

// SAFETY: it reads no argument, only the call itself.
unsafe impl<'fcx> ArgAbi<'fcx> for SoftErrors {
    unsafe fn unbox_arg_unchecked(arg: Arg<'_, 'fcx>) -> Self {
        // SAFETY: as above.
        unsafe { Self((*FunctionCallInfo::unbox_arg_unchecked(arg)).context) }
    }

    fn is_virtual_arg() -> bool {
        true
    }
}

// SAFETY: no SQL is generated from it.
unsafe impl SqlTranslatable for SoftErrors {
    const TYPE_IDENT: &'static str = "SoftErrors";
    const TYPE_ORIGIN: TypeOrigin = TypeOrigin::External;
    const ARGUMENT_SQL: Result<SqlMappingRef, ArgumentError> = Ok(SqlMappingRef::Skip);
    const RETURN_SQL: Result<ReturnsRef, ReturnsError> = Ok(ReturnsRef::One(SqlMappingRef::Skip));
}
