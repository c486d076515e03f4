//! The rules that say which code and which files an approval was for.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use tfwasm_contract::Digest;

use crate::rules::Target;
use crate::{Authority, Bound, Facts, Grant, Grants, PemFile, Rule, Surroundings};

const DER_SEQUENCE: u8 = 0x30;
/// An Ed25519 key's size, which is the least.
const MIN_KEY_BYTES: usize = 44;

/// The key of a `--signed-by` rule. The policy holds the key itself, so no later change to a file affects it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Signer {
    /// What the PEM block of a public key encodes.
    Key(Vec<u8>),
    File(PathBuf),
}

impl Signer {
    pub(crate) fn parse(text: &str) -> Result<Signer> {
        ensure!(!text.is_empty(), "name the file of a public key, such as cosign.pub");
        let key = BASE64_STANDARD.decode(text).ok().filter(|der| der.len() >= MIN_KEY_BYTES && der[0] == DER_SEQUENCE);
        Ok(key.map_or_else(|| Signer::File(text.into()), Signer::Key))
    }
}

impl fmt::Display for Signer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Signer::Key(der) => f.write_str(&BASE64_STANDARD.encode(der)),
            Signer::File(file) => file.display().fmt(f),
        }
    }
}

/// A signature that `install` has verified. It lists the component for as long as the key is trusted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signed {
    pub component: Digest,
    pub key: Digest,
}

impl Signed {
    pub(crate) fn parse(text: &str) -> Result<Signed> {
        let (component, key) = text.split_once(" by ").context("write the component's digest, `by`, and the key's")?;
        Ok(Signed { component: component.parse()?, key: key.parse()? })
    }
}

impl fmt::Display for Signed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} by {}", self.component, self.key)
    }
}

impl Target for Signed {}

/// What a file held when a project's grant of it was approved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pin {
    pub file: PathBuf,
    pub digest: Digest,
}

impl Pin {
    pub(crate) fn parse(text: &str) -> Result<Pin> {
        let (digest, file) = text.split_once(' ').context("write a digest, and then a path")?;
        Ok(Pin { file: file.into(), digest: digest.parse()? })
    }
}

impl fmt::Display for Pin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.digest, self.file.display())
    }
}

impl Target for Signer {}
impl Target for Pin {}

impl Rule {
    pub fn signing_key(&self) -> Option<&[u8]> {
        if let Rule::SignedBy(Signer::Key(der)) = self { Some(der) } else { None }
    }

    /// The same rule, with `file` in the place of [`Rule::pem_file`].
    pub fn with_pem_file(mut self, file: PathBuf) -> Rule {
        if let Rule::Ca(Bound { value: Authority::File(PemFile(own)), .. })
        | Rule::ClientCert(Bound { value: PemFile(own), .. })
        | Rule::ClientKey(Bound { value: PemFile(own), .. }) = &mut self
        {
            *own = file;
        }
        self
    }

    /// What keeps this rule out of the policy, where nothing may depend on the working directory's files.
    pub(crate) fn unsettled(&self) -> Option<&'static str> {
        match self {
            Rule::SignedBy(Signer::File(_)) => Some("write the key itself, as `tfwasm grant --signed-by` does"),
            _ => self.pem_file().filter(|file| !file.is_absolute()).map(|_| "write the file's absolute path"),
        }
    }
}

impl Grant {
    /// Whether it would mean something else in another working directory.
    pub fn is_relative(&self, facts: &impl Facts) -> bool {
        match &self.rule {
            Rule::Run(line) => line.is_relative(facts),
            Rule::Unix(socket) => socket.0.is_relative(),
            rule => rule.path().is_some_and(crate::GrantedPath::is_relative),
        }
    }
}

impl Grants {
    /// The keys, roots and scripts that `grant`, which is one of these, names.
    pub fn files_to_pin(&self, grant: &Grant, facts: &impl Facts) -> Vec<PathBuf> {
        self.files_of(grant, facts).into_iter().map(|(file, _)| file).collect()
    }

    /// A file of `grant` that is not as it was when a project was approved. `digest` reads one.
    pub fn changed_file(
        &self,
        grant: &Grant,
        facts: &impl Facts,
        digest: impl Fn(&Path) -> Option<Digest>,
    ) -> Option<PathBuf> {
        let pinned = |file: &Path| {
            self.approved.iter().find_map(|it| {
                if let Rule::Pin(pin) = &it.rule { (pin.file == file).then_some(pin.digest) } else { None }
            })
        };
        // A file that came later may be the program's own output, unless it is plainly code.
        let has_changed =
            |(file, is_code): &(PathBuf, bool)| pinned(file).map_or(*is_code, |pinned| digest(file) != Some(pinned));
        self.approved
            .contains(grant)
            .then(|| self.files_of(grant, facts).into_iter().find(has_changed))?
            .map(|(file, _)| file)
    }

    fn files_of(&self, grant: &Grant, facts: &impl Facts) -> Vec<(PathBuf, bool)> {
        match &grant.rule {
            Rule::Run(line) => line.scripts(Surroundings { grants: self, untrusted: &[] }, facts),
            rule => rule.pem_file().into_iter().map(|file| (file.into(), true)).collect(),
        }
    }
}
