//! Unsigned numbers written in an alphabet: what ULIDs and the text forms of IDs have in common.

use crate::Error;
use crate::text::{excerpt, is_padding, printable, trim};

/// No valid text is nearly this long, so anything longer is refused unread.
const MAX_TEXT_BYTES: usize = 128;

pub const CROCKFORD: &[u8] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";

/// A way to write numbers, and the words to complain about it in.
pub struct Notation {
    pub name: &'static str,
    pub alphabet: &'static [u8],
    pub width: usize,
    pub hint: &'static str,
}

/// A digit's value, and its place in the text as typed, counted from 1.
pub struct Digit {
    pub value: u8,
    pub place: usize,
}

impl Notation {
    pub fn write(&self, mut number: u128) -> String {
        let radix = self.alphabet.len() as u128;
        let mut digits = vec![0; self.width];
        for digit in digits.iter_mut().rev() {
            *digit = self.alphabet[(number % radix) as usize];
            number /= radix;
        }
        digits.into_iter().map(char::from).collect()
    }

    /// The digits of `text`, after its padding and its first `skip` characters.
    pub fn read(&self, text: &str, skip: usize) -> Result<Vec<Digit>, Error> {
        let value = trim(text);
        if value.len() > MAX_TEXT_BYTES {
            return Err(self.error(text, format!("It is {} bytes long.", value.len())));
        }
        let first_place = 1 + text.chars().take_while(|&c| is_padding(c)).count();
        (first_place..)
            .zip(value.chars())
            .skip(skip)
            .filter(|&(_, c)| c != '-' || self.alphabet != CROCKFORD)
            .map(|(place, c)| match self.value_of(c) {
                Some(value) => Ok(Digit { value, place }),
                None => {
                    let c = printable(&c.to_string(), 1);
                    Err(self.error(
                        text,
                        format!("Character \"{c}\" at position {place} is not allowed."),
                    ))
                }
            })
            .collect()
    }

    fn value_of(&self, c: char) -> Option<u8> {
        let byte = match u8::try_from(c).ok()? {
            b'I' | b'i' | b'L' | b'l' if self.alphabet == CROCKFORD => b'1',
            b'O' | b'o' if self.alphabet == CROCKFORD => b'0',
            byte => byte,
        };
        let has_both_cases = self.alphabet.len() > 36;
        let is_match =
            |digit: &u8| *digit == byte || !has_both_cases && digit.eq_ignore_ascii_case(&byte);
        self.alphabet.iter().position(is_match).map(|value| value as u8)
    }

    pub fn error(&self, text: &str, detail: String) -> Error {
        Error::BadText { what: self.name, text: excerpt(trim(text)), detail, hint: self.hint }
    }
}
