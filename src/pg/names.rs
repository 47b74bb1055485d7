//! The SQL functions that the library knows by name.
//!
//! Where one is missing, a query only runs slower or goes unchecked, so a rename would go unseen.
//! Hence a `Name` can be made only here, and pg_test/sql_tests/test_names.py demands proof for each.

use std::ffi::{CStr, CString};

/// A name to look for.
#[derive(Clone, Copy)]
pub(super) struct Name<'a>(&'a CStr);

pub(super) const NEXTVAL: Name = Name(c"snowflake_nextval");
pub(super) const NEXTVAL_FOR: Name = Name(c"snowflake_nextval_for");
pub(super) const GEN_SNOWFLAKE: Name = Name(c"gen_snowflake");
pub(super) const LAYOUT: Name = Name(c"snowflake_layout");
pub(super) const NEXTVALS: Name = Name(c"snowflake_nextvals");
pub(super) const LAYOUT_SINCE: Name = Name(c"snowflake_layout_since");
pub(super) const LAYOUT_OF: Name = Name(c"snowflake_layout_of");
pub(super) const OMITTED_LAYOUT: Name = Name(c"_snowflake_omitted_layout");
pub(super) const OMITTED_ISSUING_LAYOUT: Name = Name(c"_snowflake_omitted_issuing_layout");
pub(super) const LAYOUTS_THROUGH_FUNCTIONS: Name = Name(c"_snowflake_layouts_through_functions");
pub(super) const REQUIRE_OLD: Name = Name(c"_snowflake_require_old");
pub(super) const BACKFILL: Name = Name(c"snowflake_backfill");
pub(super) const MAKE: Name = Name(c"snowflake_make");
pub(super) const TIME: Name = Name(c"snowflake_time");
pub(super) const SHARD: Name = Name(c"snowflake_shard");
pub(super) const DECODE: Name = Name(c"snowflake_decode");
pub(super) const WITHIN: Name = Name(c"snowflake_within");
pub(super) const MIN_ID: Name = Name(c"snowflake_min_id");
pub(super) const MAX_ID: Name = Name(c"snowflake_max_id");
pub(super) const ULID_TIME: Name = Name(c"ulid_time");
pub(super) const INSTANT: Name = Name(c"_snowflake_instant");
pub(super) const KEY_BOUND: Name = Name(c"_snowflake_key_bound");

impl<'a> Name<'a> {
    pub fn as_c_str(self) -> &'a CStr {
        self.0
    }
}

/// The name that a function has in the catalog, or one that follows from it.
pub(super) struct FunctionName(CString);

impl FunctionName {
    pub fn new(in_catalog: &CStr) -> Self {
        Self(in_catalog.into())
    }

    pub fn as_name(&self) -> Name<'_> {
        Name(&self.0)
    }

    pub fn is_any_of(&self, names: &[Name]) -> bool {
        names.iter().any(|name| *name.0 == *self.0)
    }

    /// `_f_for_copy` for `f`.
    pub fn twin_for_copy(&self) -> Option<Self> {
        Self::join(&[b"_", self.0.to_bytes(), b"_for_copy"])
    }

    /// `_snowflake_x` for `_snowflake_latest_x`.
    pub fn reader_behind(&self) -> Option<Self> {
        Self::join(&[b"_snowflake_", self.0.to_bytes().strip_prefix(b"_snowflake_latest_")?])
    }

    fn join(parts: &[&[u8]]) -> Option<Self> {
        CString::new(parts.concat()).ok().map(Self)
    }
}
