//! Turns what a run needed into the fewest grants.

use crate::{Grant, Grants, Rule};

/// What a watched plan asked for.
#[derive(Clone, PartialEq)]
pub struct Need {
    pub grant: Grant,
    pub usage: Usage,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Usage {
    Refused,
    Allowed,
    /// It only asked for the status of a path, perhaps on its way to a file.
    Looked,
    /// A managed resource read a file, or found it gone.
    Refreshed {
        exists: bool,
    },
}

/// `needs` without those that the others, or what is `held`, make needless.
pub fn fewest(needs: &[Grant], held: &Grants) -> Vec<Grant> {
    let mut distinct = Vec::new();
    needs.iter().for_each(|need| distinct.extend((!distinct.contains(need)).then(|| need.clone())));
    let is_redundant = |grant: &Grant| {
        let others: Grants = distinct.iter().filter(|other| *other != grant).cloned().collect();
        match &grant.rule {
            Rule::PlanPost(url) => [&others, held].iter().any(|it| it.covers(&Rule::Http((&url.origin).into()).into())),
            _ => others.covers(grant),
        }
    };
    distinct.iter().filter(|grant| !is_redundant(grant)).cloned().collect()
}
