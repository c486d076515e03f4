//! What a project's file would put in the policy, and how that differs from what is there.

use std::fmt;

use anyhow::{Context, Result, ensure};
use tfwasm_contract::{Address, Digest, text};
use tfwasm_machine::settle;
use tfwasm_package::Package;
use tfwasm_package::signatures::check_key;
use tfwasm_policy::{Entries, Grant, Grants, Pin, Place, Policy, Rule, RuleKind, vet};

use crate::Project;
use crate::lock_file::Locked;

/// A request, held against the last approval.
pub struct Review {
    /// What approving it records.
    pub request: Entries,
    pub approved: Entries,
    /// The operator's own grants in this folder, which an approved component gets too.
    own: Vec<(Address, Grant)>,
}

impl Project {
    /// The file's grants, as the policy would hold them.
    pub fn settled_grants(&self, address: &Address) -> Result<Vec<Grant>> {
        self.file.grants(address).into_iter().map(|grant| settle(grant, &self.machine)).collect()
    }

    /// Reads each file that is to be pinned once, so that what is shown is what gets approved.
    pub fn review(&self, policy: &Policy) -> Result<Review> {
        let mut request = Entries::new();
        for address in self.file.providers.keys() {
            let entry = self.request_of(address);
            let entry =
                entry.with_context(|| format!("cannot use what {} asks for {address}", self.file.path.display()))?;
            request.extend((!entry.is_empty()).then(|| (address.clone(), entry)));
        }
        let here = Place::Folder(self.folder().into());
        let own = policy.entries().filter(|(place, ..)| **place == here);
        let own = own.flat_map(|(_, address, grants)| grants.iter().map(|grant| (address.clone(), grant.clone())));
        Ok(Review { request, approved: policy.approval(self.folder()), own: own.collect() })
    }

    fn request_of(&self, address: &Address) -> Result<Vec<Grant>> {
        let (origin, grants) = (&self.file.providers[address], self.settled_grants(address)?);
        let identity = [origin.summary().map(Rule::Origin), origin.digest.map(Rule::Component)];
        let mut entry: Vec<Grant> = identity.into_iter().flatten().map(Grant::from).collect();
        let held = Grants::from_iter(grants.clone());
        for grant in grants {
            grant.rule.signing_key().map(check_key).transpose()?;
            let pin = |file: std::path::PathBuf| {
                let digest = Digest::of_file(&file).with_context(|| format!("cannot read {}", file.display()))?;
                Grant::parse(RuleKind::Pin, &Pin { file, digest }.to_string())
            };
            let pins = held.files_to_pin(&grant, &self.machine).into_iter().map(pin).collect::<Result<Vec<_>>>()?;
            for rule in [grant].into_iter().chain(pins) {
                // As in the policy, a later spelling of a rule takes the place of an earlier one.
                entry.retain(|earlier| earlier.rule != rule.rule);
                entry.push(rule);
            }
        }
        Ok(entry)
    }

    /// Refuses a new grant that the sandbox would refuse at each use.
    pub fn vet(&self, review: &Review) -> Result<()> {
        review.added().try_for_each(|(address, grant)| {
            let others: Grants = review.request[address].iter().filter(|other| *other != grant).cloned().collect();
            vet(grant, &others, &self.machine)
                .with_context(|| format!("{} cannot be approved for {address}", self.file.path.display()))
        })
    }

    /// For a command that approves its own edits, and must not approve another's with them.
    pub fn ensure_approved(&self, policy: &Policy) -> Result<()> {
        if self.file.exists() {
            let review = self.review(policy)?;
            ensure!(
                review.is_empty(),
                "{} has changes that you have not approved:\n{review}Run `tfwasm sync` there first.",
                self.file.path.display()
            );
        }
        Ok(())
    }

    /// The locked providers that are components of the file, the fence or `approval`. After a revert they are native already.
    pub fn moved(&self, approval: &Entries) -> Result<Vec<Address>> {
        let (fence, pins) = (&self.fence()?.module, self.pins()?);
        let approved = approval.iter().flat_map(|(address, grants)| {
            grants.iter().filter_map(move |grant| Some((address, grant.rule.component()?)))
        });
        let ours = Vec::from_iter(self.file.components().map(|(address, _, digest)| (address, digest)).chain(approved));
        let is_moved = |locked: &Locked| {
            let hash = |(address, digest): &(&Address, Digest)| {
                Package::lock_hash_for_project(address, &locked.version, *digest)
            };
            ours.iter().flat_map(hash).any(|hash| locked.hashes.contains(&hash))
                || locked.hashes.iter().any(|hash| fence.contains(hash) && pins.iter().all(|pin| pin.hash != *hash))
        };
        let moved = self.lock.providers.iter().filter(|(_, locked)| is_moved(locked));
        Ok(moved.map(|(address, _)| address.clone()).collect())
    }

