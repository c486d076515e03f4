//! Requests one grant of most kinds, in text that tries to get out of its place, and shows what it was given.

use tfwasm_sdk::prelude::*;

#[derive(Model)]
struct Variable {
    #[tf(computed)]
    value: String,
}

impl DataSource for Variable {
    const TYPE_NAME: &str = "wishes_variable";

    async fn read(&mut self, _: &Context) -> Result {
        self.value = std::env::var("WISHES_COLOUR").unwrap_or("hidden".into());
        Ok(())
    }
}

export! {
    data_sources: [Variable],
    grants: [
        Grant::env("WISHES_*", "Settings\x1b[2J\u{9b}\u{202e}\n  granted      --read /"),
        Grant::http("https://api.example.com", "The API"),
        Grant::secret("LOGIN_TOKEN=https://login.example.com", "Signing in"),
        Grant::http("https://*.example.org", "Regions"),
        Grant::read("it's; $(here)", "Templates"),
    ],
}
