//! Implements pgrx's traits for a newtype, given its conversion.

use pgrx::pg_sys::{self, Datum};
use std::ffi::c_int;

/// `$value` may rely on `$datum` being a value of the SQL type that is alive for `'fcx`.
macro_rules! argument {
    ($type:ty, |$datum:ident| $value:expr) => {
        // SAFETY: NULL is refused, and the install script declares the matching SQL type.
        unsafe impl<'fcx> ::pgrx::callconv::ArgAbi<'fcx> for $type {
            #[inline(always)]
            #[allow(unused_unsafe)]
            unsafe fn unbox_arg_unchecked(arg: ::pgrx::callconv::Arg<'_, 'fcx>) -> Self {
                // SAFETY: as above.
                unsafe {
                    match arg.unbox_arg_using_from_datum::<::pgrx::pg_sys::Datum>() {
                        Some($datum) => $value,
                        None => {
                            $crate::pg::report::raise(::snowflake_id_core::Error::WrongDeclaration)
                        }
                    }
                }
            }
        }
    };
}
pub(super) use argument;

/// `$datum` is a value of the SQL type `$sql`, in the current memory context.
macro_rules! result {
    ($type:ty, $sql:literal, |$value:pat_param| $datum:expr) => {
        ::pgrx::impl_sql_translatable!($type, $sql);

        impl ::pgrx::IntoDatum for $type {
            #[inline(always)]
            fn into_datum(self) -> Option<::pgrx::pg_sys::Datum> {
                let $value = self;
                Some($datum)
            }

            /// Unused: a row takes its types from the function's declaration.
            fn type_oid() -> ::pgrx::pg_sys::Oid {
                ::pgrx::pg_sys::Oid::INVALID
            }
        }

        // SAFETY: the install script declares the matching SQL type.
        unsafe impl ::pgrx::callconv::BoxRet for $type {
            #[inline(always)]
            unsafe fn box_into<'fcx>(
                self,
                fcinfo: &mut ::pgrx::callconv::FcInfo<'fcx>,
            ) -> ::pgrx::datum::Datum<'fcx> {
                let $value = self;
                let datum = $datum;
                // SAFETY: as above.
                unsafe { fcinfo.return_raw_datum(datum) }
            }
        }
    };
}
pub(super) use result;

// Without pgrx's guard, which costs as much as the allocation.
unsafe extern "C-unwind" {
    fn palloc_extended(size: usize, flags: c_int) -> *mut u8;
}

/// For small values only.
#[inline(always)]
pub(super) fn copied(bytes: &[u8]) -> Datum {
    framed(&[], bytes, &[])
}

/// The three, one after the other. For small values only.
#[inline(always)]
pub(super) fn framed(head: &[u8], body: &[u8], tail: &[u8]) -> Datum {
    let length = head.len() + body.len() + tail.len();
    // SAFETY: with this flag a small request raises no error; the guarded palloc does that for it.
    // The parts add up to the length.
    unsafe {
        let mut memory = palloc_extended(length, pg_sys::MCXT_ALLOC_NO_OOM as c_int);
        if memory.is_null() {
            memory = pg_sys::palloc(length).cast();
        }
        let mut end = memory;
        for part in [head, body, tail] {
            end.copy_from_nonoverlapping(part.as_ptr(), part.len());
            end = end.add(part.len());
        }
        Datum::from(memory)
    }
}
