//! For each call that belongs to one type: how it is routed, when the host answers in the guest's place, and what
//! a reply must satisfy.

use anyhow::{Result, ensure};
use tfwasm_contract::TypeKind;
use tfwasm_contract::cty::Need;
use tfwasm_contract::wit::{self, ClientCapabilities, Deferred, Diagnostic, Value};
use tfwasm_sandbox::Claim;
use tfwasm_sandbox::exports::*;

use super::applied::{self, Prior};
use super::diagnostics::{Reply, safe_line};
use super::{Outcome, Target, generate};

pub trait Routed: Export<Response: Reply + Send> {
    const KIND: TypeKind;

    fn type_name(request: &Self::Request) -> &str;

    /// The configuration, states or arguments that the request carries.
    fn objects(_request: &Self::Request) -> impl IntoIterator<Item = &Value> {
        []
    }

    /// The object that the call made or read.
    fn result(_response: &Self::Response) -> Option<&Value> {
        None
    }

    fn prepare(_request: &mut Self::Request, _target: &Target) -> Step<Self::Response> {
        Step::Forward(Asked::default())
    }

    fn check(_response: &mut Self::Response, _target: &Target, _asked: &Asked) -> Result<()> {
        Ok(())
    }

    /// What the reply says that must not rest on a refusal.
    fn claim(_response: &Self::Response, _asked: &Asked) -> Option<Claim> {
        None
    }
}

pub enum Step<R> {
    Forward(Asked),
    Answer(Outcome<R>),
}

/// What is still needed of a request after it has gone to the guest.
#[derive(Default)]
pub struct Asked {
    deferral_allowed: bool,
    pub(super) creates: bool,
    prior: Option<Prior>,
}

impl Asked {
    /// Some releases of OpenTofu ignore a deferral, and would take the rest of such a reply at face value.
    fn check_deferral(&self, deferred: Option<Deferred>) -> Result<()> {
        ensure!(deferred.is_none() || self.deferral_allowed, "It deferred a call, which this run does not allow");
        Ok(())
    }
}

fn forward<R>(client: &ClientCapabilities) -> Step<R> {
    Step::Forward(Asked { deferral_allowed: client.deferral_allowed, ..Asked::default() })
}

macro_rules! routed {
    ($($export:ident: $kind:ident by $name:ident $(given [$($object:ident),* $(..$more:ident)?] $(-> $result:ident)?)? {
        $(prepare |$request:ident, $before:pat_param| $prepare:block)?
        $(check |$response:ident, $after:pat_param, $asked:pat_param| $check:block)?
        $(claims $claim:ident if |$reply:ident, $context:pat_param| $holds:block)?
    })*) => {$(
        impl Routed for $export {
            const KIND: TypeKind = TypeKind::$kind;

            fn type_name(request: &Self::Request) -> &str {
                &request.$name
            }

            $(
                fn objects(request: &Self::Request) -> impl IntoIterator<Item = &Value> {
                    [$(&request.$object),*].into_iter()$(.chain(&request.$more))?
                }

                $(fn result(response: &Self::Response) -> Option<&Value> {
                    Some(&response.$result)
                })?
            )?

            $(fn prepare($request: &mut Self::Request, $before: &Target) -> Step<Self::Response> $prepare)?

            $(fn check($response: &mut Self::Response, $after: &Target, $asked: &Asked) -> Result<()> $check)?

            $(fn claim($reply: &Self::Response, $context: &Asked) -> Option<Claim> {
                $holds.then_some(Claim::$claim)
            })?
        }
    )*};
}

