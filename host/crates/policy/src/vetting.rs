//! Refuses a new grant that the sandbox would refuse at each use.

use anyhow::{Result, bail};
use tfwasm_contract::text;

use crate::{Facts, Grant, GrantedPath, Grants, Located, Objection, Rule, Surroundings, objection_to_new};

/// `held` are the provider's other grants.
pub fn vet(grant: &Grant, held: &Grants, facts: &impl Facts) -> Result<()> {
    let at = |path: &GrantedPath, object: &dyn Fn(Located) -> Option<Objection>| {
        path.locate(facts).map_or_else(|why| Some(Objection::Forbidden(why.to_string())), object)
    };
    let (objection, way_out) = match &grant.rule {
        Rule::Read(path) | Rule::Write(path) => {
            let beside_programs = || held.objection_beside_programs(grant, facts);
            let objection = at(path, &|located| objection_to_new(grant, &located.real, facts));
            (objection.or_else(beside_programs), "Grant only the provider's own files, or add --force")
        }
        Rule::Unix(socket) => {
            (at(&socket.0, &|located| socket.objection(grant, &located.real)), "Add --force if you mean that")
        }
        Rule::Run(line) => {
            let around = Surroundings { grants: held, untrusted: &[] };
            (line.objection_to_new(grant, around, facts), "Add --force if you mean that")
        }
        _ => return Ok(()),
    };
    let is_relative = grant.rule.path().is_some_and(GrantedPath::is_relative);
    let grant = Grant::from(grant.rule.clone());
    match objection {
        None => Ok(()),
        Some(Objection::Forbidden(why)) if is_relative => bail!(
            "{grant} cannot be granted from here, because {}. A relative path is checked from the current folder",
            text::line(&why)
        ),
        Some(Objection::Forbidden(why)) => bail!("{grant} cannot be granted, because {}", text::line(&why)),
        Some(Objection::NeedsForce(why)) => bail!("{grant} is refused, because {}. {way_out}", text::line(&why)),
    }
}
