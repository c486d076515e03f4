//! The new calling convention, for a function whose code is otherwise kept.
//!
//! Go keeps its stack pointer in a global, and writes that four times for each call. Now a function takes it as a second
//! parameter, and returns it, or zero to unwind. The global is right only while unwinding, and within the functions here.

use wasm_encoder::Instruction::{self, *};
use wasm_encoder::{BlockType, Function, ValType};

use crate::body::{Body, GLOBAL_SP, SP};
use crate::module::{GO_TYPE, Module};

pub fn adapt(Body { mut locals, code }: Body, index: u32, module: &Module) -> Function {
    let is_go = module.is_go(index);
    let result = (module.signature(index).params().len() + locals.len()) as u32;
    locals.push(ValType::I32);
    let mut function = Function::new_with_locals_types(locals.into_iter().skip(usize::from(is_go)));
    let mut write = |all: &[Instruction]| all.iter().for_each(|instruction| _ = function.instruction(instruction));
    // From whether to unwind, to the new result.
    let leave = [If(BlockType::Result(ValType::I32)), I32Const(0), Else, GlobalGet(GLOBAL_SP), End];

    if is_go {
        // The block takes the place of the function, for any branch out of it.
        write(&[LocalGet(SP), GlobalSet(GLOBAL_SP), Block(BlockType::Result(ValType::I32))]);
    }
    for instruction in code {
        match call_of_go(&instruction, module) {
            Some(call) => {
                match call {
                    // The callee's number comes after its arguments.
                    CallIndirect { .. } => write(&[LocalSet(result), GlobalGet(GLOBAL_SP), LocalGet(result)]),
                    _ => write(&[GlobalGet(GLOBAL_SP)]),
                }
                write(&[call, LocalTee(result)]);
                write(&[If(BlockType::Empty), LocalGet(result), GlobalSet(GLOBAL_SP), End, LocalGet(result), I32Eqz]);
            }
            None if is_go && matches!(instruction, Return) => write(&[&leave[..], &[Return]].concat()),
            None => write(&[instruction]),
        }
    }
    if is_go {
        write(&[&[End], &leave[..]].concat());
    }
    write(&[End]);
    function
}

/// If `instruction` calls one of Go's functions, the same call with the new type.
pub fn call_of_go(instruction: &Instruction, module: &Module) -> Option<Instruction<'static>> {
    match *instruction {
        Call(callee) if module.is_go(callee) => Some(Call(callee)),
        CallIndirect { type_index: GO_TYPE, table_index } => {
            Some(CallIndirect { type_index: module.new_go_type(), table_index })
        }
        _ => None,
    }
}
