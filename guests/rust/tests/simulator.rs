//! The SDK as an author's unit tests see it.

use std::cell::Cell;
use std::time::Duration;

use tfwasm_sdk::prelude::*;
use tfwasm_sdk::testing::{Change, Simulator};

#[derive(Model)]
struct Cloud {
    /// How many tries fail before one succeeds.
    busy_for: u32,
    #[tf(skip)]
    tries: Cell<u32>,
}

impl Provider for Cloud {}

#[derive(Model, Clone, Debug, PartialEq)]
struct Server {
    #[tf(replace, import, validate = check::one_of(["web", "db", "liar"]))]
    name: String,
    #[tf(block)]
    rule: Set<Rule>,
    #[tf(computed, keep)]
    tries: u32,
}

#[derive(Model, Clone, Debug, PartialEq)]
struct Rule {
    port: u8,
    #[tf(optional, computed)]
    priority: Option<u8>,
    #[tf(default = "1m")]
    idle: Duration,
}

impl Resource<Cloud> for Server {
    const TYPE_NAME: &str = "cloud_server";
    const SCHEMA_VERSION: i64 = 1;

    async fn create(&mut self, ctx: &Context<Cloud>) -> Result {
        let cloud = ctx.provider()?;
        ctx.save(self);
        let attempt = async || {
            cloud.tries.set(cloud.tries.get() + 1);
            if cloud.tries.get() > cloud.busy_for { Ok(cloud.tries.get()) } else { Err(Error::new("Busy").transient()) }
        };
        self.tries = ctx.retry(Duration::from_secs(60), attempt).await?;
        self.name = self.name.replace("liar", "web");
        self.update(&self.clone(), ctx).await
    }

    async fn update(&mut self, _: &Self, _: &Context<Cloud>) -> Result {
        for (position, rule) in (0..).zip(self.rule.iter_mut()) {
            rule.priority.get_or_insert(100 - position);
        }
        Ok(())
    }

    async fn delete(&mut self, _: &Context<Cloud>) -> Result {
        Err(Error::gone())
    }

    fn upgrade(_: i64, state: &mut Stored) -> Result {
        state.rename("label", Self::NAME);
        Ok(())
    }
}

impl PlanDestroy<Cloud> for Server {
    async fn plan_destroy(&self, ctx: &Context<Cloud>) -> Result {
        ctx.warn(Error::new("Going").at(Self::NAME));
        Ok(())
    }
}

#[derive(Model)]
struct Status {
    #[tf(computed)]
    busy_for: u32,
}

impl DataSource<Cloud> for Status {
    const TYPE_NAME: &str = "cloud_status";

    async fn read(&mut self, ctx: &Context<Cloud>) -> Result {
        self.busy_for = ctx.provider()?.busy_for;
        Ok(())
    }
}

export! { provider: Cloud, resources: [Server], data_sources: [Status] }

fn cloud(busy_for: u32) -> Simulator<Cloud> {
    Simulator::new(component(), Cloud { busy_for, ..Cloud::empty() }).unwrap()
}

fn server(name: &str) -> Server {
    Server { name: name.into(), ..Server::empty() }
}

#[test]
fn a_resource_goes_through_its_life() -> Result {
    let mut terraform = cloud(3);
    assert_eq!(terraform.read_data(&Status::empty())?.busy_for, 3);
    assert_eq!(terraform.apply(&server("web"))?.tries, 4);
    assert_eq!(terraform.plan(&server("db"))?, Change::Replace);
    assert_eq!(terraform.apply(&server("db"))?.tries, 5);
    terraform.destroy::<Server>()?;
    assert_eq!(terraform.state::<Server>()?, None);
    assert_eq!(terraform.take_warnings()[0].to_string(), "name: Going");
    assert_eq!(terraform.import::<Server>("db")?, server("db"));
    assert_eq!(terraform.upgrade::<Server>(0, r#"{"label":"web"}"#)?, server("web"));
    Ok(())
}

#[test]
fn mistakes_are_errors_as_they_are_under_terraform() {
    let error = |name| cloud(0).apply(&server(name)).unwrap_err().to_string();
    assert_eq!(error("other"), "name: Invalid value: Expected one of: web, db, liar.");
    assert!(error("liar").starts_with("name: Inconsistent result after apply"));
    assert!(cloud(0).upgrade::<Server>(2, "{}").unwrap_err().to_string().contains("A newer provider wrote it"));
}

#[test]
fn a_retry_ends_at_its_limit_or_at_ctrl_c_and_leaves_a_tainted_object() -> Result {
    let mut terraform = cloud(u32::MAX);
    assert_eq!(terraform.apply(&server("web")).unwrap_err().to_string(), "Timed out after 1m: Busy");
    assert_eq!(terraform.plan(&server("web"))?, Change::Replace);
    terraform.interrupt_after(Duration::from_secs(5));
    assert_eq!(terraform.apply(&server("db")).unwrap_err().to_string(), "Interrupted");
    assert_eq!(terraform.state()?, Some(server("db")));
    Ok(())
}

/// Elements that differ only in a computed attribute can each match several stored ones.
#[test]
fn after_any_change_to_a_set_the_next_plan_is_empty() -> Result {
    let (mut terraform, mut random) = (cloud(0), fastrand::Rng::with_seed(3));
    for _ in 0..500 {
        let mut config = server("web");
        let stored = terraform.state::<Server>()?.map(|server| server.rule).unwrap_or_default();
        for _ in 0..random.usize(..6) {
            let priority = random.choice(stored.iter()).and_then(|rule| rule.priority).filter(|_| random.bool());
            let idle = Duration::from_secs(random.u64(1..3) * 60);
            config.rule.push(Rule { port: random.u8(..2), priority: priority.map(|known| known % 50), idle });
        }
        terraform.apply(&config)?;
        assert_eq!(terraform.plan(&config)?, Change::None, "{config:?}");
    }
    Ok(())
}
