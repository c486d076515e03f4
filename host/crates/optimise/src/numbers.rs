//! Finds the functions that finished code names, and renumbers them.

use std::ops::Range;

use anyhow::{Context, Result};
use wasmparser::{BinaryReader, FunctionBody, Operator};

/// A function's finished code.
pub struct Code {
    pub bytes: Vec<u8>,
    /// Each function that it names, and where that number is.
    named: Vec<(u32, Range<usize>)>,
}

impl Code {
    pub fn read(bytes: Vec<u8>) -> Result<Code> {
        let (mut code, mut named) =
            (FunctionBody::new(BinaryReader::new(&bytes, 0)).get_operators_reader()?, Vec::new());
        while !code.eof() {
            let (operator, start) = code.read_with_offset()?;
            if let Operator::Call { function_index }
            | Operator::ReturnCall { function_index }
            | Operator::RefFunc { function_index } = operator
            {
                named.push((function_index, start + 1..code.original_position()));
            }
        }
        Ok(Code { bytes, named })
    }

    pub fn named(&self) -> impl Iterator<Item = &u32> {
        self.named.iter().map(|(function, _)| function)
    }
}

/// The old numbers of the functions that stay, in order.
pub struct Kept(pub Vec<u32>);

impl Kept {
    pub fn number_of(&self, old: u32) -> Result<u32> {
        self.0.binary_search(&old).ok().map(|new| new as u32).with_context(|| format!("function {old} is gone"))
    }

    /// No number grows, so each fits in the bytes of the old one.
    pub fn renumber(&self, Code { mut bytes, named }: Code) -> Result<Vec<u8>> {
        for (old, place) in named {
            let mut rest = self.number_of(old)?;
            for byte in &mut bytes[place] {
                *byte = *byte & 0x80 | rest as u8 & 0x7f;
                rest >>= 7;
            }
        }
        Ok(bytes)
    }
}
