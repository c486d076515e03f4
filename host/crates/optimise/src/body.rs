//! One function's locals and instructions.

use anyhow::Result;
use wasm_encoder::reencode::{Reencode, RoundtripReencoder};
use wasm_encoder::{Instruction, ValType};
use wasmparser::FunctionBody;

/// In Go's functions, the local that says where to resume, and the one that holds the stack pointer.
pub const PC: u32 = 0;
pub const SP: u32 = 1;
pub const GLOBAL_SP: u32 = 0;

pub struct Body<'a> {
    /// Those after the parameters.
    pub locals: Vec<ValType>,
    /// Without the last `end`.
    pub code: Vec<Instruction<'a>>,
}

impl<'a> Body<'a> {
    pub fn read(body: &FunctionBody<'a>) -> Result<Body<'a>> {
        let (mut locals, mut code) = (Vec::new(), Vec::with_capacity(body.range().len() / 2));
        for declaration in body.get_locals_reader()? {
            let (count, kind) = declaration?;
            locals.extend(std::iter::repeat_n(RoundtripReencoder.val_type(kind)?, count as usize));
        }
        for operator in body.get_operators_reader()? {
            code.push(RoundtripReencoder.instruction(operator?)?);
        }
        code.pop();
        Ok(Body { locals, code })
    }
}

/// How an instruction changes the number of open blocks.
pub fn nesting(instruction: &Instruction) -> i32 {
    match instruction {
        Instruction::Block(_) | Instruction::Loop(_) | Instruction::If(_) => 1,
        Instruction::End => -1,
        _ => 0,
    }
}
