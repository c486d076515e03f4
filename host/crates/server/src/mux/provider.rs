//! Several components as one provider: who owns which name, and the merged schema.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail, ensure};
use futures::future::try_join_all;
use tfwasm_contract::TypeKind;
use tfwasm_contract::cty::Type;
use tfwasm_contract::wit::{Block, Capabilities, GetSchemaResponse, Schema};
use tfwasm_sandbox::{Instance, Permit, Runnable};

use super::{Member, diagnostics, schema_diff};

pub struct Provider {
    components: Vec<Member>,
    pub(super) permit: Arc<Permit>,
    /// One table for each `TypeKind`.
    routes: [HashMap<String, Route>; 7],
}

pub(super) struct Route {
    pub component: usize,
    /// The position in the component's table of that kind.
    pub index: usize,
    /// For a resource, the position of its identity.
    pub identity: Option<usize>,
    /// Worked out on first use, since a run touches few of a large provider's types.
    pub value_type: OnceLock<Type>,
    pub identity_type: OnceLock<Type>,
}

impl Provider {
    pub(crate) async fn load(runnables: Vec<Runnable>, permit: Permit) -> Result<Provider> {
        let components = try_join_all(runnables.into_iter().map(|it| Member::load(it, &permit))).await?;
        check_shared_block(&components, "provider", |schema| &schema.provider)?;
        check_shared_block(&components, "provider_meta", |schema| &schema.provider_meta)?;
        let mut routes: [HashMap<String, Route>; 7] = Default::default();
        for kind in TypeKind::ALL {
            routes[kind as usize] = route(&components, kind)?;
        }
        for component in &components {
            for (index, (name, _)) in component.schema().identities.iter().enumerate() {
                routes[TypeKind::Resource as usize]
                    .entry(name.clone())
                    .and_modify(|route| route.identity = Some(index));
            }
        }
        Ok(Provider { components, permit: Arc::new(permit), routes })
    }

    pub(crate) async fn doubt_starts(&mut self) -> Result<()> {
        let refused = self.components.iter_mut().filter(|it| it.was_refused());
        try_join_all(refused.map(|it| it.doubt_start(&self.permit))).await.map(drop)
    }

    pub fn components(&self) -> &[Member] {
        &self.components
    }

    /// Starts an instance of one component, for calls that are no part of the provider protocol.
    pub async fn start(&self, member: &Member) -> Result<Instance> {
        Instance::start(member.runnable(), &self.permit).await
    }

    pub(super) fn route(&self, kind: TypeKind, name: &str) -> Option<&Route> {
        self.routes[kind as usize].get(name)
    }

    /// Everything that any component offers, from `table`.
    pub fn merged<T: Clone>(&self, table: impl Fn(&GetSchemaResponse) -> &Vec<T>) -> Vec<T> {
        self.components.iter().flat_map(|component| table(component.schema())).cloned().collect()
    }

    /// What any component declares. The session enforces each one per component.
    pub fn capabilities(&self) -> Capabilities {
        let any = |has: fn(&Capabilities) -> bool| self.components.iter().any(|c| has(&c.schema().capabilities));
        Capabilities {
            plan_destroy: any(|c| c.plan_destroy),
            move_resource_state: any(|c| c.move_resource_state),
            generate_resource_config: any(|c| c.generate_resource_config),
        }
    }

    /// The components' schemas as one. It always has a provider block.
    pub fn schema(&self) -> GetSchemaResponse {
        let schemas = || self.components.iter().map(Member::schema);
        let empty = Schema { version: 0, blocks: vec![Block::empty()] };
        GetSchemaResponse {
            provider: Some(schemas().find_map(|schema| schema.provider.clone()).unwrap_or(empty)),
            provider_meta: schemas().find_map(|schema| schema.provider_meta.clone()),
            resources: self.merged(|schema| &schema.resources),
            identities: self.merged(|schema| &schema.identities),
            data_sources: self.merged(|schema| &schema.data_sources),
            ephemeral_resources: self.merged(|schema| &schema.ephemeral_resources),
            list_resources: self.merged(|schema| &schema.list_resources),
            actions: self.merged(|schema| &schema.actions),
            state_stores: self.merged(|schema| &schema.state_stores),
            functions: self.merged(|schema| &schema.functions),
            capabilities: self.capabilities(),
            requested_grants: self.merged(|schema| &schema.requested_grants),
            diagnostics: diagnostics::distinct(self.merged(|schema| &schema.diagnostics)),
        }
    }
}

fn route(components: &[Member], kind: TypeKind) -> Result<HashMap<String, Route>> {
    let mut routes = HashMap::new();
    for (component, owner) in components.iter().enumerate() {
        for (index, name) in kind.names(owner.schema()).into_iter().enumerate() {
            let route =
                Route { component, index, identity: None, value_type: OnceLock::new(), identity_type: OnceLock::new() };
            if let Some(first) = routes.insert(name.to_owned(), route) {
                bail!(
                    "components {:?} and {:?} both define the {} {name}. Install only one of them under this address",
                    components[first.component].name(),
                    owner.name(),
                    kind.noun()
                );
            }
        }
    }
    Ok(routes)
}

fn check_shared_block(
    components: &[Member],
    block: &str,
    schema_of: fn(&GetSchemaResponse) -> &Option<Schema>,
) -> Result<()> {
    let mut declared = components.iter().filter_map(|c| Some((c.name(), schema_of(c.schema()).as_ref()?)));
    let Some(first) = declared.next() else { return Ok(()) };
    for other in declared {
        let differences = schema_diff::differences(first, other);
        ensure!(
            differences.is_empty(),
            "components {:?} and {:?} have different {block} schemas:\n  {}\n\
             Make the two agree, or install them under different addresses",
            first.0,
            other.0,
            differences.join("\n  ")
        );
    }
    Ok(())
}