routed! {
    ValidateResourceConfig: Resource by type_name {}
    UpgradeResourceState: Resource by type_name {
        check |response, target, _| { target.check_value(&mut response.upgraded_state).map(drop) }
    }
    UpgradeResourceIdentity: Resource by type_name {
        check |response, target, _| { target.check_identity(&mut response.upgraded_identity) }
    }
    ReadResource: Resource by type_name given [current_state] -> new_state {
        prepare |request, target| {
            target.filter_meta(&mut request.provider_meta);
            forward(&request.client_capabilities)
        }
        check |response, target, asked| {
            asked.check_deferral(response.deferred)?;
            target.check_object(&mut response.new_state, &mut response.new_identity)
        }
        claims Gone if |response, _| { response.new_state.is_null() && response.deferred.is_none() }
    }
    PlanResourceChange: Resource by type_name given [prior_state, config] {
        prepare |request, target| {
            if request.proposed_new_state.is_null() && !target.component().schema().capabilities.plan_destroy {
                return Step::Answer(Ok(plan_destroy(std::mem::take(&mut request.prior_private))));
            }
            target.filter_meta(&mut request.provider_meta);
            forward(&request.client_capabilities)
        }
        check |response, target, asked| {
            asked.check_deferral(response.deferred)?;
            target.check_object(&mut response.planned_state, &mut response.planned_identity)
        }
    }
    ApplyResourceChange: Resource by type_name given [prior_state, planned_state, config] -> new_state {
        prepare |request, target| {
            target.filter_meta(&mut request.provider_meta);
            let prior = Prior::of(request);
            Step::Forward(Asked { deferral_allowed: false, creates: prior.is_none(), prior })
        }
        check |response, target, asked| { applied::check(response, target, asked.prior.as_ref()) }
        claims Gone if |response, asked| { response.new_state.is_null() && !asked.creates }
    }
    ImportResourceState: Resource by type_name {
        prepare |request, _| { forward(&request.client_capabilities) }
        check |response, target, asked| {
            asked.check_deferral(response.deferred)?;
            response.imported_resources.iter_mut().try_for_each(|imported| {
                // The CLIs decode the state by the requested type, and the identity by the object's own.
                target.sibling_resource(&imported.type_name)?.check_identity(&mut imported.identity)?;
                target.check_value(&mut imported.state).map(drop)
            })
        }
    }
    MoveResourceState: Resource by target_type_name {
        prepare |request, target| {
            match target.component().schema().capabilities.move_resource_state {
                true => Step::Forward(Asked::default()),
                false => Step::Answer(Err(vec![refuse_move(request, target)])),
            }
        }
        check |response, target, _| { target.check_object(&mut response.target_state, &mut response.target_identity) }
    }
    GenerateResourceConfig: Resource by type_name {
        prepare |request, target| {
            match target.component().schema().capabilities.generate_resource_config {
                true => Step::Forward(Asked::default()),
                false => Step::Answer(generate::from_state(&mut request.state, target)),
            }
        }
        check |response, target, _| {
            let failed = response.diagnostics.iter().any(Diagnostic::is_error);
            target.value_as(&mut response.config, if failed { Need::Any } else { Need::Complete }).map(drop)
        }
    }

    ValidateDataResourceConfig: DataSource by type_name {}
    ReadDataSource: DataSource by type_name given [config] -> state {
        prepare |request, target| {
            target.filter_meta(&mut request.provider_meta);
            forward(&request.client_capabilities)
        }
        check |response, target, asked| {
            asked.check_deferral(response.deferred)?;
            target.check_value(&mut response.state).map(drop)
        }
    }

    CallFunction: Function by name given [..arguments] -> result {
        check |response, target, _| {
            if response.error.is_some() {
                response.result = Value::null();
            }
            target.check_value(&mut response.result).map(drop)
        }
        claims Answer if |response, _| { response.error.is_none() }
    }

    ValidateEphemeralResourceConfig: Ephemeral by type_name {}
    OpenEphemeralResource: Ephemeral by type_name given [config] -> result {
        prepare |request, _| { forward(&request.client_capabilities) }
        check |response, target, asked| {
            asked.check_deferral(response.deferred)?;
            target.check_value(&mut response.result).map(drop)
        }
    }
    RenewEphemeralResource: Ephemeral by type_name {}
    CloseEphemeralResource: Ephemeral by type_name {}

    ValidateListResourceConfig: List by type_name {}
    ListResource: List by type_name {}

    ValidateActionConfig: Action by type_name {}
    PlanAction: Action by type_name {
        prepare |request, _| { forward(&request.client_capabilities) }
        check |response, _, asked| { asked.check_deferral(response.deferred) }
    }
    InvokeAction: Action by type_name given [config] {}

    ValidateStateStoreConfig: StateStore by type_name {}
    ConfigureStateStore: StateStore by type_name given [config] {}
    ReadStateBytes: StateStore by type_name {}
    WriteStateBytes: StateStore by type_name {}
    LockState: StateStore by type_name {
        check |response, target, _| { check_printable(std::slice::from_ref(&response.lock_id), target) }
    }
    UnlockState: StateStore by type_name {}
    GetStates: StateStore by type_name {
        check |response, target, _| { check_printable(&response.state_ids, target) }
    }
    DeleteState: StateStore by type_name {}
}

/// What the CLI does by itself when no part of a provider plans destroys.
fn plan_destroy(prior_private: Vec<u8>) -> wit::PlanResourceChangeResponse {
    wit::PlanResourceChangeResponse {
        planned_state: Value::null(),
        requires_replace: Vec::new(),
        planned_private: prior_private,
        planned_identity: None,
        legacy_type_system: false,
        deferred: None,
        diagnostics: Vec::new(),
    }
}

fn refuse_move(request: &wit::MoveResourceStateRequest, target: &Target) -> Diagnostic {
    let detail = format!(
        "Component {:?} cannot turn a {} into a {}, because it does not declare move-resource-state. Replace the \
         `moved` block with a `removed` block and an `import` block.",
        target.component().name(),
        tfwasm_contract::text::line(&request.source_type_name),
        request.target_type_name
    );
    Diagnostic::error("Cannot move into this resource type", detail)
}

/// The CLI prints these and also sends them back, so they cannot be escaped.
fn check_printable(ids: &[String], target: &Target) -> Result<()> {
    let printable = |id: &String| safe_line(id.clone(), target.permit()) == *id;
    ensure!(ids.iter().all(printable), "An id is too long or holds control characters");
    Ok(())
}
