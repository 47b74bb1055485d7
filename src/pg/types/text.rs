//! Text and bytes of any length. They are borrowed from PostgreSQL and never copied, because a
//! failed allocation in Rust aborts the process, and PostgreSQL then restarts every session.

use super::abi::{argument, framed, result};
use pgrx::{impl_sql_translatable, pg_sys, varlena_to_byte_slice};
use snowflake_id_core::format::digits::Written;
use std::borrow::Cow;
use std::ffi::CStr;

/// Text that is not UTF-8 is mended by a copy, for its error message, only up to this length.
const MAX_MENDED_BYTES: usize = 4096;

/// A `text` in UTF-8, so that it hashes alike in every database. SQL_ASCII passes unchanged.
#[derive(Clone, Copy)]
pub struct Text<'a>(pub &'a [u8]);
argument!(Text<'fcx>, |datum| Text(as_utf8(contents(datum))));
impl_sql_translatable!(Text<'_>, arg_only = "text");

impl<'a> Text<'a> {
    /// For parsers, all of which refuse the replacement character.
    pub fn to_str(self) -> Cow<'a, str> {
        match self.0.len() {
            ..=MAX_MENDED_BYTES => String::from_utf8_lossy(self.0),
            _ => str::from_utf8(self.0).unwrap_or("\u{fffd}").into(),
        }
    }
}

/// The `cstring` given to a type's input function.
pub struct CInput<'a>(pub Text<'a>);
argument!(CInput<'fcx>, |datum| CInput(Text(as_utf8(
    CStr::from_ptr(datum.cast_mut_ptr()).to_bytes()
))));
impl_sql_translatable!(CInput<'_>, arg_only = "cstring");

/// A `bytea`.
pub struct Bytes<'a>(pub &'a [u8]);
argument!(Bytes<'fcx>, |datum| Bytes(contents(datum)));
impl_sql_translatable!(Bytes<'_>, arg_only = "bytea");

/// The `cstring` of an output function. It is ASCII, which every server encoding includes.
pub struct COutput(pub String);
result!(COutput, "cstring", |COutput(text)| framed(&[], text.as_bytes(), &[0]));

/// Digits as a `cstring`.
pub struct DigitsOutput(pub Written);
result!(DigitsOutput, "cstring", |DigitsOutput(text)| framed(&[], text.as_bytes(), &[0]));

/// Digits as a `text`.
pub struct TextOutput(pub Written);
result!(TextOutput, "text", |TextOutput(text)| {
    let length = (pg_sys::VARHDRSZ + text.as_bytes().len()) as u32;
    let header = if cfg!(target_endian = "little") { length << 2 } else { length };
    framed(&header.to_ne_bytes(), text.as_bytes(), &[])
});

/// The bytes given to a type's receive function.
pub struct Wire<'a>(pub &'a [u8]);
argument!(Wire<'fcx>, |datum| {
    let message = datum.cast_mut_ptr::<pg_sys::StringInfoData>();
    let length = (*message).len - (*message).cursor;
    Wire(std::slice::from_raw_parts(
        pg_sys::pq_getmsgbytes(message, length).cast(),
        length as usize,
    ))
});
impl_sql_translatable!(Wire<'_>, arg_only = "internal");

/// # Safety
/// `datum` is a varlena, and the result is not kept past the current call.
#[inline(always)]
unsafe fn contents<'a>(datum: pg_sys::Datum) -> &'a [u8] {
    // SAFETY: as the caller promised.
    unsafe {
        let mut value = datum.cast_mut_ptr::<pg_sys::varlena>();
        // PostgreSQL's function tests this too, but behind pgrx's guard.
        if pgrx::varatt_is_1b_e(value) || pgrx::varatt_is_4b_c(value) {
            value = pg_sys::pg_detoast_datum_packed(value);
        }
        varlena_to_byte_slice(value)
    }
}

/// # Safety
/// The result is not kept past the current call.
#[inline(always)]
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
