//! A thread beside PostgreSQL's, for the network.

use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::{io, thread};

/// `work` must not call PostgreSQL. The thread starts with every signal blocked, and so does each
/// that it starts, so PostgreSQL's handlers run only where they expect to.
pub fn spawn_without_signals(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is filled before it is read, and the mask is put back on every path.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
        let spawned = thread::Builder::new().spawn(work);
        libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), null_mut());
        spawned.map(drop)
    }
}
