//! Writes a graph as blocks and loops, with direct branches.
//!
//! A region is the function or a loop, and its children are its own segments and the loops directly in it. It opens a block
//! for each child that is branched to. To resume a goroutine, each region on the way to the segment looks at PC_B.

use wasm_encoder::Instruction::{self, *};
use wasm_encoder::{BlockType, Function, ValType};

use crate::body::{PC, SP, nesting};
use crate::calls;
use crate::loops::Loops;
use crate::module::Module;
use crate::segments::{Graph, Step};

/// Each level takes a frame of our own stack.
const MAX_NESTED_LOOPS: usize = 64;

/// `None` for the function itself, or the head of a loop.
type Region = Option<usize>;

struct Emitter<'g, 'a> {
    graph: &'g Graph<'a>,
    module: &'g Module<'a>,
    loops: Loops,
    function: Function,
    /// By head, with the function's own last. A loop's head is its first child, and as a loop it is its parent's.
    children: Vec<Vec<usize>>,
    /// In the same way, the segments within each region at which a goroutine can be resumed.
    entries: Vec<Vec<usize>>,
    /// Whether a segment needs a block in its parent. One for a loop's head within that loop is always opened.
    is_target: Vec<bool>,
    /// How many blocks were open outside the one that leads to each segment, the one that leads to a head within its
    /// loop, and the one that repeats its loop.
    labels: Vec<[u32; 3]>,
    depth: u32,
    /// The local for the return address of a failed nil check.
    nil_address: u32,
    /// The local for the number of a function that is called indirectly.
    callee: u32,
}

const FORWARD: usize = 0;
const WITHIN: usize = 1;
const REPEAT: usize = 2;

/// The function's outermost blocks.
const UNWIND_LABEL: u32 = 0;
const NIL_LABEL: u32 = 1;
const STRAY_LABEL: u32 = 2;

pub fn function<'a>(graph: &Graph<'a>, module: &Module<'a>) -> Option<Function> {
    let (loops, count) = (Loops::of(graph)?, graph.segments.len());
    let (mut children, mut entries) = (vec![Vec::new(); count + 1], vec![Vec::new(); count + 1]);
    for &segment in &loops.order {
        children[segment].extend(loops.is_head[segment].then_some(segment));
        children[loops.parent[segment].unwrap_or(count)].push(segment);
        let around: Vec<_> = loops.outwards(segment).skip(1).chain([count]).collect();
        if around.len() > MAX_NESTED_LOOPS {
            return None;
        }
        around.iter().filter(|_| graph.segments[segment].is_entry()).for_each(|region| entries[*region].push(segment));
    }
    let function = Function::new_with_locals_types(graph.locals.iter().copied().chain([ValType::I64, ValType::I32]));
    let (is_target, labels, nil_address) =
        (vec![false; count], vec![[0; 3]; count], graph.locals.len() as u32 + SP + 1);
    let callee = nil_address + 1;
    let mut emitter =
        Emitter { graph, module, callee, loops, function, children, entries, is_target, labels, depth: 0, nil_address };
    emitter.find_targets();
    emitter.whole();
    Some(emitter.function)
}

impl Emitter<'_, '_> {
    fn find_targets(&mut self) {
        for (region, children) in self.children.iter().enumerate() {
            for (position, &child) in children.iter().enumerate() {
                // Any other head is a loop here, and its jumps are looked at in its own region.
                if self.loops.is_head[child] && child != region {
                    continue;
                }
                for (index, step) in self.graph.segments[child].steps.iter().enumerate() {
                    if let Step::Jump(to) | Step::JumpIf(to) = *step {
                        let falls = index + 1 == self.graph.segments[child].steps.len()
                            && children.get(position + 1) == Some(&to);
                        self.is_target[to] |= !falls && !self.is_repeat(child, to);
                    }
                }
            }
        }
        if self.needs_dispatch(None) {
            for &entry in &self.entries[self.graph.segments.len()] {
                self.loops.outwards(entry).for_each(|child| self.is_target[child] = true);
            }
        }
    }

    fn whole(&mut self) {
        self.write([const { Block(BlockType::Empty) }; 3]);
        self.region(None);
        self.write([End, Unreachable, End]);
        let mut steps = self.graph.segments.iter().flat_map(|segment| &segment.steps);
        if let Some(sigpanic) =
            steps.find_map(|step| if let Step::NilIf { sigpanic, .. } = step { Some(*sigpanic) } else { None })
        {
            self.call(LocalGet(self.nil_address), &Call(sigpanic));
            self.write([Drop]);
        }
        self.write([End, I32Const(0)]);
        self.function.instruction(&End);
    }

