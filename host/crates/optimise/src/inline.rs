//! Puts the code of small functions in the place of their calls. Go inlines neither assembly nor its atomics.
//!
//! The return address is still pushed, so a nil check that fails in the copy shows the callee's frame.

use std::collections::HashMap;

use anyhow::Result;
use wasm_encoder::Instruction::*;
use wasm_encoder::ValType;

use crate::body::{Body, SP, nesting};
use crate::calls::push;
use crate::module::Module;
use crate::routines::Routines;
use crate::segments::{Graph, Step};

const MAX_BYTES: usize = 160;
const MAX_STEPS: usize = 36;

struct Leaf<'a> {
    locals: Vec<ValType>,
    /// Up to its one return.
    steps: Vec<Step<'a>>,
}

pub struct Leaves<'a>(HashMap<u32, Leaf<'a>>);

impl<'a> Leaves<'a> {
    /// Those with no branch and no call.
    pub fn find(module: &Module<'a>, routines: &Routines) -> Result<Leaves<'a>> {
        let is_small = |index: &u32| module.is_go(*index) && module.code(*index).range().len() <= MAX_BYTES;
        let mut leaves = HashMap::new();
        for index in module.defined().filter(is_small).filter(|index| routines.get(*index).is_none()) {
            let Some(Graph { locals, mut segments, .. }) = Graph::of(&Body::read(module.code(index))?, module) else {
                continue;
            };
            let mut steps = segments.swap_remove(0).steps;
            let is_plain = |step: &Step| match step {
                Step::Plain(instruction) => {
                    nesting(instruction) == 0 && !matches!(instruction, Call(_) | MemoryCopy { .. } | MemoryFill(_))
                }
                step => matches!(step, Step::NilIf { .. }),
            };
            if matches!(steps.pop(), Some(Step::Leave)) && steps.len() <= MAX_STEPS && steps.iter().all(is_plain) {
                leaves.insert(index, Leaf { locals, steps });
            }
        }
        Ok(Leaves(leaves))
    }

    pub fn inline_into(&self, graph: &mut Graph<'a>) {
        // Each copy uses the same further locals.
        let mut spare = HashMap::new();
        for index in 0..graph.segments.len() {
            let steps = &graph.segments[index].steps;
            let [.., Step::Call { address, callee: Call(callee) }, Step::Unwind, Step::Jump(next)] = steps[..] else {
                continue;
            };
            let Some(leaf) = self.0.get(&callee) else { continue };
            let mut local = |old: u32| match old.checked_sub(SP + 1).and_then(|at| leaf.locals.get(at as usize)) {
                Some(kind) => *spare.entry((old, *kind)).or_insert_with(|| graph.add_local(*kind)),
                None => old,
            };
            let copy = leaf.steps.iter().map(|step| match *step {
                Step::Plain(LocalGet(old)) => Step::Plain(LocalGet(local(old))),
                Step::Plain(LocalSet(old)) => Step::Plain(LocalSet(local(old))),
                Step::Plain(LocalTee(old)) => Step::Plain(LocalTee(local(old))),
                _ => step.clone(),
            });
            let copy: Vec<_> =
                push(I64Const(address)).map(Step::Plain).into_iter().chain(copy).chain([Step::Jump(next)]).collect();
            let steps = &mut graph.segments[index].steps;
            steps.splice(steps.len() - 3.., copy);
            // Such a callee never gives way to another goroutine, so nothing resumes after it.
            graph.segments[next].is_after_a_call = false;
        }
    }
}
