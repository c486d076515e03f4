//! Takes most functions out of the table, since wasmtime compiles an entry point for each that is in it.
//!
//! A switch has the places of many, and jumps to the one whose number is in a global.

use std::collections::HashMap;

use wasm_encoder::Instruction::*;
use wasm_encoder::{BlockType, Function};

use crate::body::{PC, SP};
use crate::module::Module;

const PLACES_IN_A_SWITCH: usize = 128;

/// An import path with a domain is not the standard library's.
const DOMAINS: [&str; 5] = [".com_", ".io_", ".org_", ".in_", ".dev_"];
/// Every call runs through these, so they keep their own places.
const BUSY: [&str; 2] = ["hashicorp_terraform_plugin", "go_cty"];

/// Changes the table, whose first place has the number `first`. Returns the switches, which follow the other functions.
pub fn insert(table: &mut [u32], first: u32, module: &Module) -> Vec<Vec<u8>> {
    let is_quiet = |function: u32| {
        let is_named = |part: &&str| module.name(function).contains(part);
        module.is_go(function) && DOMAINS.iter().any(is_named) && !BUSY.iter().any(is_named)
    };
    let mut switches = Vec::new();
    for (places, start) in table.chunks_mut(PLACES_IN_A_SWITCH).zip((first..).step_by(PLACES_IN_A_SWITCH)) {
        let members = Vec::from_iter(places.iter().copied().filter(|function| is_quiet(*function)));
        let Some(last) = members.len().checked_sub(1) else { continue };
        let labels: HashMap<_, _> = members.iter().copied().zip(0..).collect();
        let targets = places.iter().map(|function| labels.get(function).copied().unwrap_or(last as u32));
        let choice = [GlobalGet(module.callee_global()), I32Const(start as i32), I32Sub];
        let jumps = members.iter().flat_map(|member| [End, LocalGet(PC), LocalGet(SP), ReturnCall(*member)]);
        let code = members.iter().map(|_| Block(BlockType::Empty)).chain(choice);
        let mut switch = Function::new([]);
        for instruction in code.chain([BrTable(targets.collect(), last as u32)]).chain(jumps).chain([End]) {
            switch.instruction(&instruction);
        }
        let index = module.defined().end + switches.len() as u32;
        places.iter_mut().filter(|function| labels.contains_key(function)).for_each(|place| *place = index);
        switches.push(switch.into_raw_body());
    }
    switches
}
