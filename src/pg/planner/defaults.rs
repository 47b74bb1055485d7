//! Finds the layouts that a column default issues IDs in, without running any user's code.

use super::calls::{self, Kind};
use super::nodes::{each_child, layout_in, node_as};
use crate::pg::catalog::{self, c_function, is_built_in};
use crate::pg::names::{LAYOUT, LAYOUT_SINCE, LAYOUTS_THROUGH_FUNCTIONS};
use crate::pg::subtransaction::or_none;
use crate::pg::types::NodeTree;
use pgrx::pg_sys::{self, CoerceViaIO, Datum, FuncExpr, Node, NodeTag, Oid, OpExpr};
use pgrx::{FromDatum, pg_guard};
use snowflake_id_core::Layout;
use snowflake_id_core::layout::TWITTER;
use std::ffi::c_void;

/// More than any default has. Without a limit, a huge one could make an allocation fail.
const MAX_LAYOUTS: usize = 64;

/// The layout of each call that issues snowflakes, once; None for those that are not constants.
pub type Layouts = Vec<Option<Layout>>;

pub fn issued_layouts(default: NodeTree) -> Layouts {
    // SAFETY: the text is a node tree from a catalog.
    unsafe { layouts_of(parsed(default.0)) }
}

/// # Safety
/// `tree` is a `pg_node_tree`.
pub(super) unsafe fn parsed(tree: Datum) -> *mut Node {
    // SAFETY: as the caller promised.
    unsafe { pg_sys::stringToNode(pg_sys::text_to_cstring(tree.cast_mut_ptr())).cast() }
}

/// # Safety
/// `default` is null or an expression with no columns.
pub(super) unsafe fn layouts_of(default: *mut Node) -> Layouts {
    let (mut found, mut calls_users_function) = (Vec::new(), false);
    // SAFETY: as the caller promised.
    unsafe {
        collect(default, &mut found, &mut calls_users_function);
        calls_users_function.then(|| through_functions(default)).flatten().unwrap_or(found)
    }
}

/// # Safety
/// `node` is null or an expression.
unsafe fn collect(node: *mut Node, found: &mut Layouts, calls_users_function: &mut bool) {
    // SAFETY: as the caller promised.
    unsafe {
        if let Some(call) = node_as::<FuncExpr>(node, NodeTag::T_FuncExpr)
            && let Some(function) = catalog::function(call.funcid)
        {
            *calls_users_function |= !function.is_c;
            if calls::kind_of(&function) == Some(Kind::Issues) {
                let layout = calls::layout_argument(call, &function)
                    .map_or(Some(TWITTER), |it| constant_layout(it));
                let layout = layout.filter(|_| found.len() < MAX_LAYOUTS);
                if !found.contains(&layout) {
                    found.push(layout);
                }
            }
        }
        each_child(node, &mut |it| collect(it, found, calls_users_function));
    }
}

/// Asks the SQL that reads the bodies of functions, which both editions share. None if that cannot run here.
///
/// # Safety
/// `default` is an expression with no columns.
unsafe fn through_functions(default: *mut Node) -> Option<Layouts> {
    let schema = catalog::extension_schema()?;
    let reader = catalog::find_function(
        pg_sys::PG_CATALOG_NAMESPACE.into(),
        LAYOUTS_THROUGH_FUNCTIONS,
        &[pg_sys::PG_NODE_TREEOID],
    )?;
    // SAFETY: only the script makes a superuser's function of that name, and it returns a text[]. An abort pops the snapshot.
    unsafe {
        let may_run = pg_sys::superuser_arg(catalog::function(reader)?.owner)
            && catalog::may_use_schema(pg_sys::GetUserId(), schema)
            && !pg_sys::IsInParallelMode();
        may_run.then_some(())?;
        let tree = pg_sys::cstring_to_text(pg_sys::nodeToString(default.cast()));
        pg_sys::PushActiveSnapshot(pg_sys::GetLatestSnapshot());
        let answer = pg_sys::OidFunctionCall1Coll(reader, Oid::INVALID, tree.into());
        pg_sys::PopActiveSnapshot();
        let spellings = Vec::<Option<String>>::from_datum(answer, false)?;
        Some(spellings.into_iter().map(|it| it?.parse().ok()).collect())
    }
}

/// None for an invalid one too.
///
/// # Safety
/// `argument` is an expression of type `snowflake_layout`.
unsafe fn constant_layout(argument: *mut Node) -> Option<Layout> {
    // SAFETY: as the caller promised.
    unsafe {
        layout_in(argument).or_else(|| {
            let mut layout_type = pg_sys::exprType(argument);
            (!may_run_user_code(argument, (&raw mut layout_type).cast())).then_some(())?;
            or_none(|| layout_in(pg_sys::expression_planner(argument.cast()).cast()))
        })
    }
}

#[pg_guard]
unsafe extern "C-unwind" fn may_run_user_code(node: *mut Node, layout_type: *mut c_void) -> bool {
    // SAFETY: `node` is null or an expression, and is cast only to the struct of its tag.
    // `layout_type` points to the OID of `snowflake_layout`.
    unsafe {
        let is_known = match node.as_ref().map(|it| it.type_) {
            None | Some(NodeTag::T_Const | NodeTag::T_NamedArgExpr | NodeTag::T_List) => true,
            Some(NodeTag::T_RelabelType) => true,
            // As in '...'::text::snowflake_layout, which some clients write for any constant.
            Some(NodeTag::T_CoerceViaIO) => {
                (*node.cast::<CoerceViaIO>()).resulttype == *layout_type.cast()
            }
            Some(NodeTag::T_OpExpr) => is_built_in((*node.cast::<OpExpr>()).opno),
            Some(NodeTag::T_FuncExpr) => {
                let oid = (*node.cast::<FuncExpr>()).funcid;
                is_built_in(oid)
                    || c_function(oid).is_some_and(|it| it.name.is_any_of(&[LAYOUT, LAYOUT_SINCE]))
            }
            Some(_) => false,
        };
        !is_known || pg_sys::expression_tree_walker(node, Some(may_run_user_code), layout_type)
    }
}
