//! ULIDs: 48 bits of Unix milliseconds and 80 more, shown as 26 characters.
//!
//! The ulid crate is not used, as its parser wraps around past `7ZZZ...` without an error.

use super::digits::{CROCKFORD, Notation, Written};
use super::sequencer::Millisecond;
use crate::{Error, Result};
use std::{fmt, str::FromStr};

const TAIL_BITS: u32 = 80;
const NOTATION: Notation = Notation::new(
    "type ulid",
    CROCKFORD,
    26,
    "A ULID is 26 digits and letters other than U, and begins with 0 to 7. \
        Cast the text of a UUID to uuid first.",
);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ulid(pub u128);

impl Ulid {
    /// Takes the low 80 bits of `tail`.
    #[inline]
    pub fn at(time: Millisecond, tail: u128) -> Self {
        Self(u128::from(time.get()) << TAIL_BITS | tail & ((1 << TAIL_BITS) - 1))
    }

    #[inline(always)]
    pub fn written(self) -> Written {
        NOTATION.write(self.0)
    }

    /// The value of exactly 26 digits. None leaves the text to `from_str`.
    #[inline(always)]
    pub fn parse_plain(text: &[u8]) -> Option<Self> {
        let text: &[u8; 26] = text.try_into().ok()?;
        let part = |digits| NOTATION.plain_value(digits).map(u128::from);
        let (top, middle, low) = (part(&text[..2])?, part(&text[2..14])?, part(&text[14..])?);
        (top >> 8 == 0).then_some(Self(top << 120 | middle << 60 | low))
    }

    pub fn time_ms(self) -> i64 {
        (self.0 >> TAIL_BITS) as i64
    }
}

impl fmt::Display for Ulid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.written().fmt(f)
    }
}

impl FromStr for Ulid {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let digits = NOTATION.read(text, 0)?;
        let count = digits.len();
        let detail = match (digits.first(), digits.get(NOTATION.width), digits.last()) {
            (_, Some(extra), _) => {
                format!(
                    "Its length is {count}; the characters from position {} are too many.",
                    extra.place
                )
            }
            (_, _, Some(last)) if count < NOTATION.width => {
                format!("Its length is {count}; more must follow position {}.", last.place)
            }
            (Some(first), ..) if first.value > 7 => {
                format!("The first character, at position {}, is above 7.", first.place)
            }
            (None, ..) => "It is empty.".into(),
            _ => return Ok(Self(digits.iter().fold(0, |n, it| n << 5 | u128::from(it.value)))),
        };
        Err(NOTATION.error(text, detail))
    }
}
