//! Shortens what Go writes for addresses on its stack and for conditions. Cranelift's time goes by the instruction.

use wasm_encoder::Instruction::{self, *};
use wasm_encoder::MemArg;

use crate::body::SP;
use crate::segments::Step::{JumpIf, Leave, NilIf, Plain};
use crate::segments::{Graph, Step};

pub fn shorten(graph: &mut Graph) {
    for segment in &mut graph.segments {
        let mut steps = Vec::with_capacity(segment.steps.len());
        for step in std::mem::take(&mut segment.steps) {
            steps.push(step);
            while let Some((count, shorter)) = shorter_end(&steps) {
                steps.splice(steps.len() - count.., shorter);
            }
            fold_address(&mut steps);
        }
        segment.steps = steps;
    }
}

/// How many of the last steps go, and what takes their place.
fn shorter_end<'a>(steps: &[Step<'a>]) -> Option<(usize, Vec<Step<'a>>)> {
    let plain = |count, all: &[Instruction<'a>]| Some((count, all.iter().cloned().map(Plain).collect()));
    match steps {
        [.., Plain(I64ExtendI32U), Plain(I32WrapI64)] => plain(2, &[]),
        [.., Plain(I64ExtendI32U), Plain(I64Eqz)] => plain(2, &[I32Eqz]),
        [.., Plain(I64Const(value)), Plain(I32WrapI64)] => plain(2, &[I32Const(*value as i32)]),
        [.., Plain(I64ExtendI32U), Plain(I64Const(value)), Plain(I64Add), Plain(I32WrapI64)] => {
            plain(4, &[I32Const(*value as i32), I32Add])
        }
        [.., Plain(comparison), Plain(I32Eqz)] if let Some(opposite) = opposite(comparison) => plain(2, &[opposite]),
        [.., Plain(I32Eqz), Plain(I32Eqz), test @ (JumpIf(_) | NilIf { .. } | Plain(If(_) | I32Eqz))] => {
            Some((3, vec![test.clone()]))
        }
        [
            ..,
            Plain(I32Const(first)),
            Plain(I32Add),
            Plain(LocalSet(SP)),
            Plain(LocalGet(SP)),
            Plain(I32Const(second)),
            Plain(I32Add),
            Plain(LocalSet(SP)),
        ] => plain(7, &[I32Const(first.wrapping_add(*second)), I32Add, LocalSet(SP)]),
        [.., Plain(LocalSet(SP)), Leave] => plain(2, &[Return]),
        _ => None,
    }
}

fn opposite(comparison: &Instruction) -> Option<Instruction<'static>> {
    macro_rules! pairs {
        ($($one:ident $other:ident),*) => {
            match comparison { $($one => Some($other), $other => Some($one),)* _ => None }
        };
    }
    pairs!(I64Eq I64Ne, I64LtS I64GeS, I64LtU I64GeU, I64GtS I64LeS, I64GtU I64LeU, I32Eq I32Ne)
}

/// If the last step loads or stores at the stack pointer plus a constant, makes that its offset.
/// Go's stack is far from the end of the address space, so the sum never wraps.
fn fold_address(steps: &mut Vec<Step>) -> Option<()> {
    let (Plain(last), before) = steps.split_last_mut()? else { return None };
    let (place, mut values_above) = access(last)?;
    let mut end = before.len();
    while values_above > 0 {
        end = end.checked_sub(1)?;
        let Plain(instruction) = &mut before[end] else { return None };
        values_above = values_above + operands(instruction)? - 1;
    }
    let [.., Plain(LocalGet(SP)), Plain(I32Const(offset @ 0..)), Plain(I32Add)] = before[..end] else { return None };
    place.offset = Some(place.offset + offset as u64).filter(|sum| *sum <= i32::MAX as u64)?;
    steps.drain(end - 2..end);
    Some(())
}

/// With the number of values that it takes beside the address.
fn access<'i>(instruction: &'i mut Instruction) -> Option<(&'i mut MemArg, usize)> {
    match instruction {
        I64Load(place) | I64Load8U(place) | I64Load8S(place) | I64Load16U(place) | I64Load16S(place)
        | I64Load32U(place) | I64Load32S(place) | I32Load(place) | F32Load(place) | F64Load(place) => Some((place, 0)),
        I64Store(place) | I64Store8(place) | I64Store16(place) | I64Store32(place) | F32Store(place)
        | F64Store(place) => Some((place, 1)),
        _ => None,
    }
}

/// Of the common instructions that have one result.
fn operands(instruction: &mut Instruction) -> Option<usize> {
    match instruction {
        LocalGet(_) | GlobalGet(_) | I32Const(_) | I64Const(_) | F32Const(_) | F64Const(_) => Some(0),
        LocalTee(_) | I32WrapI64 | I64ExtendI32U | I64Eqz | I32Eqz => Some(1),
        I32Add | I64Add | I64Sub | I64Mul | I64And | I64Or | I64Xor | I64Shl | I64ShrU | I64ShrS => Some(2),
        _ => access(instruction).filter(|(_, values)| *values == 0).map(|_| 1),
    }
}
