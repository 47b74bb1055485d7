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
pub struct Table<T, const N: usize>(pub [T; N]);

impl<T: Default, const N: usize> Default for Table<T, N> {
    fn default() -> Self {
        Self(std::array::from_fn(|_| T::default()))
    }
}
