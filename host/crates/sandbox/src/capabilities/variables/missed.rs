//! A scan does not say which variables it was for. These are the signs that it was for a hidden one.

use std::sync::OnceLock;

use memchr::memmem;
use tfwasm_contract::Source;
use tfwasm_contract::wit::Value;
use tfwasm_policy::{Grant, RuleKind, Sight, looks_meant_for};

use super::{ALWAYS_SCANNED, set_names, sight};
use crate::capabilities::texts_in;
use crate::monitor::{Denial, Monitor};
use crate::{Cache, Permit, lock};

/// The variables that are set, and whose name or prefix a component holds. They are found at its first scan.
#[derive(Default)]
pub(super) struct NamedInCode(OnceLock<Vec<String>>);

impl NamedInCode {
    fn has(&self, name: &String, source: &Source) -> bool {
        let find = || {
            let capitals = capitals_of(source);
            set_names().filter(|name| is_in_code(&capitals, name)).collect()
        };
        self.0.get_or_init(find).contains(name)
    }
}

/// Compilers put nothing between one string and the next, so only a name of several words tells wherever it is. A prefix
/// counts where it ends a string, since libraries have whole families of names.
fn is_in_code(capitals: &[u8], name: &str) -> bool {
    let holds = |text: &str| memmem::find(capitals, text.as_bytes()).is_some();
    match family_of(name) {
        family if family == name => mentions(capitals, name),
        family => holds(name) && name.len() > 4 || holds(&format!("\n{family}\n")),
    }
}

fn capitals_of(source: &Source) -> Vec<u8> {
    let (cache, key) = (Cache::get().ok(), format!("{}-{}.capitals", source.digest.hex(), env!("CARGO_PKG_VERSION")));
    let store = |capitals: &Vec<u8>| _ = cache.map(|cache| cache.store(&key, capitals));
    cache.and_then(|cache| cache.read(&key)).or_else(|| source.capitals().ok().inspect(store)).unwrap_or_default()
}

pub(super) fn by_scan(monitor: &Monitor, named_in_code: &NamedInCode) -> Option<Denial> {
    let (permit, runnable) = (monitor.permit(), monitor.runnable());
    denial_of(permit, |name, sight| match sight {
        Sight::StopsTheRun if looks_meant_for(permit.address(), name) || permit.grants.has_kin_of(name) => true,
        // Go's own library names these, and looks them up one by one.
        Sight::Harmless if runnable.is_go() => is_configured(permit, name, sight),
        _ => is_configured(permit, name, sight) || named_in_code.has(name, runnable.source()),
    })
}

/// For a scan that shows no such sign. It is said again once another variable is set.
pub(super) fn note_scan(monitor: &Monitor) {
    let is_left_out = |name: &String| !matches!(sight(monitor.permit(), name), Sight::Granted | Sight::Unset);
    let left_out = set_names().filter(is_left_out).filter(|name| !ALWAYS_SCANNED.contains(&name.as_str()));
    monitor.note_once(left_out.map(|name| format!("a scan without {name}")), || {
        let advice = "It saw only those that are granted. If it needs another, grant that with --env.";
        ("listed your variables".into(), advice.into())
    });
}

/// For a result of a guest that has scanned. It may hold the whole list, or the filter by which it chose, such as `^APP_`.
pub(crate) fn missing_from_list_in(result: &Value, arguments: &[Value], permit: &Permit) -> Option<Denial> {
    let is_whole = || texts_in(result).any(|text| text == b"TMPDIR" || memmem::find(text, b"TMPDIR=").is_some());
    if permit.grants.chooses_variables() || !is_whole() {
        let texts = || arguments.iter().chain([result]).flat_map(texts_in);
        return denial_of(permit, |name, sight| {
            is_configured(permit, name, sight) || texts().any(|text| may_choose(text, name, sight))
        });
    }
    // To name them all would be to suggest granting every secret.
    denial_of(permit, |_, _| true)?;
    let attempt = "return all variables (choose them with --env, as in --env 'APP_*')";
    Some(Denial::new("all variables", attempt, "it is granted none"))
}

fn is_configured(permit: &Permit, name: &str, sight: Sight) -> bool {
    lock(&permit.configuration).iter().flat_map(texts_in).any(|text| may_choose(text, name, sight))
}

fn may_choose(text: &[u8], name: &str, sight: Sight) -> bool {
    match (sight, family_of(name)) {
        // These are nearly always set, and their words are common, so only a bare prefix counts.
        (Sight::Harmless, family) => family != name && text.strip_prefix(b"^").unwrap_or(text) == family.as_bytes(),
        _ => mentions(text, name),
    }
}

fn denial_of(permit: &Permit, may_be_sought: impl Fn(&String, Sight) -> bool) -> Option<Denial> {
    let unscanned = || set_names().filter(|name| !ALWAYS_SCANNED.contains(&name.as_str()));
    let is_hidden = |sight: &Sight| matches!(sight, Sight::StopsTheRun | Sight::UnsetWithWarning | Sight::Harmless);
    let with_sight = |name: String| Some(sight(permit, &name)).filter(is_hidden).map(|sight| (name, sight));
    let hidden = permit.hidden_variables.get_or_init(|| unscanned().filter_map(with_sight).collect());
    let missed =
        Vec::from_iter(hidden.iter().filter(|(name, sight)| may_be_sought(name, **sight)).map(|it| it.0.as_str()));
    let reason = "these look meant for it and are not granted. --hide-env in place of --env ends this warning";
    let needs = missed.iter().filter_map(|name| Grant::parse(RuleKind::Env, name).ok()).collect();
    let denial = Denial::new(format!("the variables {}", missed.join(", ")), "read all variables", reason);
    (!missed.is_empty()).then_some(Denial { needs, ..denial })
}

/// Its first word, or two if that is the CLI's own.
fn family_of(name: &str) -> &str {
    let start = if name.starts_with("TF_") { 3 } else { 0 };
    &name[..name[start..].find('_').map_or(name.len(), |end| start + end + 1)]
}

/// Whether `text` has the family of `name`, and not within another name, as `LS_` is in `TLS_AES_128`.
fn mentions(text: &[u8], name: &str) -> bool {
    let family = family_of(name);
    let is_of_a_name = |byte: Option<&u8>| matches!(byte, Some(b'A'..=b'Z' | b'0'..=b'9' | b'_'));
    family.len() > 2
        && memmem::find_iter(text, family).any(|at| {
            !is_of_a_name(text[..at].last()) && (family.ends_with('_') || !is_of_a_name(text.get(at + family.len())))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_names_a_variable_whole_or_by_a_prefix_that_stands_alone() {
        let capitals = b"\nAPP_\nEMAIL\nENABLE_PUSH\nREGION\nTF_LOG\nTF_VAR_\nXCHOSEN_SHADEY\n";
        for name in ["APP_COLOUR", "REGION", "CHOSEN_SHADE", "TF_VAR_size"] {
            assert!(is_in_code(capitals, name), "{name}");
        }
        for name in ["MAIL", "ENABLE_TRACING", "TF_BUILD", "CHOSEN_OTHER", "PP_A", "", "_", "TF_X_", "é_é"] {
            assert!(!is_in_code(capitals, name), "{name}");
        }
    }
}
