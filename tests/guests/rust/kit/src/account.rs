//! A resource with a past: older schemas, an older identity, and other types that become it.

use tfwasm_sdk::prelude::*;

use crate::{Kit, Meta};

macro_rules! account {
    ($name:ident) => {
        #[derive(Model)]
        pub struct $name {
            #[tf(identity)]
            name: String,
            #[tf(identity, default = "north")]
            region: String,
            #[tf(default = 1)]
            quota: u32,
            #[tf(default)]
            admin: bool,
            groups: Option<Vec<String>>,
            labels: Option<std::collections::BTreeMap<String, String>>,
            #[tf(deprecated = "Use `quota`.")]
            size: Option<u32>,
            #[tf(write_only)]
            password: Option<String>,
            /// Makes the plan need the provider.
            check_at_plan: Option<bool>,
            #[tf(computed)]
            password_length: Option<usize>,
            #[tf(computed, keep)]
            created_by: String,
            #[tf(computed, keep)]
            module: Option<String>,
            /// Counted in private state.
            #[tf(computed)]
            writes: u32,
        }
    };
}

account!(Account);
account!(Alias);

impl Account {
    fn write(&mut self, ctx: &Context<Kit>) -> Result {
        self.password_length = self.password.as_ref().map(String::len);
        self.writes = ctx.private::<u32>("writes")?.unwrap_or(0) + 1;
        ctx.set_private("writes", self.writes)
    }
}

impl Resource<Kit> for Account {
    const TYPE_NAME: &str = "kit_account";
    const SCHEMA_VERSION: i64 = 2;
    const IDENTITY_VERSION: i64 = 1;

    async fn create(&mut self, ctx: &Context<Kit>) -> Result {
        self.created_by = ctx.provider()?.token.clone();
        self.module = ctx.meta::<Meta>()?.map(|meta| meta.module_name);
        self.write(ctx)
    }

    async fn read(&mut self, ctx: &Context<Kit>) -> Result {
        // Careless on purpose: without the provider, it takes the object for gone.
        ctx.provider().map_err(|_| Error::gone())?;
        match self.name.as_str() {
            "missing" => return Err(Error::gone()),
            "fickle" => self.name = "another".into(),
            "old" => (self.size, self.quota) = (Some(5), 5),
            _ => {}
        }
        Ok(())
    }

    async fn update(&mut self, _: &Self, ctx: &Context<Kit>) -> Result {
        self.write(ctx)
    }

    async fn delete(&mut self, _: &Context<Kit>) -> Result {
        Ok(())
    }

    /// `name`, or `name+alias`.
    async fn import(&mut self, id: &str, ctx: &Context<Kit>) -> Result {
        ctx.provider()?;
        let mut names = id.split('+').map(String::from);
        self.name = names.next().unwrap_or_default();
        names.for_each(|name| ctx.also_import(&Alias { name, ..Alias::empty() }));
        Ok(())
    }

    async fn plan(plan: &mut Plan<Self>, ctx: &Context<Kit>) -> Result {
        if plan.known(Self::CHECK_AT_PLAN) == Some(Some(true)) {
            ctx.provider()?;
        }
        Ok(())
    }

    fn upgrade(from: i64, state: &mut Stored) -> Result {
        match from {
            0 => state.rename("login", Self::NAME),
            _ => state.set(Self::QUOTA, state.get::<u32>("quota_dozens")? * 12),
        }
        Ok(())
    }

    fn upgrade_identity(_: i64, identity: &mut Stored) -> Result {
        let path: String = identity.get("path")?;
        let (region, name) = path.split_once('/').ok_or("The path has no region")?;
        identity.set(Self::REGION, region);
        identity.set(Self::NAME, name);
        Ok(())
    }

    fn generate_config(&self, config: &mut Draft<Self>) -> Result {
        config.set(Self::GROUPS, Some(vec![format!("generated-for-{}", self.name)]));
        Ok(())
    }
}

impl MoveFrom<Kit> for Account {
    fn move_from(source: MoveSource, _: &Context<Kit>) -> Result<Option<Self>> {
        if source.type_name != "null_resource" {
            return Ok(None);
        }
        let mut triggers: std::collections::BTreeMap<String, String> = source.state.get("triggers")?;
        let name = triggers.remove("name").ok_or("The triggers have no name")?;
        Ok(Some(Self { name, created_by: source.provider, ..Self::empty() }))
    }
}

impl Resource<Kit> for Alias {
    const TYPE_NAME: &str = "kit_alias";

    async fn create(&mut self, _: &Context<Kit>) -> Result {
        Ok(())
    }

    async fn delete(&mut self, _: &Context<Kit>) -> Result {
        Ok(())
    }
}

/// Finds accounts without end, unless `total` is set.
#[derive(Model)]
pub struct Search {
    #[tf(validate = check::length(1..))]
    prefix: String,
    total: Option<usize>,
}

impl List<Kit> for Search {
    type Resource = Account;

    async fn list(&self, results: &mut Results<Account>, _: &Context<Kit>) -> Result {
        for index in 0..self.total.unwrap_or(usize::MAX) {
            let account = Account { name: format!("{}{index}", self.prefix), quota: 7, ..Account::empty() };
            results.send(format!("Account {index}"), &account).await?;
        }
        Ok(())
    }
}
