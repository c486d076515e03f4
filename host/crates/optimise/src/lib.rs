//! Rewrites the WebAssembly that Go's linker writes. `docs/architecture.md` says why each step is sound.
//!
//! Go's stack stays in memory exactly as it was, with every return address. So its collector, its panics and its
//! stack traces need know nothing of this.

mod body;
mod bulk;
mod calls;
mod emit;
mod inline;
mod loops;
mod module;
mod numbers;
mod peephole;
mod routines;
mod segments;
mod switches;

use anyhow::{Context, Result};
use rayon::prelude::*;
use wasmparser::{FuncValidatorAllocations, Parser, ValidPayload, Validator, WasmFeatures};

use self::body::Body;
use self::inline::Leaves;
use self::module::Module;
use self::routines::Routines;
use self::segments::Graph;

pub struct Optimised {
    /// Without the functions' names.
    pub module: Vec<u8>,
    /// The functions of Go's whose branches were not understood, and so are as they were.
    pub left_alone: Vec<String>,
}

/// `module` must have its functions' names. `release` is Go's minor version, if it is one that we have tested.
pub fn optimise(module: &[u8], release: Option<u32>) -> Result<Optimised> {
    validate(module, |index| format!("function {index}")).context("it is not valid")?;
    let module = Module::read(module)?;
    let routines = Routines::find(&module, release)?;
    let leaves = Leaves::find(&module, &routines)?;
    let rewrite = |index: u32| {
        if let Some(routine) = routines.get(index) {
            return anyhow::Ok((routine.to_vec(), true));
        }
        let body = Body::read(module.code(index))?;
        // A goroutine returns into the middle of this one's first segment.
        let is_entered_oddly = module.name(index) == "runtime.goexit";
        let graph = (module.is_go(index) && !is_entered_oddly).then(|| Graph::of(&body, &module)).flatten();
        let structured = graph.and_then(|mut graph| {
            leaves.inline_into(&mut graph);
            peephole::shorten(&mut graph);
            bulk::expand(&mut graph);
            emit::function(&graph, &module)
        });
        let is_understood = structured.is_some() || !module.is_go(index) || is_entered_oddly;
        Ok((structured.unwrap_or_else(|| calls::adapt(body, index, &module)).into_raw_body(), is_understood))
    };
    let named = |index| rewrite(index).with_context(|| format!("cannot read {}", module.name(index)));
    let bodies = module.defined().into_par_iter().map(named).collect::<Result<Vec<_>>>()?;
    let left = module.defined().zip(&bodies).filter(|(_, (_, is_understood))| !is_understood);
    let left_alone = left.map(|(index, _)| module.name(index).into()).collect();
    let (output, kept) = module.write(bodies.into_iter().map(|(body, _)| body).collect())?;
    validate(&output, |index| format!("the new code of {}", module.name(kept.0[index as usize])))?;
    Ok(Optimised { module: output, left_alone })
}

fn validate(module: &[u8], describe: impl Fn(u32) -> String + Sync) -> Result<()> {
    let (mut validator, mut functions) =
        (Validator::new_with_features(WasmFeatures::default() | WasmFeatures::WIDE_ARITHMETIC), Vec::new());
    for payload in Parser::new(0).parse_all(module) {
        if let ValidPayload::Func(function, body) = validator.payload(&payload?)? {
            functions.push((function, body));
        }
    }
    functions.into_par_iter().try_for_each(|(function, body)| {
        let index = function.index;
        let mut validator = function.into_validator(FuncValidatorAllocations::default());
        validator.validate(&body).with_context(|| format!("{} is not valid", describe(index)))
    })
}
