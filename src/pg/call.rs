//! Turns plain Rust functions into SQL-callable ones.
//!
//! The install script is written by hand, so this does only the calling convention. Unlike
//! `#[pg_extern]`, its conversions panic on no server encoding and no timestamp.

use super::datum::{FromSql, ToSql};
use super::report::raise;
use pgrx::{PgMemoryContexts, pg_sys};
use snowflake_id_core::{Error, Result};
use std::ptr::null_mut;

/// Exports each function as `<name>_wrapper`, for a declaration in sql/ with matching types.
macro_rules! export {
    ($($function:ident),+ $(,)?) => {
        $($crate::pg::call::export!(@raw $function, |fcinfo| {
            $crate::pg::call::Function::call($function, fcinfo)
        });)+
    };
    (@raw $name:ident, |$fcinfo:ident| $body:block) => {
        #[allow(unsafe_code)]
        const _: () = {
            use ::pgrx::pg_sys::{Datum, FunctionCallInfo, Pg_finfo_record};

            #[unsafe(export_name = concat!("pg_finfo_", stringify!($name), "_wrapper"))]
            extern "C" fn info() -> &'static Pg_finfo_record {
                &Pg_finfo_record { api_version: 1 }
            }

            #[unsafe(export_name = concat!(stringify!($name), "_wrapper"))]
            unsafe extern "C-unwind" fn wrapper($fcinfo: FunctionCallInfo) -> Datum {
                // SAFETY: PostgreSQL calls this with the arguments that the script declares.
                unsafe { ::pgrx::pg_sys::panic::pgrx_extern_c_guard(move || $body) }
            }
        };
    };
}
pub(crate) use export;

pub trait Function<Arguments> {
    /// # Safety
    /// `fcinfo` is a live call whose arguments and result have this function's types.
    unsafe fn call(self, fcinfo: pg_sys::FunctionCallInfo) -> pg_sys::Datum;
}

macro_rules! function_of {
    ($($index:literal $argument:ident),*) => {
        impl<Body, Output, $($argument),*> Function<($($argument,)*)> for Body
        where
            Body: FnOnce($($argument),*) -> Result<Output>,
            Output: Returns,
            $($argument: FromSql,)*
        {
            #[inline(always)]
            unsafe fn call(self, fcinfo: pg_sys::FunctionCallInfo) -> pg_sys::Datum {
                // SAFETY: the caller vouches for the number and the types of the arguments.
                unsafe {
                    Output::produce(fcinfo, || {
                        or_raise(self($($argument::from_nullable(*(*fcinfo).args.as_ptr().add($index))),*))
                    })
                }
            }
        }
    };
}
function_of!();
function_of!(0 A);
function_of!(0 A, 1 B);
function_of!(0 A, 1 B, 2 C);
function_of!(0 A, 1 B, 2 C, 3 D);
function_of!(0 A, 1 B, 2 C, 3 D, 4 E, 5 F, 6 G);

#[inline(always)]
fn or_raise<T>(result: Result<T>) -> T {
    result.unwrap_or_else(|error| raise(error))
}

/// A result of one value, one row, or a set.
pub trait Returns: Sized {
    /// # Safety
    /// `fcinfo` is a live call of a function that is declared to return this type.
    unsafe fn produce(
        fcinfo: pg_sys::FunctionCallInfo,
        body: impl FnOnce() -> Self,
    ) -> pg_sys::Datum;
}

impl<T: ToSql> Returns for T {
    #[inline(always)]
    unsafe fn produce(fcinfo: pg_sys::FunctionCallInfo, body: impl FnOnce() -> T) -> pg_sys::Datum {
        // SAFETY: `fn_extra` is ours, and lives as long as `fn_mcxt`, where it is allocated.
        unsafe {
            let mut columns = null_mut();
            if T::IS_ROW {
                let flinfo = (*fcinfo).flinfo;
                if (*flinfo).fn_extra.is_null() {
                    (*flinfo).fn_extra = result_columns(fcinfo, (*flinfo).fn_mcxt).cast();
                }
                columns = (*flinfo).fn_extra.cast();
            }
            or_null(fcinfo, body().to_sql(columns))
        }
    }
}

/// A set, made one item at a time.
pub struct Set<T>(Box<dyn Iterator<Item = Result<T>>>);

impl<T> Set<T> {
    pub fn new(items: impl IntoIterator<Item = Result<T>> + 'static) -> Self {
        Self(Box::new(items.into_iter()))
    }
}

impl<T: ToSql> Returns for Set<T> {
    unsafe fn produce(
        fcinfo: pg_sys::FunctionCallInfo,
        body: impl FnOnce() -> Self,
    ) -> pg_sys::Datum {
        // SAFETY: this is the protocol of funcapi.h. The iterator is dropped with the memory of
        // the call, also when the executor stops early.
        unsafe {
            if (*(*fcinfo).flinfo).fn_extra.is_null() {
                let items = body();
                let state = pg_sys::init_MultiFuncCall(fcinfo);
                let memory = (*state).multi_call_memory_ctx;
                (*state).user_fctx =
                    PgMemoryContexts::For(memory).leak_and_drop_on_delete(items).cast();
                if T::IS_ROW {
                    (*state).tuple_desc = result_columns(fcinfo, memory);
                }
            }
            let state = (*(*fcinfo).flinfo).fn_extra.cast::<pg_sys::FuncCallContext>();
            let progress = (*fcinfo).resultinfo.cast::<pg_sys::ReturnSetInfo>();
            match (*(*state).user_fctx.cast::<Self>()).0.next() {
                Some(item) => {
                    (*progress).isDone = pg_sys::ExprDoneCond::ExprMultipleResult;
                    or_null(fcinfo, or_raise(item).to_sql((*state).tuple_desc))
                }
                None => {
                    pg_sys::end_MultiFuncCall(fcinfo, state);
                    (*progress).isDone = pg_sys::ExprDoneCond::ExprEndResult;
                    or_null(fcinfo, None)
                }
            }
        }
    }
}

/// # Safety
/// `fcinfo` is a live call.
#[inline(always)]
unsafe fn or_null(fcinfo: pg_sys::FunctionCallInfo, datum: Option<pg_sys::Datum>) -> pg_sys::Datum {
    datum.unwrap_or_else(|| {
        // SAFETY: as the caller promised.
        unsafe { (*fcinfo).isnull = true };
        pg_sys::Datum::null()
    })
}

/// # Safety
/// `fcinfo` is a live call, and `memory` a live context.
unsafe fn result_columns(
    fcinfo: pg_sys::FunctionCallInfo,
    memory: pg_sys::MemoryContext,
) -> pg_sys::TupleDesc {
    let mut columns = null_mut();
    // SAFETY: as the caller promised. After an error, the abort restores the current context.
    unsafe {
        let outer = pg_sys::MemoryContextSwitchTo(memory);
        pg_sys::get_call_result_type(fcinfo, null_mut(), &mut columns);
        pg_sys::MemoryContextSwitchTo(outer);
        if columns.is_null() {
            raise(Error::WrongDeclaration);
        }
        pg_sys::BlessTupleDesc(columns)
    }
}
