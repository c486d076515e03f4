use tfwasm_sdk::prelude::*;

#[cfg(test)]
mod tests;

/// A greeting. It lives only in the state, until these methods call an API.
#[derive(Model, Debug, PartialEq)]
struct Greeting {
    /// Who is greeted. It is also the id to import by.
    #[tf(identity, import, validate = check::length(1..=64))]
    name: String,
    /// The word before the name.
    #[tf(default = "Hello")]
    salutation: String,
    /// The whole greeting.
    #[tf(computed)]
    message: String,
}

impl Resource for Greeting {
    const TYPE_NAME: &str = "hello_greeting";

    async fn create(&mut self, ctx: &Context) -> Result {
        log::info!("greeting {}", self.name);
        self.read(ctx).await
    }

    // For an object that no longer exists, return `Err(Error::gone())`.
    async fn read(&mut self, _: &Context) -> Result {
        self.message = format!("{}, {}!", self.salutation, self.name);
        Ok(())
    }

    async fn update(&mut self, prior: &Self, ctx: &Context) -> Result {
        log::info!("{} becomes {}", prior.salutation, self.salutation);
        self.read(ctx).await
    }

    async fn delete(&mut self, _: &Context) -> Result {
        Ok(())
    }
}

export! {
    resources: [Greeting],
}
