use tfwasm_sdk::testing::{Change, Simulator};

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

#[test]
fn keys_that_the_api_adds_inside_a_list_are_not_drift() -> Result {
    let mut terraform = api(&[
        Some((201, r#"{"id": 7}"#)),
        Some((200, r#"{"id": 7, "parts": [{"size": 1, "serial": 9}]}"#)),
        Some((200, r#"{"id": 7, "parts": [{"size": 1}, {"size": 2}]}"#)),
    ])?;
    let config = Object { body: r#"{"parts": [{"size": 1}]}"#.into(), ..widget() };
    terraform.apply(&config)?;
    for change in [Change::None, Change::Update] {
        terraform.refresh::<Object>()?;
        assert_eq!(terraform.plan(&config)?, change);
    }
    Ok(())
}

/// The pauses leave room for 18 tries. Another, at the deadline itself, would be abandoned at once.
#[test]
fn an_api_that_stays_busy_is_quoted_and_not_asked_at_the_deadline() -> Result {
    let error = api(&[Some((503, "busy")); 18])?.apply(&widget()).err().ok_or("The create succeeded")?.to_string();
    assert!(error.starts_with("Timed out after 2m: POST /widgets failed with 503"), "{error}");
    Ok(())
}
