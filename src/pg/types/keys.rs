//! Values of a fixed length, which PostgreSQL passes by pointer.

use super::abi::{argument, copied, result};
use snowflake_id_core::Layout;
use snowflake_id_core::format::ulid::Ulid;
use snowflake_id_core::layout::StoredLayout;
use uuid::Uuid;

#[derive(Clone, Copy)]
pub struct SqlLayout(pub StoredLayout);
argument!(SqlLayout, |datum| SqlLayout(StoredLayout(*datum.cast_mut_ptr())));
result!(SqlLayout, "snowflake_layout", |SqlLayout(stored)| copied(&stored.0));

impl SqlLayout {
    #[inline(always)]
    pub fn get(self) -> Layout {
        self.0.into()
    }
}

impl From<Layout> for SqlLayout {
    fn from(layout: Layout) -> Self {
        Self(layout.into())
    }
}

pub struct SqlUuid(pub Uuid);
argument!(SqlUuid, |datum| SqlUuid(Uuid::from_bytes(*datum.cast_mut_ptr())));
result!(SqlUuid, "uuid", |SqlUuid(uuid)| copied(uuid.as_bytes()));

pub struct SqlUlid(pub Ulid);
argument!(SqlUlid, |datum| SqlUlid(Ulid(u128::from_be_bytes(*datum.cast_mut_ptr()))));
result!(SqlUlid, "ulid", |SqlUlid(ulid)| copied(&ulid.0.to_be_bytes()));

pub struct MacAddr(pub [u8; 6]);
result!(MacAddr, "macaddr", |MacAddr(bytes)| copied(&bytes));
