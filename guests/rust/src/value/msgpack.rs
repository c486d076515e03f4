//! cty's msgpack encoding, which Terraform uses for every value that it sends.

use std::collections::BTreeMap;

use rmp::Marker;
use rmp::encode::{self, ByteBuf};

use super::{Dynamic, MAX_DEPTH, Number, Refinements, Type, Value};
use crate::error::{Error, Result, Step};

const REFINED_UNKNOWN: i8 = 12;
/// Terraform refuses refinements of more than 1024 bytes.
const MAX_REFINEMENT_BYTES: usize = 1024;

impl Value {
    pub fn from_msgpack(bytes: &[u8], ty: &Type) -> Result<Self> {
        if bytes.is_empty() { Ok(Self::Null) } else { Reader(bytes).value(ty, 0) }
    }

    /// Fails if the value is not of type `ty`.
    pub fn to_msgpack(&self, ty: &Type) -> Result<Vec<u8>> {
        let mut writer = Writer(ByteBuf::new());
        writer.value(self, ty)?;
        Ok(writer.0.into_vec())
    }
}

fn malformed() -> Error {
    Error::invalid("The encoded value is malformed, or does not have the type that the schema gives it.")
}

enum Token<'a> {
    Nil,
    Bool(bool),
    Number(Number),
    /// A string or binary data.
    Bytes(&'a [u8]),
    Array(usize),
    Map(usize),
    Extension(i8, &'a [u8]),
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn value(&mut self, ty: &Type, depth: usize) -> Result<Value> {
        if depth > MAX_DEPTH {
            return Err(Error::invalid(format!("The value nests more than {MAX_DEPTH} levels deep.")));
        }
        Ok(match (self.token()?, ty) {
            (Token::Nil, _) => Value::Null,
            (Token::Extension(REFINED_UNKNOWN, payload), _) => {
                // Dropping refinements is always safe, so ones that cannot be read are no error.
                Value::Unknown(Reader(payload).refinements().ok().map(Box::new))
            }
            (Token::Extension(..), _) => Value::UNKNOWN,
            (Token::Bool(flag), Type::Bool) => Value::Bool(flag),
            (token, Type::Number) => Value::Number(number(token)?),
            (token, Type::String) => text(token)?.into(),
            (Token::Array(2), Type::Dynamic) => {
                let ty = Type::from_json(text(self.token()?)?.as_bytes())?;
                Value::Dynamic(Box::new(Dynamic { value: self.value(&ty, depth + 1)?, ty }))
            }
            (Token::Array(length), _) if ty.holds_elements(length) => {
                let mut elements = Vec::new();
                for index in 0..length {
                    elements.push(self.value(ty.element(index).ok_or_else(malformed)?, depth + 1)?);
                }
                ty.sequence(elements)
            }
            (Token::Map(length), _) if ty.holds_entries(length) => {
                let mut entries = BTreeMap::new();
                for _ in 0..length {
                    let key = text(self.token()?)?;
                    entries.insert(key.to_owned(), self.value(ty.entry(key).ok_or_else(malformed)?, depth + 1)?);
                }
                Value::Map(entries)
            }
            _ => return Err(malformed()),
        })
    }

    fn refinements(&mut self) -> Result<Refinements> {
        let Token::Map(length) = self.token()? else { return Err(malformed()) };
        let mut refined = Refinements::default();
        for _ in 0..length {
            match (number(self.token()?)?.to::<i64>(), self.token()?) {
                (Some(1), Token::Bool(null)) => refined.not_null = !null,
                (Some(2), token) => refined.prefix = Some(text(token)?.to_owned()),
                (Some(3), Token::Array(2)) => refined.lower = Some(self.bound()?),
                (Some(4), Token::Array(2)) => refined.upper = Some(self.bound()?),
                (Some(5), token) => refined.min_length = number(token)?.to(),
                (Some(6), token) => refined.max_length = number(token)?.to(),
                _ => return Err(malformed()),
            }
        }
        Ok(refined)
    }

    fn bound(&mut self) -> Result<(Number, bool)> {
        Ok((number(self.token()?)?, matches!(self.token()?, Token::Bool(true))))
    }

    fn token(&mut self) -> Result<Token<'a>> {
        let float = |float| Number::from_wire(float).map(Token::Number).ok_or_else(malformed);
        let marker = Marker::from_u8(self.unsigned(1)? as u8);
        // The markers of one family are consecutive, and each is followed by twice the bytes of the one before.
        let width = |first: Marker, bytes: usize| bytes << (marker.to_u8() - first.to_u8());
        Ok(match marker {
            Marker::Null => Token::Nil,
            Marker::True | Marker::False => Token::Bool(marker == Marker::True),
            Marker::FixPos(small) => Token::Number(u64::from(small).into()),
            Marker::FixNeg(small) => Token::Number(i64::from(small).into()),
            Marker::U8 | Marker::U16 | Marker::U32 | Marker::U64 => {
                Token::Number(self.unsigned(width(Marker::U8, 1))?.into())
            }
            Marker::I8 | Marker::I16 | Marker::I32 | Marker::I64 => {
                let bytes = width(Marker::I8, 1);
                let unused = 64 - 8 * bytes;
                Token::Number(((self.unsigned(bytes)? << unused) as i64 >> unused).into())
            }
            Marker::F32 => float(f32::from_bits(self.unsigned(4)? as u32).into())?,
            Marker::F64 => float(f64::from_bits(self.unsigned(8)?))?,
            Marker::FixStr(length) => Token::Bytes(self.take(length.into())?),
            Marker::Str8 | Marker::Str16 | Marker::Str32 => self.bytes(width(Marker::Str8, 1))?,
            Marker::Bin8 | Marker::Bin16 | Marker::Bin32 => self.bytes(width(Marker::Bin8, 1))?,
            Marker::FixArray(length) => Token::Array(length.into()),
            Marker::Array16 | Marker::Array32 => Token::Array(self.unsigned(width(Marker::Array16, 2))? as usize),
            Marker::FixMap(length) => Token::Map(length.into()),
            Marker::Map16 | Marker::Map32 => Token::Map(self.unsigned(width(Marker::Map16, 2))? as usize),
            Marker::FixExt1 | Marker::FixExt2 | Marker::FixExt4 | Marker::FixExt8 | Marker::FixExt16 => {
                Token::Extension(self.unsigned(1)? as i8, self.take(width(Marker::FixExt1, 1))?)
            }
            Marker::Ext8 | Marker::Ext16 | Marker::Ext32 => {
                let length = self.unsigned(width(Marker::Ext8, 1))? as usize;
                Token::Extension(self.unsigned(1)? as i8, self.take(length)?)
            }
            Marker::Reserved => return Err(malformed()),
        })
    }

    fn bytes(&mut self, length_width: usize) -> Result<Token<'a>> {
        let length = self.unsigned(length_width)? as usize;
        self.take(length).map(Token::Bytes)
    }

    fn unsigned(&mut self, width: usize) -> Result<u64> {
        Ok(self.take(width)?.iter().fold(0, |high, &low| high << 8 | u64::from(low)))
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).ok_or_else(malformed)
    }
}

