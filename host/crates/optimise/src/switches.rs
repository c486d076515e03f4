//! Takes most functions out of the table, since wasmtime compiles an entry point for each that is in it.
//!
//! A switch has the places of many, and goes on to the one whose number is in a global. It takes in the code of those that
//! are small and that nothing else names, since each function costs the compiler some kilobytes however small it is.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use rayon::prelude::*;
use wasm_encoder::Instruction::*;
use wasm_encoder::{BlockType, Function, ValType};
use wasmparser::{BinaryReader, FunctionBody};

use crate::body::{Body, PC, SP};
use crate::module::Module;
use crate::numbers::Code;

const PLACES_IN_A_SWITCH: usize = 128;
/// Larger ones save no memory, and make their switch slow to compile.
const MAX_BYTES_TAKEN_IN: usize = 1024;

/// An import path with a domain is not the standard library's.
const DOMAINS: [&str; 5] = [".com_", ".io_", ".org_", ".in_", ".dev_"];
/// Every call runs through these, so they keep their own places.
const BUSY: [&str; 2] = ["hashicorp_terraform_plugin", "go_cty"];

/// Changes the table, whose first place has the number `first`. Adds the switches to `bodies`, and returns the functions that
/// they took in.
pub fn insert(table: &mut [u32], first: u32, bodies: &mut Vec<Code>, module: &Module) -> Result<HashSet<u32>> {
    let is_quiet = |function: &u32| {
        let is_named = |part: &&str| module.name(*function).contains(part);
        module.is_go(*function) && DOMAINS.iter().any(is_named) && !BUSY.iter().any(is_named)
    };
    let body = |function: u32| &bodies[(function - module.defined().start) as usize].bytes[..];
    let mut taken_in: HashSet<_> =
        table.iter().copied().filter(|it| is_quiet(it) && body(*it).len() <= MAX_BYTES_TAKEN_IN).collect();
    for function in bodies.iter().flat_map(Code::named).chain(module.exported()) {
        taken_in.remove(function);
    }

    let mut switches = Vec::new();
    for (places, start) in table.chunks_mut(PLACES_IN_A_SWITCH).zip((first..).step_by(PLACES_IN_A_SWITCH)) {
        let members = Vec::from_iter(places.iter().copied().filter(is_quiet));
        let Some(last) = members.len().checked_sub(1) else { continue };
        let labels: HashMap<_, _> = members.iter().copied().zip(0..).collect();
        let targets = places.iter().map(|function| labels.get(function).copied().unwrap_or(last as u32));
        let mut switch = Body { locals: Vec::new(), code: vec![Block(BlockType::Empty); members.len()] };
        switch.code.extend([GlobalGet(module.callee_global()), I32Const(start as i32), I32Sub]);
        switch.code.push(BrTable(targets.collect(), last as u32));
        for member in members {
            switch.code.push(End);
            match taken_in.contains(&member) {
                true => take_in(Body::read(&FunctionBody::new(BinaryReader::new(body(member), 0)))?, &mut switch),
                false => switch.code.extend([LocalGet(PC), LocalGet(SP), ReturnCall(member)]),
            }
        }
        let mut function = Function::new_with_locals_types(switch.locals);
        switch.code.iter().chain([&End]).for_each(|instruction| _ = function.instruction(instruction));
        let index = module.defined().end + switches.len() as u32;
        places.iter_mut().filter(|function| labels.contains_key(function)).for_each(|place| *place = index);
        switches.push(function.into_raw_body());
    }
    bodies.extend(switches.into_par_iter().map(Code::read).collect::<Result<Vec<_>>>()?);
    Ok(taken_in)
}

/// A call runs one member, so they can share locals, and each finds them zero.
fn take_in<'a>(member: Body<'a>, switch: &mut Body<'a>) {
    let mut numbers = vec![PC, SP];
    for kind in member.locals {
        let is_free = |(number, other): &(u32, &ValType)| **other == kind && !numbers.contains(number);
        numbers.push((SP + 1..).zip(&switch.locals).find(is_free).map(|(number, _)| number).unwrap_or_else(|| {
            switch.locals.push(kind);
            SP + switch.locals.len() as u32
        }));
    }
    // The block takes the place of the function, for any branch out of it.
    switch.code.push(Block(BlockType::Result(ValType::I32)));
    switch.code.extend(member.code.into_iter().map(|mut instruction| {
        if let LocalGet(local) | LocalSet(local) | LocalTee(local) = &mut instruction {
            *local = numbers.get(*local as usize).copied().unwrap_or(u32::MAX);
        }
        instruction
    }));
    switch.code.extend([End, Return]);
}
