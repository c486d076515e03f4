//! Refuses the msgpack values that would make the CLI's decoder fail, panic or exhaust its memory.

use anyhow::{Result, anyhow, bail, ensure};
use tfwasm_cty::msgpack::{NULL, Reader, Token};
use tfwasm_cty::unknown::{MAX_REFINEMENT_BYTES, REFINED};

use super::overlay::Overlay;
use super::path::{Step, locate, show_name};
use super::refinements::{self, Verdict};
use super::{MAX_DEPTH, Need, Type, TypeExt, number};

/// The CLI turns an unknown list of known length into that many unknown elements.
const MAX_PROMISED_ELEMENTS: u64 = 1 << 20;

/// As the first byte of a payload of refinements, it makes the CLI pass over the rest.
const EMPTY_MAP: u8 = 0x80;

/// Checks the value that `bytes` start with, which lies at `path`, and returns its length. The CLI reads no further.
pub fn check(bytes: &mut [u8], ty: &Type, need: Need, path: &[Step]) -> Result<usize> {
    ensure!(need != Need::Complete || !matches!(bytes, [] | [NULL, ..]), "it is null");
    if bytes.is_empty() {
        return Ok(0);
    }
    let mut checker = Checker {
        reader: Reader(bytes),
        need,
        path: Vec::new(),
        depth: path.len(),
        promised_elements: 0,
        dropped_refinements: Vec::new(),
    };
    checker.value(ty).map_err(|flaw| locate(path.iter().chain(&checker.path), flaw))?;
    let length = bytes.len() - checker.reader.0.len();
    for distance_to_end in checker.dropped_refinements {
        bytes[bytes.len() - distance_to_end] = EMPTY_MAP;
    }
    Ok(length)
}

pub fn key<'a>(reader: &mut Reader<'a>) -> Result<&'a [u8]> {
    match reader.token()? {
        Token::Str(key) | Token::Bin(key) => Ok(key),
        Token::Nil => Ok(b""),
        _ => bail!("a key is not a string"),
    }
}

pub fn find_attribute(attributes: &[(String, Type)], key: &[u8]) -> Result<usize> {
    let position = attributes.binary_search_by(|(name, _)| name.as_bytes().cmp(key));
    position.map_err(|_| anyhow!("the schema has no attribute {:?}", show_name(key)))
}

struct Checker<'a> {
    reader: Reader<'a>,
    need: Need,
    /// Left as it is by an error, to say where that was.
    path: Vec<Step<'a>>,
    depth: usize,
    promised_elements: u64,
    /// How far from the end of the input each payload starts.
    dropped_refinements: Vec<usize>,
}

impl<'a> Checker<'a> {
    fn value(&mut self, ty: &Type) -> Result<Option<Overlay>> {
        self.depth += 1;
        ensure!(self.depth <= MAX_DEPTH, "it is nested more than {MAX_DEPTH} deep");
        let overlay = match (self.reader.token()?, ty) {
            (Token::Nil, _) | (Token::Bool(_), Type::Bool) => None,
            (Token::Ext(kind, payload), _) => self.unknown(kind, payload, ty).map(|()| None)?,
            // A Go string holds any bytes, and providers do return the contents of binary files in one.
            (Token::Str(_) | Token::Bin(_), Type::String) => None,
            (token, Type::Number) => {
                let is_infinite = number::read(token)?.is_infinite;
                ensure!(!is_infinite || self.need != Need::Storable, "the state cannot hold an infinite number");
                None
            }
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

    fn elements(&mut self, length: usize, declared: &Type, keyed: bool) -> Result<Option<Overlay>> {
        let mut common: Option<Option<Overlay>> = None;
        for index in 0..length {
            let step = if keyed { Step::Name(key(&mut self.reader)?) } else { Step::Index(index) };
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
        // If the map is too short, one of this many attributes is missing. The type may have vastly more.
        let (mut seen, mut members) = (vec![false; attributes.len().min(length.saturating_add(1))], Vec::new());
        for _ in 0..length {
            let key = key(&mut self.reader)?;
            let index = find_attribute(attributes, key)?;
            let is_repeated = seen.get_mut(index).is_some_and(|seen| std::mem::replace(seen, true));
            ensure!(!is_repeated, "attribute {:?} appears twice", show_name(key));
            if let Some(overlay) = self.child(Step::Name(key), &attributes[index].1)? {
                members.push((index, overlay));
            }
        }
        // cty reads an empty map as an object of another type, which the CLI then refuses or panics on.
        if let Some(index) = seen.iter().position(|seen| !seen) {
            bail!("attribute {:?} is missing", show_name(attributes[index].0.as_bytes()));
        }
        Ok(Overlay::members(members))
    }

    fn unknown(&mut self, kind: i8, payload: &[u8], ty: &Type) -> Result<()> {
        ensure!(self.need != Need::Complete, "it is unknown");
        if payload.len() <= 1 {
            return Ok(());
        }
        ensure!(kind == REFINED && payload.len() <= MAX_REFINEMENT_BYTES, "it is not a valid unknown");
        // The state has no place for refinements, so no flaw in them need cost an attribute.
        let verdict = if self.need == Need::Storable { Verdict::Unclear } else { refinements::judge(payload, ty)? };
        match verdict {
            Verdict::Sound { promised_elements } => self.promised_elements += promised_elements,
            Verdict::Unclear => self.dropped_refinements.push(payload.len() + self.reader.0.len()),
        }
        ensure!(self.promised_elements <= MAX_PROMISED_ELEMENTS, "it promises over {MAX_PROMISED_ELEMENTS} elements");
        Ok(())
    }
}
