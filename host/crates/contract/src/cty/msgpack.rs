//! Reads msgpack one token at a time, borrowing from the input.

use anyhow::{Context, Result, bail};
use rmp::Marker;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Nil,
    Bool(bool),
    Integer(i128),
    Float(f64),
    Str(&'a [u8]),
    Bin(&'a [u8]),
    /// The elements follow.
    Array(usize),
    /// The keys and values follow.
    Map(usize),
    Ext(i8, &'a [u8]),
}

pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn token(&mut self) -> Result<Token<'a>> {
        Ok(match Marker::from_u8(self.uint(1)? as u8) {
            Marker::Null => Token::Nil,
            Marker::True => Token::Bool(true),
            Marker::False => Token::Bool(false),
            Marker::FixPos(value) => Token::Integer(value.into()),
            Marker::FixNeg(value) => Token::Integer(value.into()),
            Marker::U8 => Token::Integer(self.uint(1)?.into()),
            Marker::U16 => Token::Integer(self.uint(2)?.into()),
            Marker::U32 => Token::Integer(self.uint(4)?.into()),
            Marker::U64 => Token::Integer(self.uint(8)?.into()),
            Marker::I8 => Token::Integer((self.uint(1)? as i8).into()),
            Marker::I16 => Token::Integer((self.uint(2)? as i16).into()),
            Marker::I32 => Token::Integer((self.uint(4)? as i32).into()),
            Marker::I64 => Token::Integer((self.uint(8)? as i64).into()),
            Marker::F32 => Token::Float(f32::from_bits(self.uint(4)? as u32).into()),
            Marker::F64 => Token::Float(f64::from_bits(self.uint(8)?)),
            Marker::FixStr(length) => Token::Str(self.take(length.into())?),
            Marker::Str8 => Token::Str(self.sized(1)?),
            Marker::Str16 => Token::Str(self.sized(2)?),
            Marker::Str32 => Token::Str(self.sized(4)?),
            Marker::Bin8 => Token::Bin(self.sized(1)?),
            Marker::Bin16 => Token::Bin(self.sized(2)?),
            Marker::Bin32 => Token::Bin(self.sized(4)?),
            Marker::FixArray(length) => Token::Array(length.into()),
            Marker::Array16 => Token::Array(self.uint(2)? as usize),
            Marker::Array32 => Token::Array(self.uint(4)? as usize),
            Marker::FixMap(length) => Token::Map(length.into()),
            Marker::Map16 => Token::Map(self.uint(2)? as usize),
            Marker::Map32 => Token::Map(self.uint(4)? as usize),
            Marker::FixExt1 => self.ext(1)?,
            Marker::FixExt2 => self.ext(2)?,
            Marker::FixExt4 => self.ext(4)?,
            Marker::FixExt8 => self.ext(8)?,
            Marker::FixExt16 => self.ext(16)?,
            Marker::Ext8 => self.uint(1).and_then(|length| self.ext(length))?,
            Marker::Ext16 => self.uint(2).and_then(|length| self.ext(length))?,
            Marker::Ext32 => self.uint(4).and_then(|length| self.ext(length))?,
            Marker::Reserved => bail!("it is not msgpack"),
        })
    }

    /// The next token, and the bytes that spell it.
    pub fn spelled_token(&mut self) -> Result<(Token<'a>, &'a [u8])> {
        let start = self.0;
        Ok((self.token()?, &start[..start.len() - self.0.len()]))
    }

    /// The bytes of the next whole value.
    pub fn value(&mut self) -> Result<&'a [u8]> {
        let (start, mut pending) = (self.0, 1u64);
        while pending > 0 {
            pending -= 1;
            match self.token()? {
                Token::Array(length) => pending += length as u64,
                Token::Map(length) => pending += 2 * length as u64,
                _ => {}
            }
        }
        Ok(&start[..start.len() - self.0.len()])
    }

    fn take(&mut self, length: u64) -> Result<&'a [u8]> {
        self.0.split_off(..length as usize).context("it is cut off")
    }

    fn uint(&mut self, width: u64) -> Result<u64> {
        Ok(self.take(width)?.iter().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    fn sized(&mut self, width: u64) -> Result<&'a [u8]> {
        self.uint(width).and_then(|length| self.take(length))
    }

    fn ext(&mut self, length: u64) -> Result<Token<'a>> {
        Ok(Token::Ext(self.uint(1)? as i8, self.take(length)?))
    }
}
