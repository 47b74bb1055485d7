//! Swaps `snowflake_backfill()`, which is SQL, for its much faster twin in the library.
//!
//! The SQL stays, as a session that still runs an older library has no twin, and because it alone
//! has the rights to make the ledger.

use super::nodes::{list_nodes, node_as};
use crate::pg::catalog::{c_function, find_c_function, find_function, may_execute};
use crate::pg::types::{PlannerNode, SqlLayout, Timestamp};
use pgrx::IntoDatum;
use pgrx::pg_sys::{self, Datum, NodeTag, Oid, SupportRequestSimplify};
use snowflake_id_core::{Error, Result};
use std::ffi::CStr;

const ORIGINAL: &CStr = c"snowflake_backfill";
const TWIN: &CStr = c"_snowflake_backfill_directly";

pub fn support(request: &PlannerNode) -> Option<PlannerNode> {
    // SAFETY: the request and its call are live for as long as the planner waits for us. The twin
    // has the same arguments and result.
    unsafe {
        let call =
            *node_as::<SupportRequestSimplify>(request.0, NodeTag::T_SupportRequestSimplify)?.fcall;
        if call.funcresulttype != pg_sys::INT8OID || list_nodes(call.args).count() != 3 {
            return None;
        }
        let name = CStr::from_ptr(pg_sys::get_func_name(call.funcid).as_ref()?);
        let (mut types, mut count) = (std::ptr::null_mut(), 0);
        pg_sys::get_func_signature(call.funcid, &mut types, &mut count);
        let types = std::slice::from_raw_parts(types, count as usize);
        let twin = find_c_function(pg_sys::get_func_namespace(call.funcid), TWIN, types)?;
        let allowed =
            [call.funcid, twin].into_iter().all(|it| may_execute(pg_sys::GetUserId(), it));
        (name == ORIGINAL && allowed).then(|| {
            let (result, none) = (call.funcresulttype, Oid::INVALID);
            PlannerNode(
                pg_sys::makeFuncExpr(twin, result, call.args, none, none, call.funcformat).cast(),
            )
        })
    }
}

/// What lies beside the twin. Only a superuser can change what these names mean there.
#[derive(Clone, Copy)]
pub struct Original {
    function: Oid,
    schema: Oid,
}

impl Original {
    pub fn beside(twin: Oid) -> Result<Self> {
        let twin = c_function(twin).ok_or(Error::WrongDeclaration)?;
        let function = find_function(twin.schema, ORIGINAL, &twin.argument_types);
        Ok(Self { function: function.ok_or(Error::WrongDeclaration)?, schema: twin.schema })
    }

    /// The executor has checked only the right to call the twin, which everybody has.
    pub fn require_right_to_call(self) {
        // SAFETY: catalog look-ups inside a transaction.
        unsafe {
            if !may_execute(pg_sys::GetUserId(), self.function) {
                let (refusal, kind) =
                    (pg_sys::AclResult::ACLCHECK_NO_PRIV, pg_sys::ObjectType::OBJECT_FUNCTION);
                pg_sys::aclcheck_error(refusal, kind, ORIGINAL.as_ptr());
            }
        }
    }

    pub fn call(self, created_at: Timestamp, shard: i64, layout: SqlLayout) -> Option<i64> {
        let (at, layout): (Datum, Datum) = created_at.into_datum().zip(layout.into_datum())?;
        // SAFETY: these are the function's types, and it returns a bigint that is not null.
        let id = unsafe {
            pg_sys::OidFunctionCall3Coll(self.function, Oid::INVALID, at, shard.into(), layout)
        };
        Some(id.value() as i64)
    }

    pub fn ledger(self) -> Oid {
        // SAFETY: a catalog look-up inside a transaction.
        unsafe { pg_sys::get_relname_relid(c"snowflake_backfill_ledger".as_ptr(), self.schema) }
    }
}
