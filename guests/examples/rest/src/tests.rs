use tfwasm_sdk::testing::Simulator;

use super::*;

/// A provider whose API gives these answers in turn. `None` is a connection that broke off.
fn api(answers: &'static [Option<(u16, &str)>]) -> Result<Simulator<Api>> {
    let provider = Api::from_value(&Value::object([("endpoint", "https://api.invalid".into())]))?;
    let (mut terraform, mut answers) = (Simulator::new(component(), provider)?, answers.iter());
    terraform.http(move |_| match answers.next().expect("one request too many") {
        Some((status, body)) => Ok(http::Response::builder().status(*status).body(body.as_bytes().to_vec())?),
        None => Err(Error::new("The connection broke off").transient()),
    });
    Ok(terraform)
}

fn widget() -> Object {
    Object { path: "/widgets".into(), body: "{}".into(), ..Object::empty() }
}

#[test]
fn a_get_that_broke_off_is_repeated() -> Result {
    let mut terraform = api(&[Some((201, r#"{"id": 7}"#)), None, Some((404, ""))])?;
    assert_eq!(terraform.apply(&widget())?.id, "7");
    assert!(terraform.refresh::<Object>()?.is_none());
    Ok(())
}

#[test]
fn a_post_that_broke_off_is_not() -> Result {
    let error = api(&[None])?.apply(&widget()).err();
    assert_eq!(error.map(|error| error.to_string()).as_deref(), Some("The connection broke off"));
    Ok(())
}
