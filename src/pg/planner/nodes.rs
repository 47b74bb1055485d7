//! Reading and making nodes and lists of them.

use crate::pg::types::SqlLayout;
use pgrx::pg_sys::{self, Const, Datum, Node, NodeTag, Oid, RelabelType, Var};
use pgrx::{IntoDatum, pg_guard};
use snowflake_id_core::Layout;
use snowflake_id_core::layout::StoredLayout;
use std::ffi::c_void;
use std::ptr::null_mut;

/// # Safety
/// `list` is NIL or a list of nodes, which does not change while the result is in use.
pub(super) unsafe fn list_nodes(list: *mut pg_sys::List) -> impl Iterator<Item = *mut Node> {
    // SAFETY: as the caller promised.
    unsafe {
        let length = list.as_ref().map_or(0, |it| it.length as usize);
        (0..length).map(move |index| (*(*list).elements.add(index)).ptr_value.cast())
    }
}

/// # Safety
/// `node` is null or a node that outlives the result, and `T` is the struct for `tag`.
pub(in crate::pg) unsafe fn node_as<'a, T>(
    node: *mut pg_sys::Node,
    tag: pg_sys::NodeTag,
) -> Option<&'a T> {
    // SAFETY: as the caller promised.
    unsafe { node.as_ref().filter(|it| it.type_ == tag).map(|_| &*node.cast::<T>()) }
}

/// A user's column, also one whose type is a domain, unless it is an outer query's.
///
/// # Safety
/// `node` is an expression.
pub(super) unsafe fn column_of(node: *mut Node) -> Option<*mut Var> {
    // SAFETY: as the caller promised.
    unsafe {
        let relabel = node_as::<RelabelType>(node, NodeTag::T_RelabelType);
        let node = relabel.map_or(node, |it| it.arg.cast());
        let column = node_as::<Var>(node, NodeTag::T_Var)?;
        (column.varlevelsup == 0 && column.varattno > 0).then_some(node.cast())
    }
}

/// The node at a place in a list, counted from 1 as range tables and columns are.
///
/// # Safety
/// `list` is NIL or a list of nodes.
pub(super) unsafe fn nth(list: *mut pg_sys::List, place: impl TryInto<usize>) -> Option<*mut Node> {
    let index = place.try_into().ok()?.checked_sub(1)?;
    // SAFETY: as the caller promised, and the index is within the list.
    unsafe {
        list.as_ref()
            .filter(|it| index < it.length as usize)
            .map(|it| (*it.elements.add(index)).ptr_value.cast())
    }
}

/// Calls `visit` with each node right below this one. In a query that includes its subqueries.
///
/// # Safety
/// `node` is null or a node of a query.
pub(in crate::pg) unsafe fn each_child(node: *mut Node, mut visit: &mut dyn FnMut(*mut Node)) {
    #[pg_guard]
    unsafe extern "C-unwind" fn forward(node: *mut Node, visit: *mut c_void) -> bool {
        if !node.is_null() {
            // SAFETY: the context is the one that is passed below.
            unsafe { (*visit.cast::<&mut dyn FnMut(*mut Node)>())(node) };
        }
        false
    }
    let visit = (&raw mut visit).cast();
    // SAFETY: as the caller promised.
    unsafe {
        match node.as_ref().map(|it| it.type_) {
            None | Some(NodeTag::T_Var | NodeTag::T_Const | NodeTag::T_Param) => false,
            Some(NodeTag::T_Query) => pg_sys::query_tree_walker(
                node.cast(),
                Some(forward),
                visit,
                pg_sys::QTW_IGNORE_JOINALIASES as i32,
            ),
            Some(_) => pg_sys::expression_tree_walker(node, Some(forward), visit),
        };
    }
}

/// A constant of a type that is passed by value.
pub(super) fn constant<T: Into<Datum>>(type_oid: Oid, value: T) -> *mut Node {
    // SAFETY: it only allocates the node.
    unsafe {
        pg_sys::makeConst(
            type_oid,
            -1,
            Oid::INVALID,
            size_of::<T>() as i32,
            value.into(),
            false,
            true,
        )
        .cast()
    }
}

pub(super) fn layout_constant(type_oid: Oid, layout: Layout) -> *mut Node {
    let (value, length) = (SqlLayout::from(layout).into_datum(), size_of::<StoredLayout>() as i32);
    // SAFETY: it only allocates the node.
    unsafe {
        pg_sys::makeConst(
            type_oid,
            -1,
            Oid::INVALID,
            length,
            value.unwrap_or(Datum::null()),
            value.is_none(),
            false,
        )
        .cast()
    }
}

/// # Safety
/// The arguments and the result are those of the function's declaration.
pub(super) unsafe fn call_of(function: Oid, result: Oid, arguments: &[*mut Node]) -> *mut Node {
    // SAFETY: as the caller promised.
    unsafe {
        let copies = arguments.iter().map(|&it| pg_sys::copyObjectImpl(it.cast()));
        let list = copies.fold(null_mut(), |list, it| pg_sys::lappend(list, it));
        let (none, form) = (Oid::INVALID, pg_sys::CoercionForm::COERCE_EXPLICIT_CALL);
        pg_sys::makeFuncExpr(function, result, list, none, none, form).cast()
    }
}

/// # Safety
/// `node` is an expression.
pub(super) unsafe fn layout_in(node: *mut Node) -> Option<Layout> {
    // SAFETY: as the caller promised.
    unsafe {
        let constant = node_as::<Const>(node, NodeTag::T_Const).filter(|it| !it.constisnull)?;
        // A function is known by its name, so another extension's can bring any type here.
        (constant.constlen == size_of::<StoredLayout>() as i32).then_some(())?;
        Layout::from_wire(&StoredLayout(*constant.constvalue.cast_mut_ptr()).0).ok()
    }
}
