//! Reading nodes and lists of them.

use pgrx::pg_sys::{self, Const, Node, NodeTag, RelabelType, Var};
use snowflake_id_core::Layout;
use snowflake_id_core::layout::StoredLayout;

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
pub(super) unsafe fn node_as<'a, T>(
    node: *mut pg_sys::Node,
    tag: pg_sys::NodeTag,
) -> Option<&'a T> {
    // SAFETY: as the caller promised.
    unsafe { node.as_ref().filter(|it| it.type_ == tag).map(|_| &*node.cast::<T>()) }
}

/// A user's column of this query, also one whose type is a domain.
///
/// # Safety
/// `node` is an expression that outlives the result.
pub(super) unsafe fn column_of<'a>(node: *mut Node) -> Option<&'a Var> {
    // SAFETY: as the caller promised.
    unsafe {
        let relabel = node_as::<RelabelType>(node, NodeTag::T_RelabelType);
        let column = node_as::<Var>(relabel.map_or(node, |it| it.arg.cast()), NodeTag::T_Var)?;
        (column.varlevelsup == 0 && column.varattno > 0).then_some(column)
    }
}

/// # Safety
/// `node` is an expression of type `snowflake_layout`.
pub(super) unsafe fn layout_in(node: *mut Node) -> Option<Layout> {
    // SAFETY: as the caller promised.
    unsafe {
        let constant = node_as::<Const>(node, NodeTag::T_Const).filter(|it| !it.constisnull)?;
        Some(StoredLayout(*constant.constvalue.cast_mut_ptr()).into())
    }
}
