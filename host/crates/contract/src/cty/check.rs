//! Refuses the msgpack values that would make the CLI's decoder fail, panic or exhaust its memory.

use anyhow::{Context, Result, anyhow, bail, ensure};
use tfwasm_cty::msgpack::{NULL, Reader, Token};
use tfwasm_cty::unknown::{
    IS_NULL, LOWER_BOUND, MAX_LENGTH, MAX_REFINEMENT_BYTES, MIN_LENGTH, PREFIX, REFINED, UPPER_BOUND,
};

use super::overlay::Overlay;
use super::{MAX_DEPTH, Need, Type, TypeExt};
use crate::text;

/// The CLI prints every digit of a number, however few bytes spell its exponent.
const MAX_EXPONENT: u32 = 9999;

/// The CLI turns an unknown collection of known length into that many unknown elements.
const MAX_PROMISED_ELEMENTS: u64 = 1 << 20;

pub fn check(bytes: &[u8], ty: &Type, need: Need) -> Result<()> {
    ensure!(need == Need::Any || !matches!(bytes, [] | [NULL]), "it is null");
    if bytes.is_empty() {
        return Ok(());
    }
    let mut checker = Checker { reader: Reader(bytes), need, path: Vec::new(), depth: 0, promised_elements: 0 };
    let outcome = checker.value(ty).and_then(|_| {
        ensure!(checker.reader.0.is_empty(), "other bytes follow it");
        Ok(())
    });
    outcome.map_err(|why| match checker.path.is_empty() {
        true => why,
        false => anyhow!("at {}, {why}", text::clip(&checker.path.iter().map(Step::show).collect::<String>(), 300)),
    })
}

enum Step<'a> {
    Index(usize),
    Name(&'a [u8]),
}

impl Step<'_> {
    fn show(&self) -> String {
        match self {
            Step::Index(index) => format!("[{index}]"),
            Step::Name(name) => format!(".{}", String::from_utf8_lossy(&name[..name.len().min(100)])),
        }
    }
}

struct Checker<'a> {
    reader: Reader<'a>,
    need: Need,
    /// Left as it is by an error, to say where that was.
    path: Vec<Step<'a>>,
    depth: usize,
    promised_elements: u64,
}

impl<'a> Checker<'a> {
    fn value(&mut self, ty: &Type) -> Result<Option<Overlay>> {
        self.depth += 1;
        ensure!(self.depth <= MAX_DEPTH, "it is nested more than {MAX_DEPTH} deep");
        let overlay = match (self.reader.token()?, ty) {
            (Token::Nil, _) | (Token::Bool(_), Type::Bool) => None,
            (Token::Ext(kind, payload), _) => self.unknown(kind, payload, ty).map(|()| None)?,
            (Token::Str(bytes), Type::String) => str::from_utf8(bytes).map(|_| None).context("it is not UTF-8")?,
            (token, Type::Number) => number(token).map(|_| None)?,
            (Token::Array(2), Type::Dynamic) => {
                let (Token::Bin(json) | Token::Str(json)) = self.reader.token()? else { bail!("its type is missing") };
                let ty = Type::parse_concrete(json)?;
                let inner = self.value(&ty)?;
                Overlay::whole(ty, inner)
            }
            (Token::Array(length), Type::List(element) | Type::Set(element)) => {
                self.elements(length, element, false)?
            }
            (Token::Map(length), Type::Map(element)) => self.elements(length, element, true)?,
            (Token::Array(length), Type::Tuple(items)) => self.tuple(length, items)?,
            (Token::Map(length), Type::Object(attributes)) => self.object(length, attributes)?,
            _ => bail!("expected {}", ty.name()),
        };
        self.depth -= 1;
        Ok(overlay)
    }

    fn child(&mut self, step: Step<'a>, ty: &Type) -> Result<Option<Overlay>> {
        self.path.push(step);
        let overlay = self.value(ty)?;
        self.path.pop();
        Ok(overlay)
    }

