//! The sections of a module from Go's linker, and what its functions' names say of them.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use wasm_encoder::reencode::{Reencode, RoundtripReencoder};
use wasm_encoder::{
    CodeSection, ConstExpr, ElementSection, Elements, ExportSection, FunctionSection, GlobalSection, GlobalType,
    RawSection, SectionId, TypeSection, ValType,
};
use wasmparser::{
    ElementItems, ElementKind, ElementSectionReader, ExternalKind, FuncType, FunctionBody, KnownCustom, Name, Operator,
    Parser, Payload, TypeRef,
};

use crate::numbers::{Code, Kept};
use crate::switches;

/// The linker gives it to every function that follows Go's convention: PC_B in, and whether to unwind out.
pub const GO_TYPE: u32 = 0;
/// Such a function starts by copying the stack pointer to a local: `global.get 0`, `local.set 1`.
const GO_PROLOGUE: [u8; 4] = [0x23, 0, 0x21, 1];

/// After a call of one of these, Go's code runs on into whatever block comes next.
const NEVER_RETURN: &str = "gopanic throw block panicBounds panicdivide panicdottypeE panicdottypeI panicfloat \
    panicmakeslicecap panicmakeslicelen panicnildottype panicoverflow panicrangestate panicshift panicunsafeslicelen \
    panicunsafeslicenilptr panicunsafestringlen panicunsafestringnilptr panicwrap";

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// An import, an export's wrapper, or assembly with a signature of its own.
    Foreign,
    Go,
    NeverReturns,
    /// Called for a nil pointer. It never returns either.
    Sigpanic,
    /// A function that recovers from a panic is resumed at its call of this.
    DeferReturn,
}

pub struct Module<'a> {
    bytes: &'a [u8],
    types: Vec<FuncType>,
    /// By function, like the next two.
    type_indices: Vec<u32>,
    names: Vec<&'a str>,
    roles: Vec<Role>,
    /// Imports have none.
    bodies: Vec<FunctionBody<'a>>,
    globals: u32,
    exported: Vec<u32>,
    /// The number of the first place that is filled, and the functions from there on.
    table: (u32, Vec<u32>),
}

