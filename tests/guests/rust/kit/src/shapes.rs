//! A resource with every kind of field.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tfwasm_sdk::prelude::*;

use crate::Kit;

/// Holds **everything**.
#[derive(Model)]
#[tf(at_least_one_of(note, title))]
pub struct Shapes {
    /// Any text.
    note: Option<String>,
    /// The "API" stores it in lower case.
    #[tf(equivalent = |a: &String, b: &String| a.eq_ignore_ascii_case(b))]
    title: Option<String>,
    #[tf(sensitive, conflicts_with = title, requires = note)]
    secret: Option<String>,
    exact: Option<Number>,
    ratio: Option<f64>,
    /// It can grow in place, but not shrink.
    #[tf(default = 10, replace_if = |old: &u8, new: &u8| new < old)]
    disk: u8,
    #[tf(default = "5m")]
    patience: Duration,
    #[tf(name = "type", default = Kind::ReadOnly)]
    kind: Kind,
    anything: Option<Dynamic>,
    #[tf(validate = check::each(check::length(1..)), validate = check::unique)]
    words: Option<Vec<String>>,
    #[tf(equivalent = |a: &Vec<String>, b: &Vec<String>| BTreeSet::from_iter(a) == BTreeSet::from_iter(b))]
    unordered: Option<Vec<String>>,
    pauses: Option<Vec<Duration>>,
    #[tf(equivalent = |a: &Vec<Rule>, b: &Vec<Rule>| a.iter().map(|it| it.port).eq(b.iter().map(|it| it.port)))]
    by_port: Option<Vec<Rule>>,
    tags: Option<BTreeSet<String>>,
    #[tf(optional, computed, replace)]
    zone: Option<String>,
    main: Option<Rule>,
    by_name: Option<BTreeMap<String, Rule>>,
    ordered: Option<Vec<Rule>>,
    #[tf(block)]
    rule: Set<Rule>,
    #[tf(block, max_items = 2)]
    volume: Vec<Volume>,
    #[tf(block)]
    boot: Option<Volume>,
    #[tf(block)]
    mount: BTreeMap<String, Volume>,
    #[tf(computed)]
    revision: u32,
}

#[derive(Choice)]
enum Kind {
    ReadOnly,
    #[tf(name = "rw")]
    ReadWrite,
}

#[derive(Model)]
#[tf(validate = Rule::check)]
struct Rule {
    #[tf(validate = check::between(1..=9999))]
    port: u16,
    #[tf(default = "tcp")]
    protocol: String,
    #[tf(default = "1m")]
    idle: Duration,
    #[tf(computed, keep)]
    id: String,
}

impl Rule {
    fn check(&self) -> Result {
        if self.protocol == "icmp" { Err(Error::new("ICMP has no ports").at(Self::PORT)) } else { Ok(()) }
    }
}

#[derive(Model)]
struct Volume {
    #[tf(replace)]
    device: Option<String>,
    label: Option<String>,
    #[tf(write_only)]
    key: Option<String>,
    #[tf(computed, may_be_empty)]
    is_encrypted: bool,
}

impl Shapes {
    fn store(&mut self) -> Result {
        self.revision += 1;
        self.title = self.title.as_deref().map(str::to_lowercase);
        self.zone.get_or_insert_with(|| "chosen".into());
        let rules = self.main.iter_mut().chain(self.rule.iter_mut()).chain(self.ordered.iter_mut().flatten());
        let rules = rules.chain(self.by_port.iter_mut().flatten());
        for rule in rules.chain(self.by_name.iter_mut().flat_map(BTreeMap::values_mut)) {
            if rule.id.is_empty() {
                rule.id = format!("{}-{}", rule.port, self.revision);
            }
        }
        for volume in self.volume.iter_mut().chain(&mut self.boot).chain(self.mount.values_mut()) {
            volume.is_encrypted = volume.key.is_some();
        }
        Ok(())
    }
}

impl Resource<Kit> for Shapes {
    const TYPE_NAME: &str = "kit_shapes";

    async fn create(&mut self, _: &Context<Kit>) -> Result {
        self.store()
    }

    async fn read(&mut self, _: &Context<Kit>) -> Result {
        self.title = self.title.as_deref().map(str::to_lowercase);
        self.rule.reverse();
        Ok(())
    }

    async fn update(&mut self, _: &Self, _: &Context<Kit>) -> Result {
        self.store()
    }

    async fn delete(&mut self, _: &Context<Kit>) -> Result {
        Ok(())
    }

    fn validate(config: &Draft<Self>, ctx: &Context<Kit>) -> Result {
        if config.known(Self::DISK) > Some(200) {
            ctx.warn(Error::new("That disk is costly").at(Self::DISK));
        }
        Ok(())
    }
}

impl PlanDestroy<Kit> for Shapes {
    async fn plan_destroy(&self, ctx: &Context<Kit>) -> Result {
        ctx.warn(format!("Revision {} will be lost", self.revision));
        Ok(())
    }
}
