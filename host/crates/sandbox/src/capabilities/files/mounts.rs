//! One instance's rules for files, at the real paths that they have here.

use std::path::{Path, PathBuf};

use tfwasm_machine::{Machine, real_path};
use tfwasm_policy::{Grant, Grants, Located, Objection, Phase, Refusal, Rule, objection};

#[derive(Default)]
pub(super) struct Mounts {
    pub held: Vec<Mount>,
    /// `tfwasm grant` checks too, but the answer depends on the working directory and its links.
    pub ignored: Vec<Ignored>,
    /// The files of `--ca`, `--client-cert` and `--client-key`, and whether a guest may read each.
    operators: Vec<(PathBuf, bool)>,
}

pub(super) struct Mount {
    pub grant: Grant,
    /// Absolute, as the rule spells it.
    pub named: PathBuf,
    pub root: PathBuf,
    /// See [`Located::chosen`].
    chosen: PathBuf,
}

pub(super) struct Ignored {
    pub grant: Grant,
    pub named: PathBuf,
    pub objection: Objection,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Allowed,
    /// By `--hide-file`.
    Hidden,
    /// Only a folder above it is granted.
    Confidential,
    Refused(Refusal),
}

impl Mounts {
    pub fn new(grants: &Grants, machine: &Machine) -> Mounts {
        let mut mounts = Mounts::default();
        for (grant, path) in grants.iter().filter_map(|grant| Some((grant, grant.rule.path()?))) {
            let Ok(named) = path.absolute(machine) else { continue };
            if matches!(grant.rule, Rule::HideFile(_)) {
                let root = real_path(&named);
                mounts.held.push(Mount { grant: grant.clone(), named, chosen: root.clone(), root });
                continue;
            }
            let object = |root: &Path| objection(grant, root, machine);
            let located = path.locate(machine).map_err(|why| Objection::Forbidden(why.to_string()));
            let Located { real, entry, chosen } = match located.and_then(|it| object(&it.real).map_or(Ok(it), Err)) {
                Ok(located) => located,
                Err(objection) => {
                    mounts.ignored.push(Ignored { grant: grant.clone(), named, objection });
                    continue;
                }
            };
            let mut add =
                |root, chosen| mounts.held.push(Mount { grant: grant.clone(), named: named.clone(), root, chosen });
            // The grant of a link covers the link itself, too.
            if entry != real && object(&entry).is_none() {
                add(entry.clone(), if chosen == real || entry == named { entry } else { chosen.clone() });
            }
            add(real, chosen);
        }
        for (rule, file) in grants.iter().filter_map(|grant| Some((&grant.rule, grant.rule.pem_file()?))) {
            let entry = file.parent().zip(file.file_name()).map(|(folder, name)| real_path(folder).join(name));
            let paths = entry.into_iter().chain([real_path(file)]);
            mounts.operators.extend(paths.map(|path| (path, matches!(rule, Rule::Ca(_)))));
        }
        mounts
    }

    /// Whether the host uses the file at `real` in the provider's place.
    pub fn is_operators(&self, real: &Path, writes: bool) -> bool {
        self.operators.iter().any(|(file, is_public)| file == real && (writes || !is_public))
    }

    pub fn granted(&self) -> impl Iterator<Item = &Mount> {
        self.held.iter().filter(|mount| !mount.hides())
    }

    /// `is_confidential` is asked about the part of the real path `path` that a grant does not name.
    pub fn judge(&self, path: &Path, writes: bool, phase: Phase, is_confidential: impl Fn(&Path) -> bool) -> Verdict {
        let covering = || self.held.iter().filter(|mount| path.starts_with(&mount.root));
        let hidden = covering().filter(|mount| mount.hides()).map(|mount| &mount.root).max();
        let mut verdict =
            if hidden.is_some() && !writes { Verdict::Hidden } else { Verdict::Refused(Refusal::NotGranted) };
        for mount in covering().filter(|mount| !mount.hides() && Some(&mount.root) >= hidden) {
            let unnamed = path.strip_prefix(&mount.chosen).unwrap_or(path);
            if !writes || mount.is_writable(phase) {
                if unnamed.as_os_str().is_empty() || !is_confidential(unnamed) {
                    return Verdict::Allowed;
                }
                verdict = Verdict::Confidential;
            } else if mount.is_write() && verdict != Verdict::Confidential {
                verdict = Verdict::Refused(Refusal::UntilApply);
            }
        }
        verdict
    }
}

impl Mount {
    pub fn hides(&self) -> bool {
        matches!(self.grant.rule, Rule::HideFile(_))
    }

    pub fn is_write(&self) -> bool {
        matches!(self.grant.rule, Rule::Write(_))
    }

    pub fn is_writable(&self, phase: Phase) -> bool {
        self.is_write() && (!self.grant.apply_only || phase == Phase::Apply)
    }
}
