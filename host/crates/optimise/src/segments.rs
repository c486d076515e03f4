//! Recovers a function's control flow from the shape that Go's assembler gives it.
//!
//! That is one loop around a `br_table`, with a segment for each of its targets. Every jump, and every resumption of a
//! goroutine, sets PC_B and goes through the table. `None` stands for anything else.

use wasm_encoder::Instruction::{self, *};
use wasm_encoder::{MemArg, ValType};

use crate::body::{Body, GLOBAL_SP, PC, SP, nesting};
use crate::calls::{call_of_go, take_back};
use crate::module::{Module, Role};

#[derive(Clone)]
pub enum Step<'a> {
    Plain(Instruction<'a>),
    Jump(usize),
    JumpIf(usize),
    /// Calls with that return address and the new convention. The result is in the stack pointer.
    Call {
        address: i64,
        callee: Instruction<'a>,
    },
    /// Returns, if the last call is unwinding.
    Unwind,
    /// Panics if the condition on the stack holds, with that return address.
    NilIf {
        address: i64,
        sigpanic: u32,
    },
    /// With the stack pointer.
    Leave,
}

#[derive(Clone, Default)]
pub struct Segment<'a> {
    /// The last is a jump, a return or a trap.
    pub steps: Vec<Step<'a>>,
    /// A goroutine that was switched away from in that call comes back here.
    pub is_after_a_call: bool,
    /// It starts the function, or is started again once the stack has grown or a panic is recovered.
    pub is_restarted: bool,
}

pub struct Graph<'a> {
    /// Those after the two parameters.
    pub locals: Vec<ValType>,
    pub segments: Vec<Segment<'a>>,
    /// The segment for each value of PC_B.
    pub table: Vec<u32>,
}

/// What lies around the segments.
#[derive(Clone, Copy)]
struct Frame {
    has_exit: bool,
    has_loop: bool,
}

