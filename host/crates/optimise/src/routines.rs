//! Puts the functions of `routines.wat` in the place of Go's own, which they are exported as. `@26` after a name
//! means Go 1.26 alone.

use std::collections::HashMap;

use anyhow::Result;
use wasmparser::{Parser, Payload};

use crate::module::Module;

const ROUTINES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/routines.wasm"));

pub struct Routines(HashMap<u32, &'static [u8]>);

impl Routines {
    /// A release of Go that we have not seen could give a name other arguments, so it keeps its own.
    pub fn find(module: &Module, release: Option<u32>) -> Result<Routines> {
        let (mut positions, mut bodies) = (HashMap::new(), Vec::new());
        let only_here = format!("@{}", release.unwrap_or_default());
        for payload in Parser::new(0).parse_all(ROUTINES).filter(|_| release.is_some()) {
            match payload? {
                Payload::ExportSection(exports) => {
                    positions = exports
                        .into_iter()
                        .map(|it| it.map(|it| (it.name.trim_end_matches(&only_here), it.index)))
                        .collect::<Result<_, _>>()?;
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
