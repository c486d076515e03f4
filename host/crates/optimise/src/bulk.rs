//! Copies and clears a few words in line. `memory.copy` and `memory.fill` are calls into the host.

use wasm_encoder::Instruction::{self, *};
use wasm_encoder::{MemArg, ValType};

use crate::segments::{Graph, Step};

const VECTOR: i32 = 16;
const MAX_BYTES: i32 = 8 * VECTOR;

pub fn expand(graph: &mut Graph) {
    let mut locals = None;
    for index in 0..graph.segments.len() {
        let is_bulk = |step: &Step| matches!(step, Step::Plain(MemoryCopy { .. } | MemoryFill(_)));
        if !graph.segments[index].steps.iter().any(is_bulk) {
            continue;
        }
        let [to, from] = *locals.get_or_insert_with(|| [ValType::I32; 2].map(|kind| graph.add_local(kind)));
        let mut steps = Vec::new();
        for step in std::mem::take(&mut graph.segments[index].steps) {
            steps.push(step);
            let (replaced, code) = match steps[..] {
                [.., Step::Plain(I32Const(size @ VECTOR..=MAX_BYTES)), Step::Plain(MemoryCopy { .. })] => {
                    (2, copy(size, to, from))
                }
                [
                    ..,
                    Step::Plain(I32Const(0)),
                    Step::Plain(I32Const(size @ VECTOR..=MAX_BYTES)),
                    Step::Plain(MemoryFill(_)),
                ] => (3, clear(size, to)),
                _ => continue,
            };
            steps.splice(steps.len() - replaced.., code.into_iter().map(Step::Plain));
        }
        graph.segments[index].steps = steps;
    }
}

/// Every load comes before any store, since the two places may overlap.
fn copy(size: i32, to: u32, from: u32) -> Vec<Instruction<'static>> {
    let loads = places(size).flat_map(|place| [LocalGet(to), LocalGet(from), V128Load(place)]);
    [LocalSet(from), LocalSet(to)].into_iter().chain(loads).chain(places(size).rev().map(V128Store)).collect()
}

fn clear(size: i32, to: u32) -> Vec<Instruction<'static>> {
    let stores = places(size).flat_map(|place| [LocalGet(to), I32Const(0), I32x4Splat, V128Store(place)]);
    [LocalSet(to)].into_iter().chain(stores).collect()
}

/// The last one may overlap the one before.
fn places(size: i32) -> impl DoubleEndedIterator<Item = MemArg> {
    let offsets = (0..size).step_by(VECTOR as usize).map(move |offset| offset.min(size - VECTOR));
    offsets.map(|offset| MemArg { offset: offset as u64, align: 0, memory_index: 0 })
}
