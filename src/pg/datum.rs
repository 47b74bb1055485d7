//! Rust values as SQL values, and back.

use super::report::raise;
use pgrx::pg_sys::{self, Datum, NullableDatum, TupleDesc};
use pgrx::{IntoDatum, varlena_to_byte_slice};
use snowflake_id_core::format::ulid::Ulid;
use snowflake_id_core::layout::StoredLayout;
use snowflake_id_core::time::Utc;
use snowflake_id_core::{Error, Layout, Result};
use std::ffi::{CStr, c_int};
use std::ops::Range;
use uuid::Uuid;

pub trait FromSql: Sized {
    /// # Safety
    /// `datum` is a value of the matching SQL type.
    unsafe fn from_sql(datum: Datum) -> Self;

    /// # Safety
    /// As for `from_sql`; only an `Option` may be given NULL.
    #[inline(always)]
    unsafe fn from_nullable(datum: NullableDatum) -> Self {
        // SAFETY: as the caller promised.
        unsafe { Self::from_sql(datum.value) }
    }
}

pub trait ToSql {
    const IS_ROW: bool = false;

    /// # Safety
    /// For a row, `columns` describes it, or its first columns.
    unsafe fn to_sql(self, columns: TupleDesc) -> Option<Datum>;
}

/// Conversions from a datum. Each is sound because `from_sql` is given the matching SQL type.
macro_rules! from_sql {
    ($($type:ty: |$datum:ident| $value:expr;)*) => {$(
        impl FromSql for $type {
            #[inline(always)]
            #[allow(unused_unsafe)]
            unsafe fn from_sql($datum: Datum) -> Self {
                // SAFETY: the datum has the type's representation.
                unsafe { $value }
            }
        }
    )*};
}

macro_rules! to_sql {
    ($($type:ty: |$value:pat_param| $datum:expr;)*) => {$(
        impl ToSql for $type {
            #[inline(always)]
            unsafe fn to_sql(self, _: TupleDesc) -> Option<Datum> {
                let $value = self;
                $datum.into()
            }
        }
    )*};
}

/// A `timestamptz`: microseconds since 2000.
#[derive(Clone, Copy)]
pub struct Timestamp(i64);
/// A `bytea`.
pub struct Bytes(pub Vec<u8>);
/// Text in UTF-8, so that it hashes alike in every database. SQL_ASCII passes through unchanged.
pub struct Utf8(pub Vec<u8>);
/// A `cstring`. As a result, it must be ASCII.
pub struct CText(pub String);
/// The bytes given to a type's receive function.
pub struct Wire(pub Vec<u8>);
/// A `pg_node_tree`, which only the catalogs can supply.
pub struct NodeTree(pub(super) Datum);
pub struct MacAddr(pub [u8; 6]);

from_sql! {
    bool: |datum| datum.value() != 0;
    i32: |datum| datum.value() as i32;
    i64: |datum| datum.value() as i64;
    Timestamp: |datum| Timestamp(datum.value() as i64);
    StoredLayout: |datum| StoredLayout(*datum.cast_mut_ptr());
    Layout: |datum| StoredLayout::from_sql(datum).into();
    Uuid: |datum| Uuid::from_bytes(*datum.cast_mut_ptr());
    Ulid: |datum| Ulid(u128::from_be_bytes(*datum.cast_mut_ptr()));
    Bytes: |datum| Bytes(detoasted(datum).to_vec());
    Utf8: |datum| Utf8(as_utf8(detoasted(datum)).to_vec());
    String: |datum| String::from_utf8_lossy(as_utf8(detoasted(datum))).into_owned();
    CText: |datum| {
        let bytes = CStr::from_ptr(datum.cast_mut_ptr()).to_bytes();
        CText(String::from_utf8_lossy(as_utf8(bytes)).into_owned())
    };
    Wire: |datum| {
        let message = datum.cast_mut_ptr::<pg_sys::StringInfoData>();
        let length = (*message).len - (*message).cursor;
        let start = pg_sys::pq_getmsgbytes(message, length);
        Wire(std::slice::from_raw_parts(start.cast(), length as usize).to_vec())
    };
    NodeTree: |datum| NodeTree(datum);
}

to_sql! {
    (): |()| Datum::null();
    bool: |value| Datum::from(value);
    i32: |value| Datum::from(value);
    i64: |value| Datum::from(value);
    Timestamp: |Timestamp(us)| Datum::from(us);
    Layout: |layout| copied(&layout.to_bytes());
    Uuid: |uuid| copied(uuid.as_bytes());
    Ulid: |ulid| copied(&ulid.0.to_be_bytes());
    MacAddr: |MacAddr(bytes)| copied(&bytes);
    Bytes: |Bytes(bytes)| bytes.into_datum();
    // Results are ASCII, which every server encoding includes.
    String: |text| text.into_datum();
    &'static str: |text| text.into_datum();
    CText: |CText(text)| copied((text + "\0").as_bytes());
}

impl<T: FromSql> FromSql for Option<T> {
    #[inline(always)]
    unsafe fn from_sql(datum: Datum) -> Self {
        // SAFETY: as the caller promised.
        Some(unsafe { T::from_sql(datum) })
    }

