//! Reading nodes and lists of them.

use pgrx::pg_sys;

/// # Safety
/// `list` is NIL or a list of nodes.
pub(super) unsafe fn list_nodes(list: *mut pg_sys::List) -> Vec<*mut pg_sys::Node> {
    // SAFETY: as the caller promised.
    unsafe {
        let Some(list) = list.as_ref() else { return Vec::new() };
        (0..list.length as usize)
            .map(|index| (*list.elements.add(index)).ptr_value.cast())
            .collect()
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
