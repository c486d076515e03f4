//! cty's msgpack encoding, which Terraform uses for every value that it sends.

use std::collections::BTreeMap;

use rmp::encode::{self, ByteBuf};
use tfwasm_cty::msgpack::{Reader, Token};
use tfwasm_cty::unknown::{self, IS_NULL, LOWER_BOUND, MAX_LENGTH, MIN_LENGTH, PREFIX, UPPER_BOUND};

use super::{Dynamic, MAX_DEPTH, Number, Refinements, Type, TypeExt, Value};
use crate::error::{Error, Result, Step};

impl Value {
    pub fn from_msgpack(bytes: &[u8], ty: &Type) -> Result<Self> {
        if bytes.is_empty() { Ok(Self::Null) } else { Decoder(Reader(bytes)).value(ty, 0) }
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

struct Decoder<'a>(Reader<'a>);

impl<'a> Decoder<'a> {
    fn value(&mut self, ty: &Type, depth: usize) -> Result<Value> {
        if depth > MAX_DEPTH {
            return Err(Error::invalid(format!("The value nests more than {MAX_DEPTH} levels deep.")));
        }
        Ok(match (self.token()?, ty) {
            (Token::Nil, _) => Value::Null,
            (Token::Ext(unknown::REFINED, payload), _) => {
                // Dropping refinements is always safe, so ones that cannot be read are no error.
                Value::Unknown(Decoder(Reader(payload)).refinements().ok().map(Box::new))
            }
            (Token::Ext(..), _) => Value::UNKNOWN,
            (Token::Bool(flag), Type::Bool) => Value::Bool(flag),
            (token, Type::Number) => Value::Number(number(token)?),
            (token, Type::String) => text(token)?.into(),
            (Token::Array(2), Type::Dynamic) => {
                let ty = Type::from_json(text(self.token()?)?.as_bytes()).map_err(Error::unreadable)?;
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
            match (number(self.token()?)?.to(), self.token()?) {
                (Some(IS_NULL), Token::Bool(null)) => refined.not_null = !null,
                (Some(PREFIX), token) => refined.prefix = Some(text(token)?.to_owned()),
                (Some(LOWER_BOUND), Token::Array(2)) => refined.lower = Some(self.bound()?),
                (Some(UPPER_BOUND), Token::Array(2)) => refined.upper = Some(self.bound()?),
                (Some(MIN_LENGTH), token) => refined.min_length = number(token)?.to(),
                (Some(MAX_LENGTH), token) => refined.max_length = number(token)?.to(),
                _ => return Err(malformed()),
            }
        }
        Ok(refined)
    }

    fn bound(&mut self) -> Result<(Number, bool)> {
        Ok((number(self.token()?)?, matches!(self.token()?, Token::Bool(true))))
    }

    fn token(&mut self) -> Result<Token<'a>> {
        self.0.token().map_err(|_| malformed())
    }
}

fn text(token: Token<'_>) -> Result<&str> {
    match token {
        Token::Str(bytes) | Token::Bin(bytes) => {
            str::from_utf8(bytes).map_err(|_| Error::new("A string is not UTF-8").detail("Pass binary data as base64."))
        }
        _ => Err(malformed()),
    }
}

fn number(token: Token) -> Result<Number> {
    match token {
        Token::Integer(integer) => Ok(integer.into()),
        Token::Float(float) => Number::from_wire(float).ok_or_else(malformed),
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
                entry(IS_NULL, &|out| out.bool(false));
            }
            if let (Some(prefix), Type::String) = (&refined.prefix, ty) {
                entry(PREFIX, &|out| out.text(prefix));
            }
            for (key, bound) in [(LOWER_BOUND, &refined.lower), (UPPER_BOUND, &refined.upper)] {
                if let (Some((number, inclusive)), Type::Number) = (bound, ty) {
                    entry(key, &|out| {
                        _ = encode::write_array_len(&mut out.0, 2);
                        out.number(number);
                        out.bool(*inclusive);
                    });
                }
            }
            for (key, length) in [(MIN_LENGTH, refined.min_length), (MAX_LENGTH, refined.max_length)] {
                if let (Some(length), Type::List(_) | Type::Set(_) | Type::Map(_)) = (length, ty) {
                    entry(key, &|out| out.integer(length));
                }
            }
        }
        let entries = entries.0.into_vec();
        if count == 0 || entries.len() >= unknown::MAX_REFINEMENT_BYTES {
            self.0.as_mut_vec().extend(unknown::PLAIN);
        } else {
            _ = encode::write_ext_meta(&mut self.0, entries.len() as u32 + 1, unknown::REFINED);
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
