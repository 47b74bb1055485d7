//! Shared memory, attached on first use so that no preloading is needed.
//!
//! A small anchor in the main segment's spare space names a pinned dynamic segment. The gaps have
//! one of their own, as an older library may have made the first, with no room for them.

use super::local::BackendLocal;
use super::report::OrRaise;
use super::server::{Server, strong_random};
use pgrx::{PgSqlErrorCode, PgTryBuilder, pg_guard, pg_sys};
use snowflake_id_core::generator::{Gaps, Shared, Slot};
use snowflake_id_core::{Error, Result};
use std::cell::Cell;
use std::ffi::{CStr, c_void};

/// Never change it: two names would be two sets of lanes.
const ANCHOR_NAME: &CStr = c"snowflake_id";
const GAPS_ANCHOR_NAME: &CStr = c"snowflake_id gaps";
/// Never change it: until a restart, new sessions would refuse the memory that old ones use.
const VERSION: u32 = 1;
/// The place of AddinShmemInitLock, which pgrx does not bind, in PostgreSQL 15 to 19.
const ADDIN_SHMEM_INIT_LOCK: usize = 21;

/// The slots begin here.
const SLOTS_OFFSET: usize = size_of::<Shared>().next_multiple_of(align_of::<Slot>());
const _: () = assert!(SLOTS_OFFSET == 198_144);

/// Never change it either: every version of the library must be able to read it.
#[repr(C)]
struct Anchor {
    /// Zero until the segment is ready.
    version: u32,
    handle: pg_sys::dsm_handle,
}

#[derive(Clone, Copy)]
pub struct Segment {
    pub shared: &'static Shared,
    /// One for each process that can have a PGPROC.
    pub slots: &'static [Slot],
    pub own_slot: &'static Slot,
    pub gaps: &'static Gaps,
}

static SEGMENT: BackendLocal<Cell<Option<Segment>>> = BackendLocal::new(Cell::new(None));

#[inline(always)]
pub fn segment() -> Segment {
    SEGMENT.get().unwrap_or_else(|| attach().or_raise())
}

pub(super) fn attached_segment() -> Option<Segment> {
    SEGMENT.get()
}

#[cold]
fn attach() -> Result<Segment> {
    // SAFETY: the lock serializes creation, and an abort releases it. The mapping is pinned, so
    // the references hold until the process exits; all that they reach is atomic.
    let segment = unsafe {
        let slot_count = pg_sys::MaxBackends as usize;
        let anchors = (anchor(ANCHOR_NAME)?, anchor(GAPS_ANCHOR_NAME)?);
        let lock = &raw mut (*pg_sys::MainLWLockArray.add(ADDIN_SHMEM_INIT_LOCK)).lock;
        pg_sys::LWLockAcquire(lock, pg_sys::LWLockMode::LW_EXCLUSIVE);
        let size = SLOTS_OFFSET + slot_count * size_of::<Slot>();
        let mapping = find_or_create(anchors.0, size, |base| {
            (*base.cast::<Shared>()).start(&Server, u128::from_ne_bytes(strong_random()?));
            Ok(())
        });
        let gaps = find_or_create(anchors.1, size_of::<Gaps>(), |_| Ok(()));
        pg_sys::LWLockRelease(lock);
        let (mapping, gaps) = (mapping?, gaps?);
        pg_sys::dsm_pin_mapping(mapping);
        pg_sys::dsm_pin_mapping(gaps);
        pg_sys::on_dsm_detach(mapping, Some(on_detach), pg_sys::Datum::null());

        let base = pg_sys::dsm_segment_address(mapping);
        let slots: &[Slot] =
            std::slice::from_raw_parts(base.byte_add(SLOTS_OFFSET).cast(), slot_count);
        #[cfg(any(feature = "pg15", feature = "pg16"))]
        let index = (*pg_sys::MyProc).pgprocno as usize;
        #[cfg(not(any(feature = "pg15", feature = "pg16")))]
        let index = pg_sys::MyProcNumber as usize;
        let own_slot = slots.get(index).ok_or(Error::LibraryMismatch)?;
        let gaps = &*pg_sys::dsm_segment_address(gaps).cast();
        Segment { shared: &*base.cast(), slots, own_slot, gaps }
    };
    SEGMENT.set(Some(segment));
    Ok(segment)
}