impl<'a> Module<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Module<'a>> {
        let (types, type_indices, names, roles, bodies, exported, table) = Default::default();
        let mut module = Module { bytes, types, type_indices, names, roles, bodies, globals: 0, exported, table };
        for payload in Parser::new(0).parse_all(bytes) {
            match payload? {
                Payload::TypeSection(types) => {
                    module.types = types.into_iter_err_on_gc_types().collect::<Result<_, _>>()?
                }
                Payload::ImportSection(imports) => {
                    for import in imports.into_imports() {
                        module.type_indices.extend(if let TypeRef::Func(index) = import?.ty {
                            Some(index)
                        } else {
                            None
                        });
                    }
                }
                Payload::FunctionSection(indices) => {
                    module.type_indices.extend(indices.into_iter().collect::<Result<Vec<_>, _>>()?);
                    module.names.resize(module.type_indices.len(), "");
                }
                Payload::GlobalSection(globals) => module.globals = globals.count(),
                Payload::ExportSection(exports) => {
                    for export in exports {
                        module
                            .exported
                            .extend(Some(export?).filter(|it| it.kind == ExternalKind::Func).map(|it| it.index));
                    }
                }
                Payload::StartSection { .. } => bail!("it has a start function"),
                Payload::ElementSection(elements) => module.table = read_table(elements)?,
                Payload::CodeSectionEntry(body) => module.bodies.push(body),
                Payload::CustomSection(section) => module.read_names(section.as_known())?,
                _ => {}
            }
        }
        let go_type = FuncType::new([wasmparser::ValType::I32], [wasmparser::ValType::I32]);
        ensure!(module.types.first() == Some(&go_type), "its first type is not that of Go's functions");
        module.roles =
            (0..module.type_indices.len() as u32).map(|index| module.find_role(index)).collect::<Result<_>>()?;
        ensure!(module.roles.contains(&Role::DeferReturn), "it does not name runtime.deferreturn");
        Ok(module)
    }

    fn read_names(&mut self, section: KnownCustom<'a>) -> Result<()> {
        let KnownCustom::Name(groups) = section else { return Ok(()) };
        for group in groups {
            let Name::Function(names) = group? else { continue };
            for naming in names {
                let naming = naming?;
                *self.names.get_mut(naming.index as usize).context("it names a function that it lacks")? = naming.name;
            }
        }
        Ok(())
    }

    fn find_role(&self, index: u32) -> Result<Role> {
        if !self.defined().contains(&index) || self.type_indices[index as usize] != GO_TYPE {
            return Ok(Role::Foreign);
        }
        let mut code = self.code(index).get_binary_reader_for_operators()?;
        Ok(match self.name(index).strip_prefix("runtime.") {
            _ if !code.read_bytes(GO_PROLOGUE.len()).is_ok_and(|start| start == GO_PROLOGUE) => Role::Foreign,
            Some("sigpanic") => Role::Sigpanic,
            Some("deferreturn") => Role::DeferReturn,
            Some(name) if name.starts_with("goPanic") || NEVER_RETURN.split(' ').any(|it| it == name) => {
                Role::NeverReturns
            }
            _ => Role::Go,
        })
    }

    pub fn defined(&self) -> Range<u32> {
        (self.type_indices.len() - self.bodies.len()) as u32..self.type_indices.len() as u32
    }

    pub fn exported(&self) -> &[u32] {
        &self.exported
    }

    pub fn code(&self, index: u32) -> &FunctionBody<'a> {
        &self.bodies[(index - self.defined().start) as usize]
    }

    pub fn name(&self, index: u32) -> &'a str {
        self.names.get(index as usize).unwrap_or(&"")
    }

    pub fn role(&self, index: u32) -> Role {
        self.roles.get(index as usize).copied().unwrap_or(Role::Foreign)
    }

    pub fn is_go(&self, index: u32) -> bool {
        self.role(index) != Role::Foreign
    }

    pub fn signature(&self, index: u32) -> &FuncType {
        &self.types[self.type_indices[index as usize] as usize]
    }

    /// The type that Go's functions get. `calls` describes it.
    pub fn new_go_type(&self) -> u32 {
        self.types.len() as u32
    }

    /// That of a block whose results are such a function's arguments.
    pub fn arguments_type(&self) -> u32 {
        self.new_go_type() + 1
    }

    /// It holds the number of the function that was last called indirectly.
    pub fn callee_global(&self) -> u32 {
        self.globals
    }

    /// With these in place of the functions' code.
    pub fn write(&self, bodies: Vec<Vec<u8>>) -> Result<(Vec<u8>, Kept)> {
        let mut bodies = bodies.into_par_iter().map(Code::read).collect::<Result<Vec<_>>>()?;
        let (mut output, mut code) = (wasm_encoder::Module::new(), CodeSection::new());
        let ((first, mut table), imports) = (self.table.clone(), self.defined().start);
        let taken_in = switches::insert(&mut table, first, &mut bodies, self)?;
        let kept = Kept((0..imports + bodies.len() as u32).filter(|function| !taken_in.contains(function)).collect());
        let stays = |(function, _): &(u32, Code)| !taken_in.contains(function);
        let bodies = Vec::from_iter((imports..).zip(bodies).filter(stays)).into_par_iter();
        let bodies = bodies.map(|(_, body)| kept.renumber(body)).collect::<Result<Vec<_>>>()?;
        bodies.iter().for_each(|body| _ = code.raw(body));
        let table = table.into_iter().map(|function| kept.number_of(function)).collect::<Result<Vec<_>>>()?;
        for payload in Parser::new(0).parse_all(self.bytes) {
            let payload = payload?;
            let Some((id, range)) = payload.as_section() else { continue };
            match payload {
                Payload::TypeSection(old) => {
                    let mut types = TypeSection::new();
                    RoundtripReencoder.parse_type_section(&mut types, old)?;
                    types.ty().function([ValType::I64, ValType::I32], [ValType::I32]);
                    types.ty().function([], [ValType::I64, ValType::I32]);
                    output.section(&types)
                }
                Payload::FunctionSection(_) => {
                    let mut functions = FunctionSection::new();
                    for index in &kept.0[imports as usize..] {
                        let own = self.type_indices.get(*index as usize).filter(|_| !self.is_go(*index));
                        functions.function(own.copied().unwrap_or(self.new_go_type()));
                    }
                    output.section(&functions)
                }
                Payload::GlobalSection(old) => {
                    let mut globals = GlobalSection::new();
                    RoundtripReencoder.parse_global_section(&mut globals, old)?;
                    let kind = GlobalType { val_type: ValType::I32, mutable: true, shared: false };
                    output.section(globals.global(kind, &ConstExpr::i32_const(0)))
                }
                Payload::ExportSection(old) => {
                    let mut exports = ExportSection::new();
                    for export in old {
                        let wasmparser::Export { name, kind, index } = export?;
                        let index = if kind == ExternalKind::Func { kept.number_of(index)? } else { index };
                        exports.export(name, RoundtripReencoder.export_kind(kind)?, index);
                    }
                    output.section(&exports)
                }
                Payload::ElementSection(_) => {
                    let (start, functions) = (ConstExpr::i32_const(first as i32), Elements::Functions((&table).into()));
                    output.section(ElementSection::new().active(None, &start, functions))
                }
                Payload::CustomSection(section) if section.name() == "name" => {
                    continue;
                }
                _ if id == SectionId::Code as u8 => output.section(&code),
                _ => output.section(&RawSection { id, data: &self.bytes[range] }),
            };
        }
        Ok((output.finish(), kept))
    }
}

fn read_table(elements: ElementSectionReader) -> Result<(u32, Vec<u32>)> {
    if let [only] = &elements.into_iter().collect::<Result<Vec<_>, _>>()?[..]
        && let (ElementKind::Active { offset_expr, .. }, ElementItems::Functions(functions)) = (&only.kind, &only.items)
        && let Operator::I32Const { value: first @ 0.. } = offset_expr.get_operators_reader().read()?
    {
        return Ok((first as u32, functions.clone().into_iter().collect::<Result<_, _>>()?));
    }
    bail!("its table is not one list of functions")
}
