//! Atomics: the standard library's, or loom's in the model tests.

#[cfg(loom)]
pub use loom::{hint::spin_loop, sync::atomic::*};
#[cfg(not(loom))]
pub use std::{hint::spin_loop, sync::atomic::*};

pub use Ordering::{Relaxed, SeqCst};

/// The length of a shared table. Loom tracks every atomic, so its tables are tiny.
pub const fn table_len(entries: usize) -> usize {
    if cfg!(loom) { 2 } else { entries }
}

/// An array that is `Default` at any length.
#[repr(transparent)]
pub struct Table<T, const N: usize>(pub [T; N]);

impl<T: Default, const N: usize> Default for Table<T, N> {
    fn default() -> Self {
        Self(std::array::from_fn(|_| T::default()))
    }
}

/// Fails the build if a struct in shared memory has another size, or a field of it has moved.
macro_rules! pin_layout {
    ($type:ty, $size:literal bytes { $($field:tt: $offset:literal),* $(,)? }) => {
        #[cfg(not(loom))]
        const _: () = {
            assert!(size_of::<$type>() == $size);
            $(assert!(std::mem::offset_of!($type, $field) == $offset);)*
        };
    };
}
pub(crate) use pin_layout;
