//! Snowflakes as fixed-width text that sorts, byte by byte, in ID order.

use super::digits::{CROCKFORD, Notation};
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

impl Radix {
    pub const ALL: [Radix; 4] = [Self::Hex, Self::Base32, Self::Base36, Self::Base62];

    fn notation(self) -> &'static Notation {
        match self {
            Self::Hex => &Notation {
                name: "hex",
                alphabet: b"0123456789abcdef",
                width: 16,
                hint: "Give up to 16 of 0-9 and a-f, with or without 0x.",
            },
            Self::Base32 => &Notation {
                name: "base32",
                alphabet: CROCKFORD,
                width: 13,
                hint: "Give up to 13 digits and letters other than U.",
            },
            Self::Base36 => &Notation {
                name: "base36",
                alphabet: b"0123456789abcdefghijklmnopqrstuvwxyz",
                width: 13,
                hint: "Give up to 13 digits and letters.",
            },
            Self::Base62 => &Notation {
                name: "base62",
                alphabet: b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz",
                width: 11,
                hint: "Give up to 11 digits and letters, in their original case.",
            },
        }
    }

    pub fn encode(self, id: i64) -> Result<String> {
        let number = u128::try_from(id).map_err(|_| Error::NegativeId(id))?;
        Ok(self.notation().write(number))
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
            largest: notation.write(i64::MAX as u128),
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
