//! Statics that belong to one server process.

use std::ops::Deref;

/// Like a thread-local, without its cost in a shared library.
pub struct BackendLocal<T>(T);

// SAFETY: only PostgreSQL's thread uses these; the network's threads never enter `crate::pg`.
unsafe impl<T> Sync for BackendLocal<T> {}

impl<T> BackendLocal<T> {
    pub const fn new(value: T) -> Self {
        Self(value)
    }
}

impl<T> Deref for BackendLocal<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}