impl<'a> Graph<'a> {
    pub fn of(body: &Body<'a>, module: &Module) -> Option<Graph<'a>> {
        let (has_exit, code) = match &body.code[2..] {
            [Block(_), inner @ .., Unreachable, End, I32Const(1)] => (true, inner),
            [inner @ .., Unreachable] => (false, inner),
            _ => return None,
        };
        let (has_loop, code) = match code {
            [Loop(_), inner @ .., End] => (true, inner),
            _ => (false, code),
        };
        let opened = code.iter().take_while(|instruction| matches!(instruction, Block(_))).count();
        let (table, count, mut code) = match &code[opened..] {
            [LocalGet(PC), BrTable(targets, last), End, rest @ ..]
                if *last as usize + 1 == opened && targets.iter().all(|target| target <= last) =>
            {
                ([&targets[..], &[*last]].concat(), opened, rest)
            }
            _ if !has_loop => (vec![0], 1, code),
            _ => return None,
        };
        let mut graph =
            Graph { locals: body.locals.get(1..)?.into(), segments: vec![Segment::default(); count], table };
        for index in 0..count {
            code = graph.read_segment(index, code, Frame { has_exit, has_loop }, module)?;
        }
        code.is_empty().then_some(graph)
    }

    /// Returns the code after it.
    fn read_segment<'c>(
        &mut self,
        index: usize,
        mut code: &'c [Instruction<'a>],
        frame: Frame,
        module: &Module,
    ) -> Option<&'c [Instruction<'a>]> {
        let (later, mut steps, mut depth) = (self.segments.len() - 1 - index, Vec::new(), 0);
        let target = |pc: &i32| self.table.get(*pc as usize).or(self.table.last()).map(|segment| *segment as usize);
        let (mut is_restarted, mut ends_in_a_call) = (index == 0, false);
        while !code.is_empty() {
            let to_loop = |label: &u32, depth: i32| frame.has_loop && *label as usize == depth as usize + later;
            let to_exit = |label: &u32, depth: i32| {
                frame.has_exit && *label as usize == depth as usize + later + usize::from(frame.has_loop)
            };
            code = match code {
                [End, rest @ ..] if depth == 0 => {
                    code = rest;
                    break;
                }
                [Nop, rest @ ..] => rest,
                [If(_), I32Const(pc), LocalSet(PC), Br(label), End, rest @ ..] if to_loop(label, depth + 1) => {
                    steps.push(Step::JumpIf(target(pc)?));
                    rest
                }
                [I32Const(pc), LocalSet(PC), Br(label), rest @ ..] if to_loop(label, depth) => {
                    steps.push(Step::Jump(target(pc)?));
                    rest
                }
                [If(_), call @ ..]
                    if let Some((address, Call(sigpanic), [BrIf(label), End, rest @ ..])) =
                        call_at(call, &mut Vec::new(), module)
                        && module.role(sigpanic) == Role::Sigpanic
                        && to_exit(label, depth + 1) =>
                {
                    steps.push(Step::NilIf { address, sigpanic });
                    rest
                }
                _ if let Some((address, callee, rest)) = call_at(code, &mut steps, module) => {
                    let role = if let Call(callee) = callee { module.role(callee) } else { Role::Go };
                    steps.push(Step::Call { address, callee });
                    is_restarted |= role == Role::DeferReturn;
                    // The first segment can be entered only as a call does, which is with a PC_B of zero.
                    if index == 0 && (role == Role::DeferReturn || depth > 0 && role == Role::Go && address as u16 != 0)
                    {
                        return None;
                    }
                    match rest {
                        [BrIf(label), rest @ ..] if to_exit(label, depth) => {
                            let returns = !matches!(role, Role::NeverReturns | Role::Sigpanic);
                            steps.push(if returns { Step::Unwind } else { Step::Leave });
                            // Only the call that grows the stack is nested, and it is resumed before itself.
                            is_restarted |= returns && depth > 0;
                            ends_in_a_call |= returns && depth == 0;
                            rest
                        }
                        [If(_), Unreachable, End, ..] => {
                            steps.extend([LocalGet(SP), I32Eqz].map(Step::Plain));
                            rest
                        }
                        _ => return None,
                    }
                }
                // A jump to another function.
                [I32Const(0), call, GlobalGet(GLOBAL_SP), LocalSet(SP), Return, rest @ ..]
                    if let Some(call @ Call(_)) = call_of_go(call, module) =>
                {
                    let jump = take_back(LocalGet(SP)).into_iter().chain([call, LocalSet(SP)]);
                    steps.extend(jump.map(Step::Plain).chain([Step::Leave]));
                    rest
                }
                // It may use Go's stack, or call back.
                [Call(callee), GlobalGet(GLOBAL_SP), LocalSet(SP), rest @ ..] if !module.is_go(*callee) => {
                    steps.extend(
                        [LocalGet(SP), GlobalSet(GLOBAL_SP), Call(*callee), GlobalGet(GLOBAL_SP), LocalSet(SP)]
                            .map(Step::Plain),
                    );
                    rest
                }
                [LocalTee(SP), GlobalSet(GLOBAL_SP), rest @ ..] => {
                    steps.push(Step::Plain(LocalSet(SP)));
                    rest
                }
                [I32Const(0), Return, rest @ ..] => {
                    steps.push(Step::Leave);
                    rest
                }
                [Br(label) | BrIf(label), ..] if *label as i32 >= depth => return None,
                [
                    Return | BrTable(..) | Call(_) | CallIndirect { .. } | GlobalGet(GLOBAL_SP) | GlobalSet(GLOBAL_SP),
                    ..,
                ] => return None,
                [LocalGet(PC) | LocalSet(PC) | LocalTee(PC), ..] | [] => return None,
                [plain, rest @ ..] => {
                    depth += nesting(plain);
                    steps.push(Step::Plain(plain.clone()));
                    rest
                }
            };
        }
        if !matches!(steps.last(), Some(Step::Jump(_) | Step::Leave | Step::Plain(Unreachable))) {
            steps.push(if later == 0 { Step::Plain(Unreachable) } else { Step::Jump(index + 1) });
        }
        if ends_in_a_call {
            self.segments.get_mut(index + 1)?.is_after_a_call = true;
        }
        self.segments[index] = Segment { steps, is_restarted, ..self.segments[index] };
        Some(code)
    }

    /// Returns the index of a new local.
    pub fn add_local(&mut self, kind: ValType) -> u32 {
        self.locals.push(kind);
        self.locals.len() as u32 + SP
    }
}

impl Segment<'_> {
    pub fn is_entry(&self) -> bool {
        self.is_after_a_call || self.is_restarted
    }

    pub fn successors(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.steps.iter().filter_map(|step| if let Step::Jump(to) | Step::JumpIf(to) = step { Some(*to) } else { None })
    }
}

/// The return address and the callee of the call that `code` starts with, and what follows it.
/// For an indirect call, `steps` is given what leaves the callee's number on the stack.
fn call_at<'c, 'a>(
    code: &'c [Instruction<'a>],
    steps: &mut Vec<Step<'a>>,
    module: &Module,
) -> Option<(i64, Instruction<'a>, &'c [Instruction<'a>])> {
    let [LocalGet(SP), I32Const(8), I32Sub, LocalTee(SP), GlobalSet(GLOBAL_SP), rest @ ..] = code else { return None };
    let [LocalGet(SP), I64Const(address), I64Store(MemArg { offset: 0, .. }), rest @ ..] = rest else { return None };
    let (number, rest) = match rest {
        [I64Const(16), I64ShrU, I32WrapI64, LocalSet(PC), I32Const(0), LocalGet(PC), rest @ ..] => {
            (&[I64Const(16), I64ShrU, I32WrapI64][..], rest)
        }
        [I32Const(0), rest @ ..] => (&[][..], rest),
        _ => return None,
    };
    let [call, GlobalGet(GLOBAL_SP), LocalSet(SP), rest @ ..] = rest else { return None };
    let callee = call_of_go(call, module).filter(|callee| matches!(callee, Call(_)) == number.is_empty())?;
    steps.extend(number.iter().cloned().map(Step::Plain));
    Some((*address, callee, rest))
}
