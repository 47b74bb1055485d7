//! Reading what is committed now, whatever the transaction's isolation level.

use super::types::RawText;
use pgrx::pg_sys;
use snowflake_id_core::{Error, Result};

/// The one text value of a read-only query, which runs with the caller's rights. STABLE functions
/// in it read from the same snapshot.
pub fn ask(query: RawText) -> Result<Option<RawText>> {
    // SAFETY: the protocol of SPI; an abort closes the connection and pops the snapshot. The value
    // is seen to be text, and is copied out before its memory is freed.
    unsafe {
        pg_sys::SPI_connect();
        pg_sys::PushActiveSnapshot(pg_sys::GetLatestSnapshot());
        let status = pg_sys::SPI_execute(pg_sys::text_to_cstring(query.0.cast_mut_ptr()), true, 1);
        pg_sys::PopActiveSnapshot();
        let answer = match pg_sys::SPI_tuptable.as_ref() {
            Some(table)
                if status == pg_sys::SPI_OK_SELECT as i32
                    && table.numvals == 1
                    && pg_sys::SPI_gettypeid(table.tupdesc, 1) == pg_sys::TEXTOID =>
            {
                let mut is_null = false;
                let value = pg_sys::SPI_getbinval(*table.vals, table.tupdesc, 1, &mut is_null);
                Ok((!is_null).then(|| RawText(pg_sys::SPI_datumTransfer(value, false, -1))))
            }
            _ => Err(Error::NotOneValue),
        };
        pg_sys::SPI_finish();
        answer
    }
}
