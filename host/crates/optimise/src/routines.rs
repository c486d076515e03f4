//! Puts the functions of `routines.wat` in the place of Go's own, which they are exported as.

use std::collections::HashMap;

use anyhow::Result;
use wasmparser::{Parser, Payload};

use crate::module::Module;

const ROUTINES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/routines.wasm"));

pub struct Routines(HashMap<u32, &'static [u8]>);

impl Routines {
    /// A release of Go that we have not seen could give a name other arguments, so it keeps its own.
    pub fn find(module: &Module, is_known_release: bool) -> Result<Routines> {
        let (mut positions, mut bodies) = (HashMap::new(), Vec::new());
        for payload in Parser::new(0).parse_all(ROUTINES).filter(|_| is_known_release) {
            match payload? {
                Payload::ExportSection(exports) => {
                    positions =
                        exports.into_iter().map(|it| it.map(|it| (it.name, it.index))).collect::<Result<_, _>>()?;
                }
                Payload::CodeSectionEntry(body) => bodies.push(body.as_bytes()),
                _ => {}
            }
        }
        let ours = |index| Some((index, *bodies.get(*positions.get(module.name(index))? as usize)?));
        Ok(Routines(module.defined().filter_map(ours).collect()))
    }

    pub fn get(&self, index: u32) -> Option<&'static [u8]> {
        self.0.get(&index).copied()
    }
}
