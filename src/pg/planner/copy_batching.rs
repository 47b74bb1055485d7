//! Lets COPY keep batching its inserts when a column default makes a key.
//!
//! COPY stops batching if a default calls any volatile function but `nextval`, as that function
//! might read the table. Ours do not, so while COPY plans a default, `f(x)` becomes
//!
//! ```text
//! COALESCE(_f_for_copy(x, internal), nextval(0))
//! ```
//!
//! The twin is the same C function, declared STABLE. It never returns NULL, so `nextval` never
//! runs; it is there to keep the expression volatile for every other test in PostgreSQL, such as
//! the one by which ADD COLUMN decides to evaluate a default once or for each row. The rewritten
//! call is thus treated just as a sequence is, wherever it ends up. The twin's `internal`
//! argument keeps it out of the reach of SQL.

use super::nodes::{list_nodes, node_as};
use crate::pg::catalog::{c_function, find_c_function, may_execute};
use crate::pg::types::PlannerNode;
use pgrx::pg_sys::{self, CoercionForm, Const, Datum, FuncExpr, Node, NodeTag, Oid};
use pgrx::{PgBox, pg_sys::SupportRequestSimplify};
use std::ptr::null_mut;

pub fn support(request: PlannerNode) -> PlannerNode {
    // SAFETY: only the planner can supply the argument.
    PlannerNode(unsafe { simplify(request.0) }.unwrap_or(null_mut()))
}

/// # Safety
/// `request` is a planner support request.
unsafe fn simplify(request: *mut Node) -> Option<*mut Node> {
    // SAFETY: the request and its call are live for as long as the planner waits for us.
    unsafe {
        let request =
            node_as::<SupportRequestSimplify>(request, NodeTag::T_SupportRequestSimplify)?;
        // Safety does not rest on this test. It only keeps the rewrite out of plans and EXPLAIN.
        let in_copy = pg_sys::ActivePortal.as_ref()?.commandTag == pg_sys::CommandTag::CMDTAG_COPY;
        if !request.root.is_null() || !in_copy {
            return None;
        }
        let call = &*request.fcall;
        let is_value =
            |it| node_as::<Const>(it, NodeTag::T_Const).is_some_and(|it| !it.constisnull);
        if !list_nodes(call.args).all(is_value) {
            return None;
        }
        let twin = find_twin(call.funcid)?;
        // The executor checks only the functions that it sees.
        let functions = [call.funcid, twin, Oid::from(pg_sys::F_NEXTVAL)];
        functions
            .into_iter()
            .all(|it| may_execute(pg_sys::GetUserId(), it))
            .then(|| rewrite(call, twin))
    }
}

fn find_twin(original: Oid) -> Option<Oid> {
    let function = c_function(original)?;
    let types = [&function.argument_types[..], &[pg_sys::INTERNALOID]].concat();
    let name = function.name.twin_for_copy()?;
    find_c_function(function.schema, name.as_name(), &types)
}

/// # Safety
/// `twin` takes the arguments of `call` and an `internal`, and has the same result.
unsafe fn rewrite(call: &FuncExpr, twin: Oid) -> *mut Node {
    // SAFETY: every node is new, and has the fields that the parser would give it.
    unsafe {
        let with_zero = |list, type_oid: Oid, length: usize| {
            let zero = pg_sys::makeConst(
                type_oid,
                -1,
                Oid::INVALID,
                length as i32,
                Datum::null(),
                false,
                true,
            );
            pg_sys::lappend(list, zero.cast())
        };
        let function = |oid, result, arguments| {
            let form = CoercionForm::COERCE_EXPLICIT_CALL;
            pg_sys::makeFuncExpr(oid, result, arguments, Oid::INVALID, Oid::INVALID, form)
        };
        let arguments =
            with_zero(pg_sys::list_copy(call.args), pg_sys::INTERNALOID, size_of::<Datum>());
        let twin_call = function(twin, call.funcresulttype, arguments);
        let no_sequence = with_zero(null_mut(), pg_sys::REGCLASSOID, size_of::<Oid>());

        let mut marker = PgBox::<pg_sys::CoerceViaIO>::alloc_node(NodeTag::T_CoerceViaIO);
        marker.arg = function(pg_sys::F_NEXTVAL.into(), pg_sys::INT8OID, no_sequence).cast();
        marker.resulttype = call.funcresulttype;
        marker.location = -1;

        let mut either = PgBox::<pg_sys::CoalesceExpr>::alloc_node(NodeTag::T_CoalesceExpr);
        either.coalescetype = call.funcresulttype;
        either.args = pg_sys::lappend(null_mut(), twin_call.cast());
        either.args = pg_sys::lappend(either.args, marker.into_pg().cast());
        either.location = -1;
        either.into_pg().cast()
    }
}
