//! Slips that an author can make, which the SDK prevents or reports, and the helpers that save them from others.

use std::time::Duration;

use tfwasm_sdk::prelude::*;
use tfwasm_sdk::testing::{Change, Simulator};

/// Its `orders` say what its code does.
#[derive(Model, Debug)]
struct Job {
    #[tf(replace)]
    orders: String,
    #[tf(sensitive, default)]
    secret: String,
    #[tf(computed, keep)]
    id: String,
    #[tf(computed, may_be_empty)]
    retries: u32,
    #[tf(computed)]
    note: Option<String>,
    #[tf(block)]
    timeouts: Option<Timeouts>,
}

impl Resource for Job {
    const TYPE_NAME: &str = "test_job";

    async fn create(&mut self, ctx: &Context) -> Result {
        for order in self.orders.clone().split(' ') {
            match order {
                "id" => self.id = "7".into(),
                #[cfg(feature = "http")]
                "post" => drop(ctx.send(http::Request::post("https://api.7.invalid").body("")?).await?),
                #[cfg(feature = "http")]
                "put" => drop(ctx.send(http::Request::put("https://api.invalid/7").body("")?).await?),
                "part" => self.id = "4".into(),
                "name" => self.id = self.secret.clone(),
                "fail" => bail!("It failed"),
                "save" => ctx.save(self),
                "wait" => ctx.sleep(Duration::from_secs(3600)).await?,
                "shout" => self.orders = self.orders.to_uppercase(),
                "leak" => self.secret = "hunter2".into(),
                _ => {}
            }
        }
        Ok(())
    }

    async fn delete(&mut self, ctx: &Context) -> Result {
        ctx.sleep(Duration::from_secs(60)).await
    }
}

impl PlanDestroy for Job {
    async fn plan_destroy(&self, ctx: &Context) -> Result {
        ctx.warn("It will be gone");
        if self.orders.contains("stay") { bail!("It must stay") } else { Ok(()) }
    }
}

export! { resources: [Job] }

fn job(orders: &str) -> Job {
    Job { orders: orders.into(), ..Job::empty() }
}

fn simulator() -> Simulator {
    Simulator::new(component(), ()).unwrap()
}

fn warnings(terraform: &mut Simulator) -> String {
    terraform.take_warnings().iter().map(|warning| format!("{warning}\n")).collect()
}

#[test]
fn a_computed_field_that_create_forgot_is_named() -> Result {
    for (orders, count) in [("id", 0), ("nothing", 1)] {
        let mut terraform = simulator();
        terraform.apply(&job(orders))?;
        let said = warnings(&mut terraform);
        assert_eq!((said.matches("left `id` of test_job empty").count(), said.lines().count()), (count, count));
    }
    Ok(())
}

#[test]
#[cfg(feature = "http")]
fn a_create_that_fails_is_kept_if_a_server_named_it_and_else_may_warn() -> Result {
    for (orders, status, is_kept, warns) in [
        ("fail", 201, false, false),
        ("post id fail", 201, true, false),
        ("post id wait", 201, true, false),
        ("post fail", 201, false, true),
        ("post fail", 502, false, true),
        ("post fail", 409, false, false),
        ("id post fail", 409, false, true),
        ("post id put fail", 201, true, false),
        ("id put fail", 201, false, true),
        ("post part fail", 201, false, true),
        ("post name fail", 201, false, true),
    ] {
        let (mut terraform, create) = (simulator(), Some(Duration::from_secs(90)));
        terraform.http(move |_| {
            Ok(http::Response::builder().status(status).body(br#"{"id": 7, "in": ["web", 42]}"#.into())?)
        });
        let config =
            Job { timeouts: Some(Timeouts { create, ..Timeouts::default() }), secret: "web".into(), ..job(orders) };
        let error = terraform.apply(&config).unwrap_err().to_string();
        assert_eq!(error, if orders.contains("wait") { "Timed out after 1m 30s" } else { "It failed" });
        let found = (terraform.state::<Job>()?.is_some(), warnings(&mut terraform).contains("left behind"));
        assert_eq!(found, (is_kept, warns), "{orders} {status}");
    }
    Ok(())
}

#[test]
fn new_timeouts_need_no_update_and_hold_for_the_delete() -> Result {
    let (mut terraform, delete) = (simulator(), Some(Duration::from_secs(5)));
    terraform.apply(&job("id"))?;
    let config = Job { timeouts: Some(Timeouts { delete, ..Timeouts::default() }), ..job("id") };
    assert_eq!((terraform.plan(&config)?, &*terraform.apply(&config)?.id), (Change::Update, "7"));
    assert_eq!(terraform.destroy::<Job>().unwrap_err().to_string(), "Timed out after 5s");
    let both = Job { secret: "new".into(), ..job("id") };
    assert!(terraform.apply(&both).unwrap_err().to_string().contains("cannot be updated"));
    Ok(())
}

#[test]
fn a_replacement_is_planned_as_a_destroy_too() -> Result {
    let mut terraform = simulator();
    terraform.apply(&job("id"))?;
    terraform.apply(&job("id stay"))?;
    assert_eq!(warnings(&mut terraform), "It will be gone\n");
    assert_eq!(terraform.plan(&job("id")).unwrap_err().to_string(), "It must stay");

    // The CLI asks nothing before it replaces a tainted object.
    let (mut terraform, config) = (simulator(), job("id stay save fail"));
    assert_eq!(terraform.apply(&config).unwrap_err().to_string(), "It failed");
    assert_eq!(terraform.apply(&config).unwrap_err().to_string(), "It must stay");
    Ok(())
}

#[test]
fn a_result_that_differs_from_the_plan_shows_both_but_no_secret() {
    let error = |orders| simulator().apply(&job(orders)).unwrap_err().to_string();
    assert!(error("id shout").contains(r#"had "id shout". It is now "ID SHOUT""#), "{}", error("id shout"));
    assert!(error("id leak").contains("(sensitive)") && !error("id leak").contains("hunter2"));
}

#[test]
fn patterns_and_urls_are_checked() {
    assert_eq!(["ab", "a1", ""].map(|text| check::matches("^[a-z]+$")(&text).is_ok()), [true, false, false]);
    assert!(check::matches("(")(&"").unwrap_err().to_string().contains("invalid regular expression"));
    let is_url = |text: &str| check::url(["https", "postgres"])(&text).is_ok();
    assert!(["https://a.test", "HTTPS://[::1]:8/a?b#c", "postgres://u:p@db/x"].into_iter().all(is_url));
    assert!(!["http://a.test", "a.test", "/a", "https://", "https://:1", "https://a b", ""].into_iter().any(is_url));
}

#[test]
fn values_go_through_serde_as_an_api_has_them() -> Result {
    let text = r#"{"a":[1,-2,0.5,18446744073709551615,null,true],"b":{"c":"d"}}"#;
    assert_eq!(serde_json::from_str::<Value>(text)?, Value::from_json(text)?);
    assert_eq!(serde_json::to_string(&serde_json::from_str::<Dynamic>(text)?)?, text);
    assert_eq!(serde_json::to_string(&serde_json::from_str::<Set<Number>>("[1.5,2]")?)?, "[1.5,2]");
    assert!(serde_json::from_str::<Number>("\"1\"").is_err() && serde_json::to_string(&Value::UNKNOWN).is_err());
    Ok(())
}
