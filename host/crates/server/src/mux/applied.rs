//! The check on an apply's reply. The change has been made by then, so a flaw costs only the part that holds it.

use anyhow::Result;
use tfwasm_contract::cty::Need;
use tfwasm_contract::wit::{ApplyResourceChangeRequest, ApplyResourceChangeResponse, Value};
use tfwasm_sandbox::Fault;

use super::Target;

/// What stands in for the flawed parts of a reply about an object that already existed.
pub struct Prior {
    state: Value,
    identity: Option<Value>,
}

impl Prior {
    pub fn of(request: &ApplyResourceChangeRequest) -> Option<Prior> {
        let prior = || Prior { state: request.prior_state.clone(), identity: request.planned_identity.clone() };
        (!request.prior_state.is_null()).then(prior)
    }
}

/// Fails only if nothing of the object can be saved. With an error and a state, the CLI stores that state.
pub fn check(response: &mut ApplyResourceChangeResponse, target: &Target, prior: Option<&Prior>) -> Result<()> {
    let mut problems = Vec::new();
    if let Err(problem) = target.value_as(&mut response.new_state, Need::Storable).map(drop) {
        let prior_state = prior.map_or_else(Value::null, |prior| prior.state.clone());
        let salvaged = target.salvage(&response.new_state, prior_state).map_err(|_| problem)?;
        response.new_state = salvaged.value;
        let mut flaws = salvaged.flaws;
        flaws.extend((salvaged.unlisted_flaws > 0).then(|| format!("and {} more", salvaged.unlisted_flaws)));
        let substitute = if prior.is_some() { "its previous value" } else { "null" };
        problems.push(format!(
            "A value does not fit its schema: {}.\n\nThe object is in the state, with {substitute} for each such attribute",
            flaws.join("; ")
        ));
    }
    if response.new_state.is_null() {
        // An error here would keep a deleted object in the state.
        response.new_identity = None;
    }
    if let Err(problem) = target.identity_as(&mut response.new_identity, Need::Storable) {
        let mut identity = prior.and_then(|prior| prior.identity.clone());
        response.new_identity = target.identity_as(&mut identity, Need::Storable).ok().and(identity);
        problems.push(format!("{problem:#}.\n\nThe object is in the state, without that identity"));
    }
    let errors = problems.into_iter().map(|problem| Fault::bad_reply(target.component().name(), problem).diagnostic);
    response.diagnostics.extend(errors);
    Ok(())
}