fn text(token: Token<'_>) -> Result<&str> {
    match token {
        Token::Bytes(bytes) => str::from_utf8(bytes).map_err(|_| malformed()),
        _ => Err(malformed()),
    }
}

fn number(token: Token) -> Result<Number> {
    match token {
        Token::Number(number) => Ok(number),
        other => text(other)?.parse(),
    }
}

/// Writing to memory cannot fail, so the results of `rmp` are dropped.
struct Writer(ByteBuf);

impl Writer {
    fn value(&mut self, value: &Value, ty: &Type) -> Result {
        match (value, ty) {
            (Value::Null, _) => _ = encode::write_nil(&mut self.0),
            (Value::Unknown(refinements), _) => self.unknown(refinements.as_deref(), ty),
            (Value::Dynamic(dynamic), Type::Dynamic) => self.dynamic(&dynamic.value, &dynamic.ty)?,
            (Value::Dynamic(dynamic), _) => self.value(&dynamic.value, ty)?,
            (_, Type::Dynamic) => self.dynamic(value, &Type::of(value))?,
            (Value::Bool(flag), Type::Bool) => self.bool(*flag),
            (Value::Number(number), Type::Number) => self.number(number),
            (Value::String(text), Type::String) => self.text(text),
            (Value::List(_) | Value::Set(_), _) if ty.holds_elements(value.elements().len()) => {
                _ = encode::write_array_len(&mut self.0, value.elements().len() as u32);
                for (index, element) in value.elements().iter().enumerate() {
                    let written = self.value(element, ty.element(index).unwrap_or(ty));
                    written.map_err(|error| error.under(Step::Index(index)))?;
                }
            }
            (Value::Map(entries), Type::Map(element)) => {
                _ = encode::write_map_len(&mut self.0, entries.len() as u32);
                for (key, entry) in entries {
                    self.text(key);
                    self.value(entry, element).map_err(|error| error.under(Step::Key(key.clone())))?;
                }
            }
            (Value::Map(_), Type::Object(types)) => {
                _ = encode::write_map_len(&mut self.0, types.len() as u32);
                for (name, ty) in types {
                    self.text(name);
                    self.value(&value[name], ty).map_err(|error| error.at(name))?;
                }
            }
            _ => return Err(ty.refuse(value)),
        }
        Ok(())
    }

