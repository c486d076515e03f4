//! What an operator wants to know of one component. The field names are `--json`'s, and stay.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::Result;
use bytesize::ByteSize;
use serde::Serialize;
use tfwasm_contract::{Digest, Provenance, Request, Revision, TypeKind, text};
use tfwasm_policy::Grant;
use tfwasm_server::Member;

#[derive(Serialize)]
pub struct Report<'a> {
    name: &'a str,
    digest: Digest,
    size: u64,
    language: Option<String>,
    provenance: Option<Provenance>,
    types: BTreeMap<String, Vec<&'a str>>,
    capabilities: Vec<&'static str>,
    access: Vec<&'static str>,
    imports: &'a [String],
    requested_grants: Vec<Request>,
}

impl<'a> Report<'a> {
    pub fn of(component: &'a Member) -> Result<Self> {
        let (schema, imports, bytes) = (component.schema(), component.imports(), component.source().bytes()?);
        let capabilities = [
            ("plan-destroy", schema.capabilities.plan_destroy),
            ("move-resource-state", schema.capabilities.move_resource_state),
            ("generate-resource-config", schema.capabilities.generate_resource_config),
        ];
        let sorted_names = |kind: TypeKind| {
            let mut names = kind.names(schema);
            names.sort();
            (json_key(kind), names)
        };
        Ok(Report {
            name: component.name(),
            digest: component.digest(),
            size: bytes.len() as u64,
            language: component.source().language(),
            provenance: component.source().provenance(),
            types: TypeKind::ALL.map(sorted_names).into(),
            capabilities: capabilities.into_iter().filter_map(|(name, declared)| declared.then_some(name)).collect(),
            access: tfwasm_sandbox::reachable_capabilities(imports),
            imports,
            requested_grants: component.requests()?,
        })
    }
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}", text::line(self.name))?;
        let mut rows = |label: &str, values: &[&str]| {
            let values = if values.is_empty() { &["none"] } else { values };
            let labels = [label].into_iter().chain(std::iter::repeat(""));
            labels.zip(values).try_for_each(|(label, value)| writeln!(f, "  {label:20} {}", text::line(value)))
        };
        rows("digest", &[&self.digest.to_string()])?;
        rows("size", &[&ByteSize(self.size).to_string()])?;
        rows("language", &[self.language.as_deref().unwrap_or("unknown")])?;
        let claims = self.provenance.iter().flat_map(claims).collect::<Vec<_>>();
        rows("claims to be", &claims.iter().map(String::as_str).collect::<Vec<_>>())?;
        for kind in TypeKind::ALL {
            if let Some(names) = self.types.get(&json_key(kind)).filter(|names| !names.is_empty()) {
                rows(&format!("{}s", kind.noun()), names)?;
            }
        }
        rows("capabilities", &self.capabilities)?;
        rows("imports access to", &self.access)?;
        let requests = self.requested_grants.iter().map(|request| match Grant::requested(request) {
            Ok(grant) => format!("{grant}{}", request.aside()),
            Err(error) => error.to_string(),
        });
        rows("requests", &requests.collect::<Vec<_>>().iter().map(String::as_str).collect::<Vec<_>>())
    }
}

fn claims(Provenance { module, revision, toolchain, dependencies }: &Provenance) -> Vec<String> {
    let Revision { version, commit, clean } = revision;
    let state = clean.map_or("", |clean| if clean { ", clean" } else { ", modified" });
    let own = [
        format!("{module} {}", version.as_deref().unwrap_or("of no version")),
        commit.as_ref().map_or("from no known commit".into(), |commit| format!("from commit {commit}{state}")),
        format!("built by {toolchain}"),
    ];
    own.into_iter().chain(dependencies.iter().map(|(name, version)| format!("with {name} {version}"))).collect()
}

fn json_key(kind: TypeKind) -> String {
    kind.interface().replace('-', "_")
}