    fn key(&mut self) -> Result<&'a str> {
        let Token::Str(key) = self.reader.token()? else { bail!("a key is not a string") };
        str::from_utf8(key).context("a key is not UTF-8")
    }

    fn elements(&mut self, length: usize, declared: &Type, keyed: bool) -> Result<Option<Overlay>> {
        let mut common: Option<Option<Overlay>> = None;
        for index in 0..length {
            let step = if keyed { Step::Name(self.key()?.as_bytes()) } else { Step::Index(index) };
            match (self.child(step, declared)?, &common) {
                // A null or unknown with no type goes with anything.
                (None, _) if *declared == Type::Dynamic => {}
                (overlay, None) => common = Some(overlay),
                (overlay, Some(common)) => ensure!(overlay == *common, "its elements differ in type"),
            }
        }
        Ok(common.flatten().map(|common| Overlay::Element(common.into())))
    }

    fn tuple(&mut self, length: usize, items: &[Type]) -> Result<Option<Overlay>> {
        ensure!(length == items.len(), "expected {} elements, not {length}", items.len());
        let mut members = Vec::new();
        for (index, item) in items.iter().enumerate() {
            if let Some(overlay) = self.child(Step::Index(index), item)? {
                members.push((index, overlay));
            }
        }
        Ok(Overlay::members(members))
    }

    fn object(&mut self, length: usize, attributes: &[(String, Type)]) -> Result<Option<Overlay>> {
        ensure!(length == attributes.len(), "expected {} attributes, not {length}", attributes.len());
        let (mut seen, mut members) = (vec![false; length], Vec::new());
        for _ in 0..length {
            let key = self.key()?;
            let Ok(index) = attributes.binary_search_by(|(name, _)| name.as_str().cmp(key)) else {
                bail!("the schema has no attribute {:?}", text::clip(key, 100));
            };
            ensure!(!std::mem::replace(&mut seen[index], true), "attribute {key:?} appears twice");
            if let Some(overlay) = self.child(Step::Name(key.as_bytes()), &attributes[index].1)? {
                members.push((index, overlay));
            }
        }
        Ok(Overlay::members(members))
    }

    fn unknown(&mut self, kind: i8, payload: &[u8], ty: &Type) -> Result<()> {
        ensure!(self.need == Need::Any, "it is unknown");
        if payload.len() <= 1 {
            return Ok(());
        }
        let mut reader = Reader(payload);
        let (REFINED, ..=MAX_REFINEMENT_BYTES, Token::Map(length)) = (kind, payload.len(), reader.token()?) else {
            bail!("it is not a valid unknown");
        };
        let is_collection = matches!(ty, Type::List(_) | Type::Set(_) | Type::Map(_));
        let (mut seen, mut bounds, mut lengths) = ([false; MAX_LENGTH as usize + 1], [None; 2], [0, i64::MAX.into()]);
        for _ in 0..length {
            let Some(key @ IS_NULL..=MAX_LENGTH) = integer(reader.token()?) else {
                bail!("a refinement is not recognised")
            };
            ensure!(!std::mem::replace(&mut seen[key as usize], true), "a refinement appears twice");
            match (key, reader.token()?, ty) {
                (IS_NULL, Token::Bool(_), _) => {}
                (PREFIX, Token::Str(prefix), Type::String) if str::from_utf8(prefix).is_ok() => {}
                (LOWER_BOUND | UPPER_BOUND, Token::Array(2), Type::Number) => {
                    let (bound, inclusive) = (reader.token()?, reader.token()?);
                    let Token::Bool(inclusive) = inclusive else { bail!("a bound is malformed") };
                    bounds[usize::from(key == UPPER_BOUND)] = Some((number(bound)?, bound, inclusive));
                }
                (MIN_LENGTH | MAX_LENGTH, Token::Integer(length @ 0..), _) if is_collection => {
                    lengths[usize::from(key == MAX_LENGTH)] = length
                }
                _ => bail!("a refinement does not fit {}", ty.name()),
            }
        }
        if let [Some(lower), Some(upper)] = bounds {
            ensure!(lower.0 < upper.0 || lower == upper && lower.2, "its bounds leave no number");
        }
        ensure!(lengths[0] <= lengths[1] && lengths[1] <= i64::MAX.into(), "its bounds leave no length");
        self.promised_elements = self.promised_elements.saturating_add(lengths[0] as u64);
        ensure!(self.promised_elements <= MAX_PROMISED_ELEMENTS, "it promises over {MAX_PROMISED_ELEMENTS} elements");
        Ok(())
    }
}

fn integer(token: Token) -> Option<i64> {
    let Token::Integer(value) = token else { return None };
    value.try_into().ok()
}

/// The nearest float, which is enough to order two numbers unless it is the same for both.
fn number(token: Token) -> Result<f64> {
    let value = match token {
        Token::Integer(value) => value as f64,
        Token::Float(value) => value,
        Token::Str(digits) => {
            let digits = str::from_utf8(digits).unwrap_or_default();
            let value = digits.parse().ok().context("expected a number")?;
            let exponent = digits.split_once(['e', 'E']).map_or(Ok(0), |(_, exponent)| exponent.parse::<i32>());
            ensure!(exponent.is_ok_and(|e| e.unsigned_abs() <= MAX_EXPONENT), "its exponent is beyond {MAX_EXPONENT}");
            value
        }
        _ => bail!("expected a number"),
    };
    ensure!(!value.is_nan(), "NaN is not a number that Terraform can hold");
    Ok(value)
}
