//! Saves what it can of an object that failed its check, since the object itself exists whatever its state says.

use anyhow::{Error, Result, bail, ensure};
use rmp::encode;
use tfwasm_cty::msgpack::{NULL, Reader, Token};

use super::check::{self, find_attribute};
use super::path::{Step, locate};
use super::{Need, Type, TypeExt};
use crate::wit::Value;

const MAX_LISTED_FLAWS: usize = 20;

pub struct Salvaged {
    pub value: Value,
    /// The first few, each with its path.
    pub flaws: Vec<String>,
    pub unlisted_flaws: usize,
}

/// A top-level attribute with a flaw takes its value from `prior`. If that is null, the innermost attribute around the
/// flaw becomes null. Fails if no attribute can be found. `value` must have been through [`super::check`].
pub fn salvage(value: &Value, ty: &Type, mut prior: Value) -> Result<Salvaged> {
    let (Value::Msgpack(bytes), Type::Object(attributes)) = (value, ty) else { bail!("it is not an object") };
    let prior = super::check(&mut prior, ty, Need::Storable).and_then(|prior| split(prior, attributes, |_| ()));
    let mut salvager = Salvager::default();
    let values = split(bytes, attributes, |flaw| salvager.note(flaw))?;
    ensure!(values.iter().any(Option::is_some), "it has none of its attributes");
    salvager.object(attributes, values, &prior.unwrap_or_default())?;
    let Salvager { mut out, flaws, flaw_count, .. } = salvager;
    check::check(&mut out, ty, Need::Storable, &[])?;
    Ok(Salvaged { value: Value::Msgpack(out), unlisted_flaws: flaw_count - flaws.len(), flaws })
}

type Attributes = [(String, Type)];

/// The bytes of each attribute, as far as they can be read.
fn split<'a>(bytes: &'a [u8], attributes: &Attributes, mut note: impl FnMut(Error)) -> Result<Vec<Option<&'a [u8]>>> {
    let mut reader = Reader(bytes);
    let Token::Map(length) = reader.token()? else { bail!("expected an object") };
    let mut values = vec![None; attributes.len()];
    for _ in 0..length {
        let (Ok(key), Ok(value)) = (reader.value(), reader.value()) else {
            note(Error::msg("its end cannot be read"));
            break;
        };
        match check::key(&mut Reader(key)).and_then(|key| find_attribute(attributes, key)) {
            Ok(index) if values[index].is_none() => values[index] = Some(value),
            Ok(index) => note(Error::msg(format!("attribute {:?} appears twice", attributes[index].0))),
            Err(flaw) => note(flaw),
        }
    }
    Ok(values)
}

#[derive(Default)]
struct Salvager<'a> {
    out: Vec<u8>,
    path: Vec<Step<'a>>,
    flaws: Vec<String>,
    flaw_count: usize,
}

impl<'a> Salvager<'a> {
    fn note(&mut self, flaw: Error) {
        self.flaw_count += 1;
        if self.flaws.len() < MAX_LISTED_FLAWS {
            self.flaws.push(flaw.to_string());
        }
    }

    fn object(
        &mut self,
        attributes: &'a Attributes,
        values: Vec<Option<&'a [u8]>>,
        prior: &[Option<&[u8]>],
    ) -> Result<()> {
        encode::write_map_len(&mut self.out, attributes.len() as u32)?;
        for (index, ((name, ty), value)) in attributes.iter().zip(values).enumerate() {
            encode::write_str(&mut self.out, name)?;
            let (start, depth, earlier_flaws) = (self.out.len(), self.path.len(), self.flaw_count);
            self.path.push(Step::Name(name.as_bytes()));
            let outcome = match value {
                None => Err(locate(&self.path, "it is missing")),
                // A null in a dynamic place would give one element of a collection another type than the rest.
                Some(value) if depth == 0 && ty.has_dynamic() => self.whole(value, ty),
                Some(value) => self.parts(value, ty),
            };
            self.path.truncate(depth);
            let mut substitute = prior.get(index).copied().flatten().filter(|_| self.flaw_count > earlier_flaws);
            if let Err(flaw) = outcome {
                self.note(flaw);
                substitute = prior.get(index).copied().flatten().or(Some(&[NULL]));
            }
            if let Some(substitute) = substitute {
                self.out.truncate(start);
                self.out.extend(substitute);
            }
        }
        Ok(())
    }

    /// Only attributes become null, and never elements: a null among blocks panics the CLI.
    fn parts(&mut self, bytes: &'a [u8], ty: &'a Type) -> Result<()> {
        let mut reader = Reader(bytes);
        match (reader.spelled_token()?, ty) {
            ((Token::Map(length), _), Type::Object(attributes)) if length == attributes.len() => {
                let values = split(bytes, attributes, |_| ())?;
                // Filling in names could make the output far longer than the input.
                if values.contains(&None) { self.whole(bytes, ty) } else { self.object(attributes, values, &[]) }
            }
            ((Token::Array(length), header), Type::List(element) | Type::Set(element)) => {
                self.out.extend(header);
                (0..length).try_for_each(|index| self.element(Step::Index(index), reader.value()?, element))
            }
            ((Token::Map(length), header), Type::Map(element)) => {
                self.out.extend(header);
                (0..length).try_for_each(|_| {
                    let spelled_key = reader.value()?;
                    let key = check::key(&mut Reader(spelled_key)).map_err(|flaw| locate(&self.path, flaw))?;
                    self.out.extend(spelled_key);
                    self.element(Step::Name(key), reader.value()?, element)
                })
            }
            _ => self.whole(bytes, ty),
        }
    }

    fn element(&mut self, step: Step<'a>, bytes: &'a [u8], ty: &'a Type) -> Result<()> {
        self.path.push(step);
        if matches!(ty, Type::Object(_)) {
            self.parts(bytes, ty)?
        } else {
            self.whole(bytes, ty)?
        }
        self.path.pop();
        Ok(())
    }

    fn whole(&mut self, bytes: &[u8], ty: &Type) -> Result<()> {
        let start = self.out.len();
        self.out.extend(bytes);
        check::check(&mut self.out[start..], ty, Need::Storable, &self.path).map(drop)
    }
}
