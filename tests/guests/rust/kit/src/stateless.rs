//! A data source, an ephemeral resource, an action and functions.

use std::time::Duration;

use tfwasm_sdk::prelude::*;

use crate::{Kit, Meta, record};

#[derive(Model)]
pub struct Caller {
    #[tf(default = "Dear")]
    salutation: String,
    #[tf(computed)]
    text: String,
}

impl DataSource<Kit> for Caller {
    const TYPE_NAME: &str = "kit_caller";

    async fn read(&mut self, ctx: &Context<Kit>) -> Result {
        let module = ctx.meta::<Meta>()?.map_or("root".into(), |meta| meta.module_name);
        self.text = format!("{} {} of {module}", self.salutation, ctx.provider()?.token);
        Ok(())
    }
}

#[derive(Model)]
pub struct Lease {
    #[tf(validate = check::length(1..))]
    name: String,
    #[tf(computed, sensitive)]
    secret: String,
    #[tf(computed)]
    renewals: u32,
    #[tf(skip)]
    is_connected: bool,
}

impl Ephemeral<Kit> for Lease {
    const TYPE_NAME: &str = "kit_lease";

    async fn open(&mut self, ctx: &Context<Kit>) -> Result {
        self.secret = format!("{}-{}", self.name, ctx.provider()?.token);
        self.is_connected = true;
        ctx.set_private("handle", 42)?;
        record(&format!("open {}", self.name))
    }

    fn renew_after(&self) -> Option<Duration> {
        (self.renewals == 0).then_some(Duration::from_millis(50))
    }

    async fn renew(&mut self, _: &Context<Kit>) -> Result {
        self.renewals += 1;
        record(&format!("renew {}", self.name))
    }

    async fn close(&mut self, ctx: &Context<Kit>) -> Result {
        assert!(self.is_connected);
        record(&format!("close {} {:?}", self.name, ctx.private::<u8>("handle")?))
    }
}

#[derive(Model)]
pub struct Notify {
    #[tf(validate = check::length(1..))]
    message: String,
}

impl Action<Kit> for Notify {
    const TYPE_NAME: &str = "kit_notify";

    async fn plan(config: &Draft<Self>, ctx: &Context<Kit>) -> Result {
        ctx.provider()?;
        if config.known(Self::MESSAGE).is_some_and(|message| message == "spam") {
            bail!("No spam");
        }
        Ok(())
    }

    /// Ends only once someone who has seen its progress makes the file `data/seen`.
    async fn invoke(&self, progress: &Progress, ctx: &Context<Kit>) -> Result {
        progress.send(format!("sending {}", self.message)).await;
        ctx.wait_until("a reader", Duration::from_secs(120), async || Ok(std::fs::exists("data/seen")?)).await?;
        record(&format!("sent {}", self.message))
    }
}

/// Joins words.
///
/// With no separator, it uses a space.
#[function]
pub fn join(
    /// Goes between the words.
    separator: Option<String>,
    #[tf(variadic, validate = check::length(1..))] words: Vec<String>,
) -> String {
    words.join(separator.as_deref().unwrap_or(" "))
}

#[function]
pub fn echo(value: Option<Dynamic>) -> Option<Dynamic> {
    value
}

#[function(name = "half")]
pub fn halve(number: i64) -> Result<i64> {
    if number % 2 == 0 { Ok(number / 2) } else { Err(Error::new("It is odd").at("number")) }
}
