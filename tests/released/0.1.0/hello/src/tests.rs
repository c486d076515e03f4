use tfwasm_sdk::testing::{Acceptance, Change, Simulator};

use super::*;

#[test]
fn a_greeting_is_created_updated_and_imported() -> Result {
    let mut terraform = Simulator::new(component(), ())?;
    let mut config = Greeting::empty();
    config.name = "world".into();

    let created = terraform.apply(&config)?;
    assert_eq!(created.message, "Hello, world!");
    assert_eq!(terraform.plan(&config)?, Change::None);
    assert_eq!(terraform.import::<Greeting>("world")?, created);

    config.salutation = "Goodbye".into();
    assert_eq!(terraform.plan(&config)?, Change::Update);
    assert_eq!(terraform.apply(&config)?.message, "Goodbye, world!");
    terraform.destroy::<Greeting>()
}

#[test]
#[ignore = "needs tfwasm and terraform on PATH: run `cargo test -- --ignored`"]
fn a_greeting_works_under_the_real_cli() {
    let session = Acceptance::new("local/hello").start();
    let address = "hello_greeting.a";

    session.apply(r#"resource "hello_greeting" "a" { name = "world" }"#);
    let attributes = session.attributes(address);
    assert_eq!(attributes["message"], "Hello, world!".into());
    session.assert_import(address, "world", &[]);
}
