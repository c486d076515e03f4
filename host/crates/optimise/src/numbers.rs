//! Finds the functions that finished code names, and renumbers them.

use std::ops::Range;

use anyhow::{Context, Result};
use wasmparser::{BinaryReader, FunctionBody, Operator};

/// Each function that `body` names, and where its number is.
pub fn named_in(body: &[u8]) -> Result<Vec<(u32, Range<usize>)>> {
    let (mut code, mut named) = (FunctionBody::new(BinaryReader::new(body, 0)).get_operators_reader()?, Vec::new());
    while !code.eof() {
        let (operator, start) = code.read_with_offset()?;
        if let Operator::Call { function_index }
        | Operator::ReturnCall { function_index }
        | Operator::RefFunc { function_index } = operator
        {
            named.push((function_index, start + 1..code.original_position()));
        }
    }
    Ok(named)
}

/// The old numbers of the functions that stay, in order.
pub struct Kept(pub Vec<u32>);

impl Kept {
    pub fn number_of(&self, old: u32) -> Result<u32> {
        self.0.binary_search(&old).ok().map(|new| new as u32).with_context(|| format!("function {old} is gone"))
    }

    /// No number grows, so each fits in the bytes of the old one.
    pub fn renumber(&self, body: &mut [u8]) -> Result<()> {
        for (old, place) in named_in(body)? {
            let mut rest = self.number_of(old)?;
            for byte in &mut body[place] {
                *byte = *byte & 0x80 | rest as u8 & 0x7f;
                rest >>= 7;
            }
        }
        Ok(())
    }
}
