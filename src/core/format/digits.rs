//! Unsigned numbers written in an alphabet: what ULIDs and the text forms of IDs have in common.

use crate::Error;
use crate::text::{excerpt, is_padding, printable, trim};
use std::fmt;
use std::ops::{Div, Rem};

/// No valid text is nearly this long, so anything longer is refused unread.
const MAX_TEXT_BYTES: usize = 128;

pub const CROCKFORD: &[u8] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";

const NO_DIGIT: u8 = u8::MAX;

/// A way to write numbers, and the words to complain about it in.
pub struct Notation {
    pub name: &'static str,
    pub alphabet: &'static [u8],
    pub width: usize,
    hint: &'static str,
    /// The digit that each byte stands for.
    values: [u8; 256],
}

/// Up to 26 ASCII characters, on the stack.
#[derive(Clone, Copy)]
pub struct Written {
    digits: [u8; 32],
    width: usize,
}

impl Written {
    #[inline(always)]
    pub fn as_bytes(&self) -> &[u8] {
        &self.digits[..self.width]
    }
}

impl fmt::Display for Written {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_bytes().escape_ascii().fmt(f)
    }
}

/// A digit's value, and its place in the text as typed, counted from 1.
pub struct Digit {
    pub value: u8,
    pub place: usize,
}

impl Notation {
    pub const fn new(
        name: &'static str,
        alphabet: &'static [u8],
        width: usize,
        hint: &'static str,
    ) -> Self {
        let (mut values, mut value) = ([NO_DIGIT; 256], 0);
        while value < alphabet.len() {
            let digit = alphabet[value];
            values[digit as usize] = value as u8;
            if alphabet.len() <= 36 {
                values[digit.to_ascii_lowercase() as usize] = value as u8;
                values[digit.to_ascii_uppercase() as usize] = value as u8;
            }
            value += 1;
        }
        if alphabet.len() == CROCKFORD.len() {
            [values[b'I' as usize], values[b'i' as usize]] = [1; 2];
            [values[b'L' as usize], values[b'l' as usize]] = [1; 2];
            [values[b'O' as usize], values[b'o' as usize]] = [0; 2];
        }
        Self { name, alphabet, width, hint, values }
    }

    /// It is inlined so that the radix is a constant, which needs no division.
    #[inline(always)]
    pub fn write<N>(&self, mut number: N) -> Written
    where
        N: Copy + From<u8> + Div<Output = N> + Rem<Output = N> + TryInto<usize>,
    {
        let (radix, mut digits) = (N::from(self.alphabet.len() as u8), [0; 32]);
        for digit in digits[..self.width].iter_mut().rev() {
            *digit = self.alphabet[(number % radix).try_into().unwrap_or_default()];
            number = number / radix;
        }
        Written { digits, width: self.width }
    }

    /// The value of text that is nothing but digits. `read` takes the rest, and finds the errors.
    /// The caller keeps it short enough for 64 bits.
    #[inline(always)]
    pub fn plain_value(&self, text: &[u8]) -> Option<u64> {
        let radix = self.alphabet.len() as u64;
        let (value, all) = text.iter().fold((0u64, 0), |(value, all), &byte| {
            let digit = self.values[usize::from(byte)];
            (value.wrapping_mul(radix).wrapping_add(digit.into()), all | digit)
        });
        (all != NO_DIGIT).then_some(value)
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
        self.values.get(c as usize).copied().filter(|&value| value != NO_DIGIT)
    }

    pub fn error(&self, text: &str, detail: String) -> Error {
        Error::BadText { what: self.name, text: excerpt(trim(text)), detail, hint: self.hint }
    }
}
