//! A resource that fails where it is told to.

use std::time::Duration;

use tfwasm_sdk::prelude::*;

use crate::{Kit, record};

#[derive(Choice, Clone, Copy, PartialEq)]
enum Step {
    Create,
    Update,
    Delete,
}

#[derive(Choice)]
enum Manner {
    Error,
    Panic,
    /// Waits until it is interrupted.
    Hang,
    /// Waits until this many have started, and succeeds.
    MeetTen,
}

#[derive(Model)]
pub struct Flaky {
    fail_in: Option<Step>,
    #[tf(default = Manner::Error)]
    manner: Manner,
    #[tf(default)]
    saves: bool,
    #[tf(computed)]
    progress: String,
}

impl Flaky {
    async fn run(&mut self, step: Step, ctx: &Context<Kit>) -> Result {
        self.progress = format!("half of {}", step.as_str());
        if self.saves {
            ctx.save(self);
        }
        if self.fail_in == Some(step) {
            match self.manner {
                Manner::Error => bail!("The {} broke off", step.as_str()),
                Manner::Panic => lose_nerve(),
                Manner::Hang => {
                    record("waiting")?;
                    ctx.sleep(Duration::from_secs(3600)).await?;
                }
                Manner::MeetTen => {
                    record("waiting")?;
                    let all_started = async || Ok(std::fs::read_to_string("data/events")?.lines().count() >= 10);
                    ctx.wait_until("the others", Duration::from_secs(120), all_started).await?;
                }
            }
        }
        self.progress = format!("all of {}", step.as_str());
        Ok(())
    }
}

#[inline(never)]
fn lose_nerve() {
    panic!("lost its nerve");
}

impl Resource<Kit> for Flaky {
    const TYPE_NAME: &str = "kit_flaky";

    async fn create(&mut self, ctx: &Context<Kit>) -> Result {
        self.run(Step::Create, ctx).await
    }

    async fn update(&mut self, _: &Self, ctx: &Context<Kit>) -> Result {
        self.run(Step::Update, ctx).await
    }

    async fn delete(&mut self, ctx: &Context<Kit>) -> Result {
        self.run(Step::Delete, ctx).await
    }
}
