//! Numbers, in each spelling that the CLI reads.

use anyhow::{Context, Result, bail, ensure};
use tfwasm_cty::msgpack::Token;

/// The CLI prints every digit of a number, however few bytes spell its exponent.
const MAX_EXPONENT: u64 = 9999;

pub struct Number {
    pub is_infinite: bool,
    /// Enough to order two numbers, unless it is the same for both. Not worked out for a binary exponent.
    pub nearest_float: Option<f64>,
}

pub fn read(token: Token) -> Result<Number> {
    let float = match token {
        Token::Integer(value) => value as f64,
        Token::Float(value) => value,
        Token::Str(text) | Token::Bin(text) => return parse(str::from_utf8(text).unwrap_or_default()),
        _ => bail!("expected a number"),
    };
    ensure!(!float.is_nan(), "NaN is not a number that Terraform can hold");
    Ok(Number { is_infinite: float.is_infinite(), nearest_float: Some(float) })
}

/// The grammar of Go's `big.Float` in base 10. Rust's own takes more words for infinity, and no `p` exponent.
fn parse(text: &str) -> Result<Number> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let is_infinite = matches!(unsigned, "inf" | "Inf");
    if !is_infinite {
        let (mantissa, exponent) = unsigned.split_once(['e', 'E', 'p', 'P']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = || whole.bytes().chain(fraction.bytes());
        ensure!(digits().next().is_some() && digits().all(|digit| digit.is_ascii_digit()), "expected a number");
        let exponent: i64 = exponent.parse().ok().context("expected a number")?;
        ensure!(exponent.unsigned_abs() <= MAX_EXPONENT, "its exponent is beyond {MAX_EXPONENT}");
    }
    Ok(Number { is_infinite, nearest_float: text.parse().ok() })
}