    fn dynamic(&mut self, value: &Value, ty: &Type) -> Result {
        if *ty != Type::Dynamic {
            _ = encode::write_array_len(&mut self.0, 2);
            _ = encode::write_bin(&mut self.0, ty.to_json().as_bytes());
        }
        self.value(value, ty)
    }

    /// Writes only the refinements that apply to `ty`, because Terraform refuses any other.
    fn unknown(&mut self, refinements: Option<&Refinements>, ty: &Type) {
        let (mut entries, mut count) = (Writer(ByteBuf::new()), 0);
        let mut entry = |key: i64, write: &dyn Fn(&mut Writer)| {
            entries.integer(key);
            write(&mut entries);
            count += 1;
        };
        if let Some(refined) = refinements.filter(|_| *ty != Type::Dynamic) {
            if refined.not_null {
                entry(1, &|out| out.bool(false));
            }
            if let (Some(prefix), Type::String) = (&refined.prefix, ty) {
                entry(2, &|out| out.text(prefix));
            }
            for (key, bound) in [(3, &refined.lower), (4, &refined.upper)] {
                if let (Some((number, inclusive)), Type::Number) = (bound, ty) {
                    entry(key, &|out| {
                        _ = encode::write_array_len(&mut out.0, 2);
                        out.number(number);
                        out.bool(*inclusive);
                    });
                }
            }
            for (key, length) in [(5, refined.min_length), (6, refined.max_length)] {
                if let (Some(length), Type::List(_) | Type::Set(_) | Type::Map(_)) = (length, ty) {
                    entry(key, &|out| out.integer(length));
                }
            }
        }
        let entries = entries.0.into_vec();
        if count == 0 || entries.len() >= MAX_REFINEMENT_BYTES {
            self.0.as_mut_vec().extend([Marker::FixExt1.to_u8(), 0, 0]);
        } else {
            _ = encode::write_ext_meta(&mut self.0, entries.len() as u32 + 1, REFINED_UNKNOWN);
            _ = encode::write_map_len(&mut self.0, count);
            self.0.as_mut_vec().extend(entries);
        }
    }

    fn number(&mut self, number: &Number) {
        match (number.wire_float(), number.to()) {
            (Some(float), _) => _ = encode::write_f64(&mut self.0, float),
            (None, Some(integer)) => self.integer(integer),
            (None, None) => self.text(&number.to_string()),
        }
    }

    fn integer(&mut self, integer: i64) {
        _ = encode::write_sint(&mut self.0, integer);
    }

    fn bool(&mut self, flag: bool) {
        _ = encode::write_bool(&mut self.0, flag);
    }

    fn text(&mut self, text: &str) {
        _ = encode::write_str(&mut self.0, text);
    }
}
