//! Recognizes the calls of ours that take a layout.

use super::nodes::{layout_in, list_nodes, node_as};
use crate::pg::catalog::{self, Function};
use crate::pg::names::*;
use pgrx::pg_sys::{FuncExpr, NamedArgExpr, Node, NodeTag};
use snowflake_id_core::Layout;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Issues,
    /// Its first argument is a key.
    Reads,
    /// It turns a time into a key.
    Bounds,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Asked {
    Omitted,
    Passed(Layout),
    Unknown,
}

pub(in crate::pg) fn kind_of(function: &Function) -> Option<Kind> {
    let kinds: [(Kind, &[Name]); 3] = [
        (Kind::Issues, &[NEXTVAL, NEXTVAL_FOR, NEXTVALS, GEN_SNOWFLAKE]),
        (Kind::Reads, &[TIME, SHARD, DECODE, WITHIN]),
        (Kind::Bounds, &[MIN_ID, MAX_ID, MAKE]),
    ];
    let (kind, _) = kinds.into_iter().find(|(_, names)| function.name.is_any_of(names))?;
    (function.is_c || function.has_support).then_some(kind)
}

/// It is written in SQL, so only its schema rules out a look-alike.
pub(super) fn is_backfill(function: &Function) -> bool {
    function.name.is_any_of(&[BACKFILL]) && catalog::extension_schema() == Some(function.schema)
}

/// The argument for the parameter at this place, counted from 0, however it was written.
///
/// # Safety
/// `call` is a live node.
pub(super) unsafe fn argument(call: &FuncExpr, place: usize) -> Option<*mut Node> {
    // SAFETY: as the caller promised.
    unsafe {
        list_nodes(call.args).enumerate().find_map(|(index, it)| {
            match node_as::<NamedArgExpr>(it, NodeTag::T_NamedArgExpr) {
                Some(named) => (named.argnumber as usize == place).then_some(named.arg.cast()),
                None => (index == place).then_some(it),
            }
        })
    }
}

/// The layout is the last parameter of each.
///
/// # Safety
/// `call` is a live call of `function`.
pub(super) unsafe fn layout_argument(call: &FuncExpr, function: &Function) -> Option<*mut Node> {
    // SAFETY: as the caller promised.
    unsafe {
        let is_omitted = |it| {
            let function = node_as::<FuncExpr>(it, NodeTag::T_FuncExpr)
                .and_then(|it| catalog::function(it.funcid));
            function.is_some_and(|it| it.name.is_any_of(&[OMITTED_LAYOUT, OMITTED_ISSUING_LAYOUT]))
        };
        argument(call, function.argument_types.len().checked_sub(1)?).filter(|&it| !is_omitted(it))
    }
}

/// # Safety
/// As above.
pub(super) unsafe fn asked_in(call: &FuncExpr, function: &Function) -> Asked {
    // SAFETY: as the caller promised.
    unsafe {
        layout_argument(call, function)
            .map_or(Asked::Omitted, |it| layout_in(it).map_or(Asked::Unknown, Asked::Passed))
    }
}
