//! Reads msgpack one token at a time, borrowing from the input.

use std::fmt;

use rmp::Marker;

/// A null of any type.
pub const NULL: u8 = 0xc0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Malformed {
    CutOff,
    ReservedMarker,
}

impl fmt::Display for Malformed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::CutOff => "it is cut off",
            Self::ReservedMarker => "it is not msgpack",
        })
    }
}

impl std::error::Error for Malformed {}

type Result<T> = std::result::Result<T, Malformed>;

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
        let marker = Marker::from_u8(self.uint(1)? as u8);
        // The markers of one family are consecutive, and each is followed by twice the bytes of the one before.
        let width = |first: Marker, bytes: usize| bytes << (marker.to_u8() - first.to_u8());
        Ok(match marker {
            Marker::Null => Token::Nil,
            Marker::True | Marker::False => Token::Bool(marker == Marker::True),
            Marker::FixPos(value) => Token::Integer(value.into()),
            Marker::FixNeg(value) => Token::Integer(value.into()),
            Marker::U8 | Marker::U16 | Marker::U32 | Marker::U64 => {
                Token::Integer(self.uint(width(Marker::U8, 1))?.into())
            }
            Marker::I8 | Marker::I16 | Marker::I32 | Marker::I64 => {
                let bytes = width(Marker::I8, 1);
                let unused = 64 - 8 * bytes;
                Token::Integer(((self.uint(bytes)? << unused) as i64 >> unused).into())
            }
            Marker::F32 => Token::Float(f32::from_bits(self.uint(4)? as u32).into()),
            Marker::F64 => Token::Float(f64::from_bits(self.uint(8)?)),
            Marker::FixStr(length) => Token::Str(self.take(length.into())?),
            Marker::Str8 | Marker::Str16 | Marker::Str32 => Token::Str(self.sized(width(Marker::Str8, 1))?),
            Marker::Bin8 | Marker::Bin16 | Marker::Bin32 => Token::Bin(self.sized(width(Marker::Bin8, 1))?),
            Marker::FixArray(length) => Token::Array(length.into()),
            Marker::Array16 | Marker::Array32 => Token::Array(self.length(width(Marker::Array16, 2))?),
            Marker::FixMap(length) => Token::Map(length.into()),
            Marker::Map16 | Marker::Map32 => Token::Map(self.length(width(Marker::Map16, 2))?),
            Marker::FixExt1 | Marker::FixExt2 | Marker::FixExt4 | Marker::FixExt8 | Marker::FixExt16 => {
                self.ext(width(Marker::FixExt1, 1))?
            }
            Marker::Ext8 | Marker::Ext16 | Marker::Ext32 => {
                self.length(width(Marker::Ext8, 1)).and_then(|length| self.ext(length))?
            }
            Marker::Reserved => return Err(Malformed::ReservedMarker),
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
                Token::Array(length) => pending = pending.saturating_add(length as u64),
                Token::Map(length) => pending = pending.saturating_add(2 * length as u64),
                _ => {}
            }
        }
        Ok(&start[..start.len() - self.0.len()])
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).ok_or(Malformed::CutOff)
    }

    fn uint(&mut self, width: usize) -> Result<u64> {
        Ok(self.take(width)?.iter().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    fn length(&mut self, width: usize) -> Result<usize> {
        Ok(self.uint(width)? as usize)
    }

    fn sized(&mut self, width: usize) -> Result<&'a [u8]> {
        self.length(width).and_then(|length| self.take(length))
    }

    fn ext(&mut self, length: usize) -> Result<Token<'a>> {
        Ok(Token::Ext(self.uint(1)? as i8, self.take(length)?))
    }
}
