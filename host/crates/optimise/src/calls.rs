//! The new calling convention, and what a function needs for it whose code is otherwise kept.
//!
//! Go keeps its stack pointer in a global, and writes that four times for each call. Now a function takes it as a second
//! parameter, and returns it, or zero to unwind. The global is right only while unwinding, and within the functions here.
//! The first parameter is the return address, which the callee pushes, or else PC_B plus [`RESUMED`].

use wasm_encoder::Instruction::{self, *};
use wasm_encoder::{BlockType, Function, MemArg, ValType};

use crate::body::{Body, GLOBAL_SP, PC, SP};
use crate::module::{GO_TYPE, Module};

pub const WORD: MemArg = MemArg { offset: 0, align: 3, memory_index: 0 };

/// It leaves the low half alone, and makes the whole negative.
const RESUMED: i64 = -1 << 32;

pub fn push(address: Instruction) -> [Instruction; 6] {
    [LocalGet(SP), I32Const(8), I32Sub, LocalTee(SP), address, I64Store(WORD)]
}

/// The two arguments of a function whose return address is pushed already.
pub fn take_back(sp: Instruction) -> [Instruction; 5] {
    [sp.clone(), I64Load(WORD), sp, I32Const(8), I32Add]
}

pub fn is_resumed() -> [Instruction<'static>; 3] {
    [LocalGet(PC), I64Const(0), I64LtS]
}

/// With the callee's number in the local `number`.
pub fn call<'a>(callee: &Instruction<'a>, number: u32, module: &Module) -> Vec<Instruction<'a>> {
    let indirect = [LocalGet(number), GlobalSet(module.callee_global()), LocalGet(number)];
    indirect.into_iter().filter(|_| matches!(callee, CallIndirect { .. })).chain([callee.clone()]).collect()
}

pub fn adapt(Body { mut locals, code }: Body, index: u32, module: &Module) -> Function {
    let is_go = module.is_go(index);
    let first = (module.signature(index).params().len() + locals.len()) as u32;
    let [own_pc, result, number] = [first, first + 1, first + 2];
    locals.extend([ValType::I32; 3]);
    let mut function = Function::new_with_locals_types(locals.into_iter().skip(usize::from(is_go)));
    let mut write = |all: &[Instruction]| all.iter().for_each(|instruction| _ = function.instruction(instruction));
    // From whether to unwind, to the new result.
    let leave = [If(BlockType::Result(ValType::I32)), I32Const(0), Else, GlobalGet(GLOBAL_SP), End];

    if is_go {
        write(&[&is_resumed()[..], &[If(BlockType::Empty), LocalGet(PC), I32WrapI64, LocalSet(own_pc), Else]].concat());
        write(&push(LocalGet(PC)));
        // The block takes the place of the function, for any branch out of it.
        write(&[End, LocalGet(SP), GlobalSet(GLOBAL_SP), Block(BlockType::Result(ValType::I32))]);
    }
    for instruction in code {
        match (call_of_go(&instruction, module), instruction) {
            (Some(callee), _) => {
                // The callee's number comes after its PC_B.
                write(&Vec::from_iter(matches!(callee, CallIndirect { .. }).then_some(LocalSet(number))));
                write(&[LocalTee(result), If(BlockType::FunctionType(module.arguments_type()))]);
                write(&[LocalGet(result), I64ExtendI32U, I64Const(RESUMED), I64Or, GlobalGet(GLOBAL_SP), Else]);
                write(&[&take_back(GlobalGet(GLOBAL_SP))[..], &[End], &call(&callee, number, module)].concat());
                write(&[LocalTee(result), If(BlockType::Empty), LocalGet(result), GlobalSet(GLOBAL_SP), End]);
                write(&[LocalGet(result), I32Eqz]);
            }
            (_, Return) if is_go => write(&[&leave[..], &[Return]].concat()),
            (_, LocalGet(PC)) if is_go => write(&[LocalGet(own_pc)]),
            (_, LocalSet(PC)) if is_go => write(&[LocalSet(own_pc)]),
            (_, LocalTee(PC)) if is_go => write(&[LocalTee(own_pc)]),
            (_, instruction) => write(&[instruction]),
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
