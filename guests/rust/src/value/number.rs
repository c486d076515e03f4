use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result};

/// Beyond this many zeros, a number is written with an exponent.
const MAX_PADDING: i64 = 400;
const INFINITE: i64 = i64::MAX;

/// A number of any size, held exactly. Terraform's numbers have 512 bits, so `f64` and `i64` would change some.
///
/// Make one with `from` or `parse`; read it with `to_string` or [`Number::to`].
#[derive(Clone, Default)]
pub struct Number {
    negative: bool,
    /// The value is `0.digits` times ten to the power `point`. No zero leads or trails.
    digits: Box<str>,
    point: i64,
    /// Set if the number arrived as a float, so that it goes back as the same one.
    float: Option<f64>,
}

impl Number {
    /// The shortest decimal that reads back as `float`. NaN is no Terraform number.
    pub fn from_f64(float: f64) -> Option<Self> {
        if float.is_infinite() {
            return Some(Self { negative: float < 0.0, digits: "1".into(), point: INFINITE, float: Some(float) });
        }
        ryu::Buffer::new().format(float).parse().ok()
    }

    /// Terraform compares whole numbers exactly, and others by their shortest decimal text.
    pub(super) fn from_wire(float: f64) -> Option<Self> {
        if float.fract() == 0.0 && float.abs() < i128::MAX as f64 {
            return Some((float as i128).into());
        }
        Some(Self { float: Some(float), ..Self::from_f64(float)? })
    }

    pub(super) fn wire_float(&self) -> Option<f64> {
        self.float
    }

    /// Converts to a Rust number: an integer type if it fits exactly, or the nearest float.
    pub fn to<T: FromStr>(&self) -> Option<T> {
        self.to_string().parse().ok()
    }

    pub fn is_finite(&self) -> bool {
        self.point != INFINITE
    }

    fn sign(&self) -> i8 {
        match (self.digits.is_empty(), self.negative) {
            (true, _) => 0,
            (false, true) => -1,
            (false, false) => 1,
        }
    }
}

impl FromStr for Number {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let invalid = || Error::invalid("Expected a decimal number.");
        let negative = text.starts_with('-');
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let exponent: i32 = exponent.parse().map_err(|_| invalid())?;
        let (whole, fraction) = mantissa.split_once(['.']).unwrap_or((mantissa, ""));
        let all = [whole, fraction].concat();
        if all.is_empty() || !all.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(invalid());
        }
        let significant = all.trim_start_matches(['0']);
        if significant.is_empty() {
            return Ok(Self::default());
        }
        let point = significant.len() as i64 - fraction.len() as i64 + i64::from(exponent);
        Ok(Self { negative, digits: significant.trim_end_matches(['0']).into(), point, float: None })
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { digits, point, .. } = self;
        let sign = if self.negative { "-" } else { "" };
        let zeros = |count: i64| "0".repeat(count as usize);
        let length = digits.len() as i64;
        match *point {
            _ if digits.is_empty() => f.write_str("0"),
            INFINITE => write!(f, "{sign}inf"),
            point if point < -MAX_PADDING || point > length + MAX_PADDING => write!(f, "{sign}0.{digits}e{point}"),
            point if point <= 0 => write!(f, "{sign}0.{}{digits}", zeros(-point)),
            point if point >= length => write!(f, "{sign}{digits}{}", zeros(point - length)),
            point => {
                let (whole, fraction) = digits.split_at_checked(point as usize).ok_or(fmt::Error)?;
                write!(f, "{sign}{whole}.{fraction}")
            }
        }
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        let magnitude = (self.point, &self.digits).cmp(&(other.point, &other.digits));
        self.sign().cmp(&other.sign()).then(if self.negative { magnitude.reverse() } else { magnitude })
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}

macro_rules! from_integers {
    ($($integer:ty)*) => {$(
        impl From<$integer> for Number {
            fn from(integer: $integer) -> Self {
                let text = integer.to_string();
                let unsigned = text.trim_start_matches(['-', '0']);
                let digits = unsigned.trim_end_matches(['0']).into();
                Self { negative: text.starts_with('-'), digits, point: unsigned.len() as i64, float: None }
            }
        }
    )*};
}

from_integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);
