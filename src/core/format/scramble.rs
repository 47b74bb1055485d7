//! A keyed permutation of IDs: NIST FF1 with AES, radix 2, 63 digits from the high bit, no tweak.

use crate::{Error, Result};
use aes::cipher::BlockCipherEncrypt;
use aes::{Aes128, Aes192, Aes256};
use fpe::ff1::{FF1, NumeralString, Operations};

const DIGITS: usize = 63;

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
    let digits = Bits { value: id as u64, count: DIGITS };
    let permuted = match direction {
        Direction::Scramble => ff1.encrypt(&[], &digits),
        Direction::Unscramble => ff1.decrypt(&[], &digits),
    };
    Some(permuted.ok()?.value as i64)
}

/// Binary digits in a machine word, which spares FF1 its big integers. Each half of an ID fits the
/// four bytes that FF1 asks for.
#[derive(Clone, Copy)]
struct Bits {
    value: u64,
    count: usize,
}

impl Bits {
    fn low(value: u64, count: usize) -> Self {
        Self { value: value & ((1 << count) - 1), count }
    }
}

impl NumeralString for Bits {
    type Ops = Self;

    fn is_valid(&self, radix: u32) -> bool {
        radix == 2
    }

    fn numeral_count(&self) -> usize {
        self.count
    }

    fn split(&self) -> (Self, Self) {
        let right = self.count.div_ceil(2);
        (Self::low(self.value >> right, self.count - right), Self::low(self.value, right))
    }

    fn concat(left: Self, right: Self) -> Self {
        Self { value: left.value << right.count | right.value, count: left.count + right.count }
    }
}

impl Operations for Bits {
    type Bytes = [u8; 4];

    fn numeral_count(&self) -> usize {
        self.count
    }

    fn to_be_bytes(&self, _radix: u32, _length: usize) -> [u8; 4] {
        (self.value as u32).to_be_bytes()
    }

    fn add_mod_exp(self, other: impl Iterator<Item = u8>, _radix: u32, count: usize) -> Self {
        Self::low(self.value.wrapping_add(number(other)), count)
    }

    fn sub_mod_exp(self, other: impl Iterator<Item = u8>, _radix: u32, count: usize) -> Self {
        Self::low(self.value.wrapping_sub(number(other)), count)
    }
}

fn number(big_endian: impl Iterator<Item = u8>) -> u64 {
    big_endian.fold(0, |number, byte| number << 8 | u64::from(byte))
}
