//! Judges what is said to be known about an unknown value.

use std::cmp::Ordering;

use anyhow::{Result, ensure};
use tfwasm_cty::msgpack::{Reader, Token};
use tfwasm_cty::unknown::{IS_NULL, LOWER_BOUND, MAX_LENGTH, MIN_LENGTH, PREFIX, UPPER_BOUND};

use super::{Type, TypeExt, number};

pub enum Verdict {
    /// The CLI may build this many elements from them.
    Sound { promised_elements: u64 },
    /// Releases of the CLI may read them in different ways. Leaving them out only makes a plan less precise.
    Unclear,
}

pub fn judge(payload: &[u8], ty: &Type) -> Result<Verdict> {
    let Some(refinements) = Refinements::read(payload).filter(|_| *ty != Type::Dynamic) else {
        return Ok(Verdict::Unclear);
    };
    let Refinements { has_prefix, bounds, lengths } = refinements;
    let fits = (!has_prefix || *ty == Type::String)
        && (matches!(bounds, [None, None]) || *ty == Type::Number)
        && (lengths == [None, None] || matches!(ty, Type::List(_) | Type::Set(_) | Type::Map(_)));
    ensure!(fits, "a refinement does not fit {}", ty.name());
    if let [Some(lower), Some(upper)] = bounds {
        let Some(order) = lower.compare(&upper) else { return Ok(Verdict::Unclear) };
        ensure!(order.is_lt() || order.is_eq() && lower.inclusive && upper.inclusive, "its bounds leave no number");
    }
    let (min, max) = (lengths[0].unwrap_or(0), lengths[1].unwrap_or(i64::MAX));
    ensure!(min <= max, "its bounds leave no length");
    let is_expanded = min == max && matches!(ty, Type::List(_));
    Ok(Verdict::Sound { promised_elements: if is_expanded { min.unsigned_abs() } else { 0 } })
}

/// Each pair is the lower limit, then the upper.
#[derive(Default)]
struct Refinements<'a> {
    has_prefix: bool,
    bounds: [Option<Bound<'a>>; 2],
    lengths: [Option<i64>; 2],
}

impl<'a> Refinements<'a> {
    /// `None` for anything that cty's own encoder would not write.
    fn read(payload: &'a [u8]) -> Option<Self> {
        let (mut reader, mut refinements) = (Reader(payload), Self::default());
        let mut next = || reader.token().ok();
        let Token::Map(length) = next()? else { return None };
        let mut seen = [false; MAX_LENGTH as usize + 1];
        for _ in 0..length {
            let key = natural(next()?)?;
            match (key, next()?) {
                (IS_NULL, Token::Bool(_)) => {}
                (PREFIX, Token::Str(prefix) | Token::Bin(prefix)) if str::from_utf8(prefix).is_ok() => {
                    refinements.has_prefix = true
                }
                (LOWER_BOUND | UPPER_BOUND, Token::Array(2)) => {
                    let (token, Token::Bool(inclusive)) = (next()?, next()?) else { return None };
                    let nearest_float = number::read(token).ok()?.nearest_float?;
                    let bound = Bound { token, nearest_float, inclusive };
                    refinements.bounds[usize::from(key == UPPER_BOUND)] = Some(bound);
                }
                (MIN_LENGTH | MAX_LENGTH, length) => {
                    refinements.lengths[usize::from(key == MAX_LENGTH)] = Some(natural(length)?)
                }
                _ => return None,
            }
            if std::mem::replace(&mut seen[key as usize], true) {
                return None;
            }
        }
        Some(refinements)
    }
}

struct Bound<'a> {
    token: Token<'a>,
    nearest_float: f64,
    inclusive: bool,
}

impl Bound<'_> {
    /// `None` where it would take the CLI's 512 bits to tell.
    fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self.token, other.token) {
            (Token::Integer(left), Token::Integer(right)) => Some(left.cmp(&right)),
            (left, right) if left == right => Some(Ordering::Equal),
            _ => self.nearest_float.partial_cmp(&other.nearest_float).filter(|order| order.is_ne()),
        }
    }
}

fn natural(token: Token) -> Option<i64> {
    let Token::Integer(value @ 0..) = token else { return None };
    value.try_into().ok()
}