    #[inline(always)]
    unsafe fn from_nullable(datum: NullableDatum) -> Self {
        // SAFETY: as the caller promised.
        if datum.isnull { None } else { unsafe { Self::from_sql(datum.value) } }
    }
}

impl<T: ToSql> ToSql for Option<T> {
    #[inline(always)]
    unsafe fn to_sql(self, columns: TupleDesc) -> Option<Datum> {
        // SAFETY: as the caller promised.
        unsafe { self?.to_sql(columns) }
    }
}

macro_rules! row_of {
    ($($index:tt $column:ident),+) => {
        impl<$($column: ToSql),+> ToSql for ($($column,)+) {
            const IS_ROW: bool = true;

            unsafe fn to_sql(self, columns: TupleDesc) -> Option<Datum> {
                // SAFETY: as the caller promised; no column is itself a row.
                unsafe { Some(form_row(columns, [$(self.$index.to_sql(std::ptr::null_mut())),+])) }
            }
        }
    };
}
row_of!(0 A, 1 B, 2 C);
row_of!(0 A, 1 B, 2 C, 3 D);
row_of!(0 A, 1 B, 2 C, 3 D, 4 E);
row_of!(0 A, 1 B, 2 C, 3 D, 4 E, 5 F, 6 G, 7 H, 8 I, 9 J, 10 K);

/// An older install script may declare fewer columns than there are values.
///
/// # Safety
/// `columns` is blessed, and has the types of the first values.
unsafe fn form_row<const N: usize>(columns: TupleDesc, values: [Option<Datum>; N]) -> Datum {
    let mut nulls = values.map(|value| value.is_none());
    let mut datums = values.map(|value| value.unwrap_or(Datum::null()));
    // SAFETY: both arrays have an entry for each column.
    unsafe {
        if (*columns).natts as usize > N {
            raise(Error::WrongDeclaration);
        }
        let row = pg_sys::heap_form_tuple(columns, datums.as_mut_ptr(), nulls.as_mut_ptr());
        pg_sys::HeapTupleHeaderGetDatum((*row).t_data)
    }
}

// Without pgrx's guard, which costs as much as the allocation.
unsafe extern "C-unwind" {
    fn palloc_extended(size: usize, flags: c_int) -> *mut u8;
}

/// For small values only.
#[inline(always)]
fn copied(bytes: &[u8]) -> Datum {
    // SAFETY: with this flag a small request raises no error; the guarded palloc does that for it.
    unsafe {
        let mut memory = palloc_extended(bytes.len(), pg_sys::MCXT_ALLOC_NO_OOM as c_int);
        if memory.is_null() {
            memory = pg_sys::palloc(bytes.len()).cast();
        }
        memory.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        Datum::from(memory)
    }
}

/// # Safety
/// `datum` is a varlena, and the result is not kept past the current call.
unsafe fn detoasted<'a>(datum: Datum) -> &'a [u8] {
    // SAFETY: as the caller promised.
    unsafe { varlena_to_byte_slice(pg_sys::pg_detoast_datum_packed(datum.cast_mut_ptr())) }
}

/// # Safety
/// The result is not kept past the current call.
unsafe fn as_utf8(text: &[u8]) -> &[u8] {
    // SAFETY: the conversion returns its input, or a new string that ends in a zero byte.
    unsafe {
        if text.is_ascii() || pg_sys::GetDatabaseEncoding() == pg_sys::pg_enc::PG_SQL_ASCII as i32 {
            return text;
        }
        let start = text.as_ptr().cast();
        let converted =
            pg_sys::pg_server_to_any(start, text.len() as i32, pg_sys::pg_enc::PG_UTF8 as i32);
        if std::ptr::eq(converted, start) { text } else { CStr::from_ptr(converted).to_bytes() }
    }
}

impl Timestamp {
    const EPOCH_MS: i64 = 946_684_800_000;
    /// From 1970 to the end of timestamptz, in the year 294276.
    const UNIX_MS: Range<i64> = 0..9_223_371_331_200_000 + Self::EPOCH_MS;

    /// Rounds down. The infinities become the ends of `i64`.
    #[inline]
    pub fn unix_ms(self) -> i64 {
        match self.0 {
            i64::MIN | i64::MAX => self.0,
            us => us.div_euclid(1000) + Self::EPOCH_MS,
        }
    }

    #[inline]
    pub fn from_unix_ms(ms: i64) -> Result<Self> {
        if Self::UNIX_MS.contains(&ms) {
            Ok(Self((ms - Self::EPOCH_MS) * 1000))
        } else {
            Err(Self::misfit(ms))
        }
    }

    /// For limits, where a time too late to show is as good as none.
    pub fn or_infinity(ms: i64) -> Self {
        Self::from_unix_ms(ms.max(0)).unwrap_or(Self(i64::MAX))
    }

    /// For the times inside UUIDs, all of which fit.
    pub fn from_unix_us(us: i64) -> Self {
        Self(us - Self::EPOCH_MS * 1000)
    }

    #[cold]
    fn misfit(ms: i64) -> Error {
        let Range { start, end } = Self::UNIX_MS;
        Error::TimeRange {
            at: Utc(ms),
            what: "timestamptz".into(),
            from: Utc(start),
            until: Utc(end),
        }
    }
}
