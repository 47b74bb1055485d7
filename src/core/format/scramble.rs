//! A keyed permutation of IDs: NIST FF1 with AES, radix 2, 63 digits from the high bit, no tweak.

use crate::{Error, Result};
use aes::cipher::BlockCipherEncrypt;
use aes::{Aes128, Aes192, Aes256};
use fpe::ff1::{FF1, FlexibleNumeralString};

const DIGITS: u32 = 63;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Scramble,
    Unscramble,
}

enum Cipher {
    Aes128(Box<FF1<Aes128>>),
    Aes192(Box<FF1<Aes192>>),
    Aes256(Box<FF1<Aes256>>),
}

/// A key and its schedule. It is not `Debug`, so that no message can show it.
pub struct Scrambler {
    key: Vec<u8>,
    cipher: Cipher,
}

impl Scrambler {
    pub fn new(key: &[u8]) -> Result<Self> {
        let cipher = match key.len() {
            16 => FF1::new(key, 2).ok().map(Box::new).map(Cipher::Aes128),
            24 => FF1::new(key, 2).ok().map(Box::new).map(Cipher::Aes192),
            32 => FF1::new(key, 2).ok().map(Box::new).map(Cipher::Aes256),
            _ => None,
        };
        let cipher = cipher.ok_or(Error::KeyLength(key.len()))?;
        Ok(Self { key: key.to_vec(), cipher })
    }

    pub fn has_key(&self, key: &[u8]) -> bool {
        self.key == key
    }

    pub fn apply(&self, direction: Direction, id: i64) -> Result<i64> {
        let result = match &self.cipher {
            _ if id < 0 => None,
            Cipher::Aes128(ff1) => permute(ff1, direction, id),
            Cipher::Aes192(ff1) => permute(ff1, direction, id),
            Cipher::Aes256(ff1) => permute(ff1, direction, id),
        };
        // FF1 accepts any 63 binary digits, which leaves only the sign to fail on.
        result.ok_or(Error::NegativeId(id))
    }
}

fn permute<C>(ff1: &FF1<C>, direction: Direction, id: i64) -> Option<i64>
where
    C: BlockCipherEncrypt + Clone,
{
    let digits: Vec<u16> = (0..DIGITS).rev().map(|bit| (id >> bit & 1) as u16).collect();
    let digits = FlexibleNumeralString::from(digits);
    let permuted = match direction {
        Direction::Scramble => ff1.encrypt(&[], &digits),
        Direction::Unscramble => ff1.decrypt(&[], &digits),
    };
    Some(Vec::from(permuted.ok()?).into_iter().fold(0, |id, digit| id << 1 | i64::from(digit)))
}