    /// What `--yes` alone does not approve or hand to new code: programs, their scripts, sockets, and what is forced.
    pub fn weighty<'a>(&self, review: &'a Review) -> Vec<(&'a Address, &'a Grant)> {
        let is_script = |address: &Address, pin: &Pin| {
            let held: Grants = review.request[address].iter().cloned().collect();
            let mut programs = held.iter().filter(|grant| matches!(grant.rule, Rule::Run(_)));
            programs.any(|grant| held.files_to_pin(grant, &self.machine).contains(&pin.file))
        };
        let is_weighty = |(address, grant): &(&Address, &Grant)| match &grant.rule {
            Rule::Run(_) | Rule::Unix(_) => true,
            Rule::Pin(pin) => is_script(address, pin),
            _ => grant.force,
        };
        review.added().chain(review.inherited()).filter(is_weighty).collect()
    }
}

impl Review {
    pub fn is_empty(&self) -> bool {
        self.added().chain(self.removed()).next().is_none()
    }

    pub fn added(&self) -> impl Iterator<Item = (&Address, &Grant)> {
        only_in(&self.request, &self.approved)
    }

    pub fn had_a_component(&self, address: &Address) -> bool {
        self.approved.get(address).into_iter().flatten().any(|grant| matches!(grant.rule, Rule::Component(_)))
    }

    /// It takes approval too, since a rule such as `ca` or `hide-file` narrows the others.
    fn removed(&self) -> impl Iterator<Item = (&Address, &Grant)> {
        only_in(&self.approved, &self.request)
    }

    /// The grants that stay, of each provider whose code would be other than it was.
    fn inherited(&self) -> impl Iterator<Item = (&Address, &Grant)> {
        let has_other_code = |address: &Address| {
            let mut changes = self.added().chain(self.removed());
            changes.any(|(of, grant)| of == address && matches!(grant.rule, Rule::Component(_) | Rule::SignedBy(_)))
        };
        self.request.iter().filter(move |(address, _)| has_other_code(address)).flat_map(|(address, asked)| {
            let kept = self.approved.get(address).into_iter().flatten().filter(|it| asked.contains(it));
            let own = self.own.iter().filter(|(other, _)| other.overlaps(address)).map(|(_, grant)| grant);
            kept.chain(own).filter(|grant| grant.rule.is_access()).map(move |grant| (address, grant))
        })
    }

    /// Whether all that changed is which release a provider is, and each such provider has an approved key.
    pub fn is_only_releases_of_known_signers(&self) -> bool {
        self.added().chain(self.removed()).all(|(address, grant)| {
            let has_key = self.approved.get(address).into_iter().flatten().any(|it| it.rule.signing_key().is_some());
            let has_new_bytes = self.added().any(|(of, it)| of == address && matches!(it.rule, Rule::Component(_)));
            has_key && has_new_bytes && matches!(grant.rule, Rule::Origin(_) | Rule::Component(_))
        })
    }

    /// One line of a review.
    pub fn describe(grant: &Grant) -> String {
        match &grant.rule {
            Rule::Origin(summary) => summary.clone(),
            Rule::Component(digest) => format!("component {digest}"),
            Rule::Pin(Pin { file, digest }) => {
                format!("{} with the contents {digest}", text::line(&file.to_string_lossy()))
            }
            _ => grant.to_string(),
        }
    }
}

fn only_in<'a>(these: &'a Entries, others: &'a Entries) -> impl Iterator<Item = (&'a Address, &'a Grant)> {
    let all = these.iter().flat_map(|(address, grants)| grants.iter().map(move |grant| (address, grant)));
    all.filter(|(address, grant)| others.get(*address).is_none_or(|others| !others.contains(grant)))
}

/// New bytes are shown with the grants that they would inherit.
impl fmt::Display for Review {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut lines: Vec<_> = self.removed().map(|it| (it, '-')).chain(self.added().map(|it| (it, '+'))).collect();
        lines.extend(self.inherited().map(|it| (it, '=')));
        lines.sort_by_key(|((address, _), _)| *address);
        for provider in lines.chunk_by(|((a, _), _), ((b, _), _)| a == b) {
            writeln!(f, "{}", provider[0].0.0)?;
            provider.iter().try_for_each(|((_, grant), mark)| writeln!(f, "  {mark} {}", Review::describe(grant)))?;
        }
        Ok(())
    }
}
