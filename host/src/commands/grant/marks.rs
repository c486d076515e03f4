//! Tells the operator where an `--apply-only` does not hold.

use tfwasm_contract::Address;
use tfwasm_policy::{Grant, Grants, Policy};

use crate::terminal::{note, warn};

/// `new` has just been added to what was held `before`. `implied` is what its secrets and URLs take to be marked.
pub fn tell(address: &Address, new: &[Grant], before: &Grants, implied: &[Grant], policy: &Policy) {
    let is_lifted = |held: &&Grant| held.apply_only && new.iter().any(|it| it.rule == held.rule && !it.apply_only);
    for lifted in before.iter().filter(is_lifted) {
        note(format_args!("this replaces {lifted}, so a plan may now make changes there"));
    }
    let (all, added) = (policy.grants_trusting(address), Grants::from_iter(new.iter().cloned()));
    let marked_now = new.iter().filter(|it| it.apply_only).chain(implied.iter().filter(|it| !new.contains(it)));
    let marked_before = all.iter().filter(|it| it.apply_only && !new.contains(it) && !implied.contains(it));
    for (marked, others) in marked_now.map(|it| (it, &all)).chain(marked_before.map(|it| (it, &added))) {
        if let Some(other) = others.overriding_mark_of(&marked.rule) {
            warn(format_args!(
                "{marked} changes nothing where {other} holds, which lets {address} make changes at any time. Unless \
                 you mean that, grant it again with --apply-only, or revoke it"
            ));
        }
    }
}
