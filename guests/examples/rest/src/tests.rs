use tfwasm_sdk::testing::{Acceptance, Change, Simulator};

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

#[test]
fn a_widget_is_sent_as_json_and_imported_by_its_id() -> Result {
    let provider = Api::from_value(&Value::object([("endpoint", "https://api.invalid".into())]))?;
    let mut terraform = Simulator::new(component(), provider)?;
    terraform.http(|request| {
        if request.method() == "POST" {
            assert_eq!(request.body(), br#"{"name":"gear","tags":["new"]}"#);
        }
        Ok(http::Response::new(br#"{"id": "7", "name": "gear", "tags": ["new"]}"#.into()))
    });
    let config = Widget { name: "gear".into(), tags: Set(vec!["new".into()]), ..Widget::empty() };
    assert_eq!(terraform.apply(&config)?.id, "7");
    assert_eq!(terraform.import::<Widget>("7")?.name, "gear");
    assert_eq!(terraform.plan(&config)?, Change::None);
    Ok(())
}

#[test]
#[ignore = "needs tfwasm, terraform, an API at REST_ENDPOINT, and the last release in REST_RELEASE"]
fn a_widget_outlives_an_upgrade_under_the_real_cli() {
    let [endpoint, release] = ["REST_ENDPOINT", "REST_RELEASE"].map(|name| std::env::var(name).expect(name));
    let config = |name: &str, tag: &str| {
        let widget = format!("resource \"rest_widget\" \"a\" {{\n name = {name:?}\n tags = [{tag:?}]\n}}");
        format!("provider \"rest\" {{ endpoint = \"{endpoint}/v1\" }}\n{widget}")
    };
    let mut session = Acceptance::new("local/rest").grant(["--http", &endpoint]).released(release).start();
    session.apply(&config("gear", "new"));
    session.upgrade();
    session.apply_as(Change::None, "rest_widget.a", &config("gear", "new"));
    session.apply_as(Change::Update, "rest_widget.a", &config("gear", "worn"));
    session.apply_as(Change::Replace, "rest_widget.a", &config("cog", "worn"));
    let widget = session.attributes("rest_widget.a");
    session.assert_import("rest_widget.a", widget["id"].as_str().unwrap(), &[]);
    session.assert_destroyed(&[]);
}
