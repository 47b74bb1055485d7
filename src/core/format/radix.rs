//! Snowflakes as fixed-width text that sorts, byte by byte, in ID order.

use super::digits::{CROCKFORD, Notation, Written};
use crate::text::{excerpt, trim};
use crate::{Error, Result};
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Radix {
    Hex,
    Base32,
    Base36,
    Base62,
}

const HEX: Notation = Notation::new(
    "hex",
    b"0123456789abcdef",
    16,
    "Give up to 16 of 0-9 and a-f, with or without 0x.",
);
const BASE32: Notation =
    Notation::new("base32", CROCKFORD, 13, "Give up to 13 digits and letters other than U.");
const BASE36: Notation = Notation::new(
    "base36",
    b"0123456789abcdefghijklmnopqrstuvwxyz",
    13,
    "Give up to 13 digits and letters.",
);
const BASE62: Notation = Notation::new(
    "base62",
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz",
    11,
    "Give up to 11 digits and letters, in their original case.",
);

impl Radix {
    pub const ALL: [Radix; 4] = [Self::Hex, Self::Base32, Self::Base36, Self::Base62];

    /// Compiles `work` once for each notation, with its radix and width as constants.
    #[inline(always)]
    fn with_notation<T>(self, work: impl FnOnce(&'static Notation) -> T) -> T {
        match self {
            Self::Hex => work(&HEX),
            Self::Base32 => work(&BASE32),
            Self::Base36 => work(&BASE36),
            Self::Base62 => work(&BASE62),
        }
    }

    fn notation(self) -> &'static Notation {
        self.with_notation(|it| it)
    }

    /// The format whose name this is, letter for letter.
    #[inline(always)]
    pub fn named(name: &[u8]) -> Option<Self> {
        Self::ALL.into_iter().find(|it| it.notation().name.as_bytes() == name)
    }

    #[inline(always)]
    pub fn encode(self, id: i64) -> Result<Written> {
        let number = u64::try_from(id).map_err(|_| Error::NegativeId(id))?;
        Ok(self.with_notation(
            #[inline(always)]
            |notation| notation.write(number),
        ))
    }

    /// The ID of text as `encode` writes it, in any case. None leaves it to `decode`.
    #[inline(always)]
    pub fn decode_plain(self, text: &[u8]) -> Option<i64> {
        self.with_notation(
            #[inline(always)]
            |notation| {
                let (head, last) =
                    (text.len() == notation.width).then(|| text.split_at(notation.width - 1))?;
                let head =
                    notation.plain_value(head)?.checked_mul(notation.alphabet.len() as u64)?;
                head.checked_add(notation.plain_value(last)?)?.try_into().ok()
            },
        )
    }

    pub fn decode(self, text: &str) -> Result<i64> {
        let notation = self.notation();
        let start = trim(text).get(..2).unwrap_or_default();
        let prefix = if self == Self::Hex && start.eq_ignore_ascii_case("0x") { 2 } else { 0 };
        let digits = notation.read(text, prefix)?;
        if digits.is_empty() {
            return Err(notation.error(text, "It has no digits.".into()));
        }
        // Base32 ignores hyphens, but a leading one is a minus sign: "-1" must not read as 1.
        if trim(text).starts_with('-') {
            return Err(notation.error(text, "An ID cannot be negative.".into()));
        }
        let radix = notation.alphabet.len() as i64;
        let id = digits
            .iter()
            .try_fold(0i64, |id, digit| id.checked_mul(radix)?.checked_add(digit.value.into()));
        id.ok_or_else(|| Error::TextOverflow {
            what: notation.name,
            text: excerpt(trim(text)),
            largest: notation.write(i64::MAX as u64).to_string(),
        })
    }
}

impl FromStr for Radix {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let name = trim(name);
        let known = Self::ALL.into_iter().find(|it| it.notation().name.eq_ignore_ascii_case(name));
        known.ok_or_else(|| Error::UnknownFormat(excerpt(name)))
    }
}
