use serde_json::json;
use support::values::value;
use support::{Cli, Plugin, under_each_cli};
use tfwasm_proto::{apply_resource_change, configure_provider, read_data_source};

use super::{Steps, assert_all_contain, assert_all_refused, echo, hcl_list, in_both, workspace};

pub fn change(on_plan: &[String], on_apply: &[String]) -> String {
    format!(
        "resource \"access_change\" \"it\" {{\n  on_plan = {}\n  on_apply = {}\n}}\n",
        hcl_list(on_plan),
        hcl_list(on_apply)
    )
}

under_each_cli! {
    fn changes_are_refused_in_a_plan_and_work_in_the_apply(cli: Cli) {
        let (workspace, api, database) = (workspace(cli), echo::http(), echo::tcp());
        let (origin, endpoint) = (api.origin(), database.address());
        workspace.write("out/file", "old");
        workspace.grant("access", &["--http", &origin, "--tcp", &endpoint, "--write", "out", "--apply-only"]);
        let reads = in_both(&["read out/file".into(), format!("http GET {origin}/"), format!("http HEAD {origin}/")]);
        let changes =
            in_both(&["write out/file new".into(), format!("http DELETE {origin}/"), format!("tcp {endpoint} drop")]);

        for step in changes.iter().step_by(2) {
            workspace.config(change(std::slice::from_ref(step), &[]));
            workspace.plan().fails().says("its grant is --apply-only");
        }
        let disguised =
            in_both(&[format!("http GET {origin}/ X-HTTP-Method-Override:DELETE"), format!("http POST {origin}/")]);
        assert_all_refused(&workspace.attempt(&[changes.clone(), disguised].concat()).1);
        assert_eq!((workspace.read("out/file").as_str(), api.connections(), database.connections()), ("old", 0, 0));

        workspace.config(change(&reads, &changes));
        workspace.run(&["plan", "-out=saved"]).ok();
        workspace.run(&["apply", "saved"]).ok();
        assert_eq!(workspace.read("out/file"), "new");
        assert_eq!(api.received().iter().filter(|request| request.starts_with("DELETE")).count(), 2);
        assert_eq!(database.received(), ["drop", "drop"]);
    }

    fn plan_post_opens_one_url(cli: Cli) {
        let (workspace, api) = (workspace(cli), echo::http());
        let origin = api.origin();
        workspace.grant("access", &["--http", &origin, "--apply-only"]);
        let login = in_both(&[format!("http POST {origin}/login?as=me body:x")]);
        workspace.obey(&workspace.insist(&login).fails().says(&format!("--plan-post {origin}/login")).lacks("as=me"));

        let others = ["POST /login/../x", "POST /logins", "PUT /login", "POST /login X-HTTP-Method:DELETE"];
        let others =
            in_both(&others.map(|request| format!("http {}", request.replacen(" /", &format!(" {origin}/"), 1))));
        let (_, results) = workspace.attempt(&[login, others].concat());
        assert_all_contain(&results[..2], "POST /login?as=me");
        assert_all_refused(&results[2..]);
    }
}

/// As a client does that keeps its connection to `tfwasm serve` from one run to the next.
#[test]
fn configuring_again_switches_the_grants_off() {
    let (workspace, api) = (workspace(Cli::Terraform), echo::http());
    workspace.grant("access", &["--http", &api.origin(), "--apply-only"]);
    let ((_plugin, client), steps) =
        (Plugin::start(&workspace, "access"), [format!("p3 http DELETE {}/", api.origin())]);
    let configure = || {
        let request = configure_provider::Request { config: value(json!({})), ..Default::default() };
        assert_eq!(client.call::<configure_provider::Response>("ConfigureProvider", request).diagnostics, []);
    };
    let delete_in_a_read = || {
        let config = value(json!({"steps": steps, "strict": null, "results": null}));
        let request = read_data_source::Request { type_name: "access_steps".into(), config, ..Default::default() };
        client.call::<read_data_source::Response>("ReadDataSource", request);
        api.received().len()
    };
    configure();
    let planned = value(json!({"on_plan": [], "on_apply": [], "file": null}));
    let (type_name, prior_state) = ("access_change".into(), value(json!(null)));
    let request = apply_resource_change::Request {
        type_name,
        prior_state,
        config: planned.clone(),
        planned_state: planned,
        ..Default::default()
    };
    client.call::<apply_resource_change::Response>("ApplyResourceChange", request);
    assert_eq!(delete_in_a_read(), 1);
    configure();
    assert_eq!(delete_in_a_read(), 1);
}