    fn region(&mut self, region: Region) {
        let children = std::mem::take(&mut self.children[region.unwrap_or(self.graph.segments.len())]);
        let needs_dispatch = self.needs_dispatch(region);
        let label_of = |emitter: &Self, child: usize| match Some(child) == region {
            true => needs_dispatch.then_some(WITHIN),
            false => emitter.is_target[child].then_some(FORWARD),
        };
        for &child in children.iter().rev() {
            if let Some(kind) = label_of(self, child) {
                self.open(child, kind, Block(BlockType::Empty));
            }
        }
        if needs_dispatch {
            self.dispatch(region);
        }
        if region.is_none() {
            self.write(calls::push(LocalGet(PC)));
            if self.loops.order.first() != Some(&0) {
                self.write([Br(self.distance(self.labels[0][FORWARD]))]);
            }
        }
        for (position, &child) in children.iter().enumerate() {
            if label_of(self, child).is_some() {
                self.write([End]);
            }
            if self.loops.is_head[child] && Some(child) != region {
                self.open(child, REPEAT, Loop(BlockType::Empty));
                self.region(Some(child));
                self.write([End]);
            } else {
                self.segment(child, children.get(position + 1).copied());
            }
        }
    }

    fn needs_dispatch(&self, region: Region) -> bool {
        match region {
            None => self.entries[self.graph.segments.len()].len() > 1,
            Some(head) => !self.entries[head].is_empty(),
        }
    }

    /// Each way to a loop's head clears PC_B, so that only a resumption leaves it negative.
    fn dispatch(&mut self, region: Region) {
        let table = &self.graph.table;
        let pcs = |segment: usize| {
            table.partition_point(|it| (*it as usize) < segment)..table.partition_point(|it| *it as usize <= segment)
        };
        let own = self.entries[region.unwrap_or(self.graph.segments.len())].iter().copied();
        let entries: Vec<_> =
            own.chain(region.filter(|head| self.graph.segments[*head].is_entry())).filter(|it| *it != 0).collect();
        let first = entries.iter().map(|entry| pcs(*entry).start).min().unwrap_or(0);
        let mut targets = Vec::new();
        for entry in entries {
            let child = self
                .loops
                .outwards(entry)
                .find(|it| Some(*it) == region || self.loops.parent[*it] == region)
                .unwrap_or(entry);
            let label = self.distance(self.labels[child][if Some(child) == region { WITHIN } else { FORWARD }]) + 1;
            let range = pcs(entry);
            targets.resize(targets.len().max(range.end - first), self.distance(STRAY_LABEL) + 1);
            targets[range.start - first..range.end - first].fill(label);
        }
        let stray = self.distance(STRAY_LABEL) + 1;
        self.write(calls::is_resumed().into_iter().chain([If(BlockType::Empty), LocalGet(PC), I32WrapI64]));
        self.write([I32Const(first as i32), I32Sub, BrTable(targets.into(), stray), End]);
    }

    fn segment(&mut self, index: usize, next: Option<usize>) {
        let steps = &self.graph.segments[index].steps;
        let mut position = 0;
        while let Some(step) = steps.get(position) {
            position += 1;
            match step {
                Step::Plain(instruction) => self.write([instruction.clone()]),
                Step::Jump(to) | Step::JumpIf(to) => {
                    if self.loops.is_head[*to] && self.needs_dispatch(Some(*to)) {
                        self.write([I64Const(0), LocalSet(PC)]);
                    }
                    if position < steps.len() || next != Some(*to) {
                        let label =
                            self.distance(self.labels[*to][if self.is_repeat(index, *to) { REPEAT } else { FORWARD }]);
                        self.write([if matches!(step, Step::Jump(_)) { Br(label) } else { BrIf(label) }]);
                    }
                }
                Step::Call { address, callee } => {
                    self.call(I64Const(*address), callee);
                    match steps.get(position) {
                        Some(Step::Unwind) => self.write([LocalTee(SP), I32Eqz, BrIf(self.distance(UNWIND_LABEL))]),
                        Some(Step::Leave) => self.write([Return]),
                        _ => self.write([LocalSet(SP)]),
                    }
                    position += usize::from(matches!(steps.get(position), Some(Step::Leave)));
                }
                // Its call has written it.
                Step::Unwind => {}
                Step::NilIf { address, .. } => {
                    self.write([I64Const(*address), LocalSet(self.nil_address), BrIf(self.distance(NIL_LABEL))])
                }
                Step::Leave => self.write([LocalGet(SP), Return]),
            }
        }
    }

    fn call(&mut self, address: Instruction, callee: &Instruction) {
        self.write(matches!(callee, CallIndirect { .. }).then_some(LocalSet(self.callee)));
        self.write([address, LocalGet(SP)]);
        self.write(calls::call(callee, self.callee, self.module));
    }

    fn is_repeat(&self, from: usize, to: usize) -> bool {
        self.loops.is_head[to] && self.loops.outwards(from).any(|head| head == to)
    }

    fn open(&mut self, segment: usize, kind: usize, instruction: Instruction) {
        self.labels[segment][kind] = self.depth;
        self.write([instruction]);
    }

    fn distance(&self, label: u32) -> u32 {
        self.depth - 1 - label
    }

    fn write<'i>(&mut self, instructions: impl IntoIterator<Item = Instruction<'i>>) {
        for instruction in instructions {
            self.depth = self.depth.saturating_add_signed(nesting(&instruction));
            self.function.instruction(&instruction);
        }
    }
}
