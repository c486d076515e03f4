//! A scan does not say which variables it was for. These are the signs that it was for a hidden one.

use std::sync::OnceLock;

use memchr::memmem;
use tfwasm_contract::Source;
use tfwasm_contract::wit::Value;
use tfwasm_policy::{Grant, RuleKind, Sight, looks_meant_for};

use super::{set_names, sight};
use crate::capabilities::texts_in;
use crate::monitor::Denial;
use crate::{Cache, Permit, Runnable, lock};

/// A shorter name is part of too many others, as `MAIL` is of `EMAIL`.
const MIN_TELLING_NAME: usize = 5;

/// The variables that are set, and whose name or prefix a component holds. They are found at its first scan.
pub(super) struct NamedInCode(Runnable, OnceLock<Vec<String>>);

impl NamedInCode {
    pub fn of(runnable: &Runnable) -> NamedInCode {
        NamedInCode(runnable.clone(), OnceLock::new())
    }

    fn has(&self, name: &String) -> bool {
        let find = || {
            let capitals = capitals_of(self.0.source());
            // Compilers put nothing between one string and the next.
            let is_within =
                |name: &str| name.len() >= MIN_TELLING_NAME && memmem::find(&capitals, name.as_bytes()).is_some();
            set_names().filter(|name| is_within(name) || mentions(&capitals, name)).collect()
        };
        self.1.get_or_init(find).contains(name)
    }
}

fn capitals_of(source: &Source) -> Vec<u8> {
    let (cache, key) = (Cache::get().ok(), format!("{}.capitals", source.digest.hex()));
    let store = |capitals: &Vec<u8>| _ = cache.map(|cache| cache.store(&key, capitals));
    cache.and_then(|cache| cache.read(&key)).or_else(|| source.capitals().ok().inspect(store)).unwrap_or_default()
}

pub(super) fn by_scan(permit: &Permit, named_in_code: &NamedInCode) -> Option<Denial> {
    denial_of(permit, |name| {
        looks_meant_for(permit.address(), name)
            || permit.grants.has_kin_of(name)
            || is_configured(permit, name)
            || named_in_code.has(name)
    })
}

/// For a result of a guest that has scanned. It may hold the whole list, or the filter by which it chose, such as `^APP_`.
pub(crate) fn missing_from_list_in(result: &Value, permit: &Permit) -> Option<Denial> {
    let is_whole = || texts_in(result).any(|text| text == b"TMPDIR" || memmem::find(text, b"TMPDIR=").is_some());
    if permit.grants.chooses_variables() || !is_whole() {
        return denial_of(permit, |name| {
            is_configured(permit, name) || texts_in(result).any(|text| mentions(text, name))
        });
    }
    // To name them all would be to suggest granting every secret.
    denial_of(permit, |_| true)?;
    let attempt = "return all variables (choose them with --env, as in --env 'APP_*')";
    Some(Denial::new("all variables", attempt, "it is granted none"))
}

fn is_configured(permit: &Permit, name: &str) -> bool {
    lock(&permit.configuration).iter().flat_map(texts_in).any(|text| mentions(text, name))
}

fn denial_of(permit: &Permit, may_be_sought: impl Fn(&String) -> bool) -> Option<Denial> {
    let is_hidden = |name: &String| sight(permit, name) == Sight::StopsTheRun;
    let hidden = permit.hidden_variables.get_or_init(|| set_names().filter(is_hidden).collect());
    let missed = Vec::from_iter(hidden.iter().filter(|name| may_be_sought(name)).cloned());
    let reason = "these look meant for it and are not granted. --hide-env in place of --env ends this warning";
    let needs = missed.iter().filter_map(|name| Grant::parse(RuleKind::Env, name).ok()).collect();
    let denial = Denial::new(format!("the variables {}", missed.join(", ")), "read all variables", reason);
    (!missed.is_empty()).then_some(Denial { needs, ..denial })
}

/// Whether `text` has the first word of `name`, and not within another name, as `LS_` is in `TLS_AES_128`.
fn mentions(text: &[u8], name: &str) -> bool {
    let family = &name[..name.find('_').map_or(name.len(), |end| end + 1)];
    let is_of_a_name = |byte: Option<&u8>| matches!(byte, Some(b'A'..=b'Z' | b'0'..=b'9' | b'_'));
    family.len() > 2
        && memmem::find_iter(text, family).any(|at| {
            !is_of_a_name(text[..at].last()) && (family.ends_with('_') || !is_of_a_name(text.get(at + family.len())))
        })
}