/// Older libraries look only in the spare space, so that comes first. Once it is used up, they cannot make an anchor either.
/// A new one is all zeros, as PostgreSQL hands out no memory twice.
fn anchor(name: &CStr) -> Result<*mut Anchor> {
    // SAFETY: ShmemInitStruct() lets go of its lock before it fails, so nothing is left to undo but the count of holds.
    let in_spare_space = unsafe {
        let holds = pg_sys::InterruptHoldoffCount;
        let found = PgTryBuilder::new(|| {
            Some(pg_sys::ShmemInitStruct(name.as_ptr(), size_of::<Anchor>(), &mut false))
        })
        .catch_when(PgSqlErrorCode::ERRCODE_OUT_OF_MEMORY, |_| None)
        .execute();
        pg_sys::InterruptHoldoffCount = holds;
        found
    };
    in_spare_space
        .or_else(|| in_registry(name))
        .map(<*mut c_void>::cast)
        .ok_or(Error::NoSharedMemory)
}

#[cfg(any(feature = "pg15", feature = "pg16"))]
fn in_registry(_: &CStr) -> Option<*mut c_void> {
    None
}

#[cfg(not(any(feature = "pg15", feature = "pg16")))]
fn in_registry(name: &CStr) -> Option<*mut c_void> {
    #[cfg(not(feature = "pg19"))]
    type Start = unsafe extern "C-unwind" fn(*mut c_void);
    #[cfg(feature = "pg19")]
    type Start = unsafe extern "C-unwind" fn(*mut c_void, *mut c_void);
    // pgrx does not bind it.
    unsafe extern "C-unwind" {
        fn GetNamedDSMSegment(
            name: *const std::ffi::c_char,
            size: usize,
            start: Start,
            found: *mut bool,
            #[cfg(feature = "pg19")] argument: *mut c_void,
        ) -> *mut c_void;
    }
    unsafe extern "C-unwind" fn start(
        memory: *mut c_void,
        #[cfg(feature = "pg19")] _: *mut c_void,
    ) {
        // SAFETY: the segment has the size of an anchor.
        unsafe { memory.cast::<Anchor>().write(Anchor { version: 0, handle: 0 }) };
    }
    // SAFETY: the name is a C string, and the mapping lasts until the process exits.
    Some(unsafe {
        pg_sys::ffi::pg_guard_ffi_boundary(|| {
            GetNamedDSMSegment(
                name.as_ptr(),
                size_of::<Anchor>(),
                start,
                &mut false,
                #[cfg(feature = "pg19")]
                std::ptr::null_mut(),
            )
        })
    })
}

/// # Safety
/// The caller holds AddinShmemInitLock.
unsafe fn find_or_create(
    anchor: *mut Anchor,
    size: usize,
    start: impl FnOnce(*mut c_void) -> Result<()>,
) -> Result<*mut pg_sys::dsm_segment> {
    // SAFETY: the lock guards the anchor. Zero bytes are a valid `Shared`, `Slot` and `Gaps`,
    // equal to their defaults, and a segment begins on a page boundary.
    unsafe {
        if (*anchor).version != 0 {
            let same_version = (*anchor).version == VERSION;
            let mapping = same_version.then(|| pg_sys::dsm_attach((*anchor).handle));
            return mapping.filter(|it| !it.is_null()).ok_or(Error::LibraryMismatch);
        }
        let mapping = pg_sys::dsm_create(size, 0);
        let base = pg_sys::dsm_segment_address(mapping);
        base.cast::<u8>().write_bytes(0, size);
        start(base)?;
        pg_sys::dsm_pin_segment(mapping);
        anchor.write(Anchor { version: VERSION, handle: pg_sys::dsm_segment_handle(mapping) });
        Ok(mapping)
    }
}

/// Runs as the process exits, while the memory is still mapped.
#[pg_guard]
extern "C-unwind" fn on_detach(_mapping: *mut pg_sys::dsm_segment, _argument: pg_sys::Datum) {
    if let Some(segment) = SEGMENT.take() {
        segment.own_slot.detach();
        segment.shared.lease.leave(super::server::pid());
    }
}
