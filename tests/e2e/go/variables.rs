//! A variable that is set and hidden stops the run before it can send a change to the wrong place.

use serde_json::json;
use support::{Reply, Server, under_each_cli};

use super::steps::{DENIED, advice, attempt, configure, job};
use super::{component, native};

under_each_cli! {
    fn one_message_lists_all_before_anything_changes(cli: Cli) {
        let mut workspace = component(cli, "framework");
        workspace.set_env("KUBE_CTX", "staging");
        workspace.set_env("KUBE_TOKEN", "hunter2");
        workspace.grant("fixture", &["--write", "made"]);
        let lookups = ["getenv|KUBE_CTX", "getenv|KUBE_TOKEN", "getenv|KUBE_UNSET"];
        workspace.config(configure(&lookups) + &job("it", json!({"create": ["save|made", lookups[0]]})));

        let stopped = workspace.apply().fails().lacks("hunter2").lacks("KUBE_UNSET,");
        assert_eq!((stopped.count("Error:"), advice(&stopped)), (1, vec!["--env KUBE_CTX --env KUBE_TOKEN"]));
        assert!(!workspace.dir().join("made").exists());
        for (is_shown, seen) in [(false, ""), (true, "staging")] {
            if is_shown { workspace.obey(&stopped) } else { workspace.waive(&stopped) }
            workspace.apply().ok().lacks(DENIED);
            assert_eq!(workspace.attributes("fixture_job.it")["results"][1], seen);
            workspace.destroy().ok();
        }
    }

    fn a_lookup_during_apply_stops_that_call_and_keeps_what_was_made(cli: Cli) {
        let (mut workspace, server) = (component(cli, "framework"), Server::http(|_| Reply::ok("")));
        workspace.set_env("REGION", "north");
        workspace.grant("fixture", &["--write", "out", "--http", &server.origin(), "--tcp", &server.address()]);
        let (put, send) = (|path| format!("http|PUT|{}/{path}", server.origin()), format!("send|{}", server.address()));
        let late = ["await|begun", "save|out/before", &put("before"), &send, "getenv|REGION", "raise|looked", "save|out/after", &put("after"), &send];
        workspace.config(
            job("late", json!({"create": late}))
                + &job("beside", json!({"create": ["save|out/begun", "raise|begun", "await|looked", "save|out/beside", put("beside")]}))
                + &job("sharing", json!({"create": ["await|looked", "save|out/sharing", put("sharing")]})),
        );
        assert_eq!(advice(&workspace.apply().fails()), ["--env REGION"]);

        let results = workspace.attributes("fixture_job.late")["results"].take();
        let refused: Vec<_> = results.as_array().unwrap().iter().map(|it| it.as_str().unwrap().contains("denied")).collect();
        assert_eq!(refused, [[false; 6].as_slice(), &[true; 3]].concat(), "{results:#}");
        let is_made = |name| workspace.dir().join("out").join(name).exists();
        assert_eq!(["before", "after", "beside", "sharing"].map(is_made), [true, false, true, false]);
        assert_eq!((server.received().len(), workspace.instances("fixture_job.beside")[0].get("status")), (2, None));
    }

    fn what_every_program_looks_up_and_a_scan_never_stop_a_run(cli: Cli) {
        let mut workspace = component(cli, "framework");
        let names = ["HTTPS_PROXY", "no_proxy", "SSL_CERT_DIR", "TERM", "NO_COLOR", "TF_IN_AUTOMATION", "GOGC", "LANG"];
        names.iter().chain(&["UNRELATED", "SHOWN"]).for_each(|name| workspace.set_env(name, ""));
        workspace.grant("fixture", &["--env", "SHOWN"]);
        let lookups: Vec<_> = ["HOME", "TMPDIR", "PATH"].iter().chain(&names).map(|name| format!("getenv|{name}")).collect();
        let steps: Vec<_> = ["scan"].into_iter().chain(lookups.iter().map(String::as_str)).collect();
        let (run, results) = attempt(&workspace, &steps);
        let home = workspace.path("home").display().to_string();
        assert_eq!(results[..3], [format!("HOME={home} SHOWN= TMPDIR=/.tfwasm/scratch"), home, "/.tfwasm/scratch".into()]);
        run.lacks(DENIED);

        workspace.set_env("FIXTURE_TOKEN", "hunter2");
        assert_eq!(advice(&attempt(&workspace, &["scan"]).0.lacks("hunter2")), ["--env FIXTURE_TOKEN"]);
        workspace.grant("fixture", &["--hide-env", "FIXTURE_TOKEN", "--env", "CLOUD_REGION"]);
        ["CLOUD_PROFILE", "CLOUDY_DAY"].iter().for_each(|name| workspace.set_env(name, "1"));
        assert_eq!(advice(&attempt(&workspace, &["scan"]).0), ["--env CLOUD_PROFILE"]);
    }

    fn a_result_that_holds_a_list_of_variables_or_its_filter_is_told_of(cli: Cli) {
        let mut workspace = component(cli, "framework");
        ["APP_COLOUR", "DB_NAME", "NOT"].iter().for_each(|name| workspace.set_env(name, "red"));
        attempt(&workspace, &["scan"]).0.says("access to all variables").lacks("APP_COLOUR");
        attempt(&workspace, &["scan|NOTHING", "scan|MONGODB_"]).0.lacks(DENIED);
        assert_eq!(advice(&attempt(&workspace, &["scan|DB_"]).0), ["--env DB_NAME"]);
        workspace.grant("fixture", &["--env", "APP_*"]);
        let (run, results) = attempt(&workspace, &["scan"]);
        assert!(results[0].starts_with("APP_COLOUR=red "), "{results:?}");
        run.lacks(DENIED);
    }

    fn a_scan_is_told_of_what_the_code_or_the_provider_block_names(cli: Cli) {
        let mut workspace = component(cli, "framework");
        ["APP_COLOUR", "UNRELATED"].iter().for_each(|name| workspace.set_env(name, "red"));
        attempt(&workspace, &["pick"]).0.lacks(DENIED);
        workspace.set_env("CHOSEN_SHADE", "dark");
        let (run, results) = attempt(&workspace, &["pick"]);
        assert_eq!((advice(&run), results), (vec!["--env CHOSEN_SHADE"], vec!["".into()]));
        workspace.obey(&run);
        workspace.write("other.tf", "provider \"fixture\" {\n  endpoint = \"APP_\"\n}");
        let (run, results) = attempt(&workspace, &["pick"]);
        assert_eq!((advice(&run), results), (vec!["--env APP_COLOUR"], vec!["dark".into()]));
    }

    fn a_scan_is_told_of_the_clis_own_variables_that_its_filter_names(cli: Cli) {
        let mut workspace = component(cli, "framework");
        ["TF_VAR_size", "TF_BUILD", "XDG_DATA_HOME"].iter().for_each(|name| workspace.set_env(name, "/1"));
        attempt(&workspace, &["scan|NOTHING"]).0.lacks(DENIED);
        assert_eq!(advice(&attempt(&workspace, &["scan|TF_VAR_"]).0), ["--env TF_VAR_size"]);
        attempt(&workspace, &["scan|XDG_OTHER"]).0.lacks(DENIED);
        workspace.write("other.tf", "provider \"fixture\" {\n  endpoint = \"XDG_\"\n}");
        attempt(&workspace, &["scan|NOTHING"]).0.says("--env XDG_DATA_HOME");
    }

    fn a_later_call_that_uses_the_list_is_told_of_too(cli: Cli) {
        let mut workspace = component(cli, "framework");
        workspace.set_env("DB_NAME", "main");
        workspace.write("other.tf", "provider \"fixture\" {\n  endpoint = \"steps:pick\"\n}");
        assert_eq!(advice(&attempt(&workspace, &["echo|DB_"]).0), ["--env DB_NAME"]);
    }

    #[ignore_under_tofu = "a repeat"]
    fn a_providers_own_changes_the_host_name_and_local_time_are_as_native(cli: Cli) {
        let steps = ["zone", "hostname", "getenv|A", "setenv|A|2", "getenv|A", "unsetenv|A", "getenv|A", "setenv|HIDDEN|3", "getenv|HIDDEN", "getenv|A_B=x"];
        let mut both = [component(cli, "framework"), native(cli, "framework")];
        both[0].grant("fixture", &["--env", "A*", "--hide-env", "A_B"]);
        both.iter_mut().for_each(|workspace| workspace.set_env("A_B", "x=hidden"));
        for zone in [None, Some("Asia/Kolkata"), Some(":/etc/localtime"), Some("")] {
            let [ours, theirs] = both.each_mut().map(|workspace| {
                ["A", "HIDDEN"].iter().for_each(|name| workspace.set_env(name, "1"));
                zone.iter().for_each(|zone| workspace.set_env("TZ", zone));
                attempt(workspace, &steps).1
            });
            assert_eq!((ours[0].ends_with("+05:30") || zone != Some("Asia/Kolkata"), ours), (true, theirs));
        }
    }

    fn a_variable_or_a_file_that_the_schema_reads_is_named_and_followed(cli: Cli) {
        let mut workspace = component(cli, "sdkv2");
        workspace.config(r#"resource "fixture_legacy_region" "it" {}"#);
        workspace.plan().fails().says("\"region\" is required");
        workspace.set_env("FIXTURE_REGION", "north");
        workspace.obey(&workspace.plan().fails().says("--env FIXTURE_REGION"));
        workspace.plan().ok().says("north");
        workspace.unset_env("FIXTURE_REGION");
        workspace.plan().fails().says("\"region\" is required");

        workspace.set_env("FIXTURE_REGION_FILE", "region");
        workspace.grant("fixture", &["--env", "FIXTURE_REGION_FILE"]);
        workspace.plan().fails().says("\"region\" is required");
        workspace.write("region", "south");
        workspace.obey(&workspace.plan().fails().says("--read region"));
        workspace.plan().ok().says("south");
        std::fs::remove_file(workspace.dir().join("region")).unwrap();
        workspace.plan().fails().says("\"region\" is required");
    }

    fn a_file_that_the_start_is_refused_warns_or_fails_a_run_that_could_show_no_warning(cli: Cli) {
        const DOUBTED: &str = "The schema may be wrong";
        let mut workspace = component(cli, "sdkv2");
        workspace.config(r#"resource "fixture_legacy_region" "it" { region = "west" }"#);
        workspace.set_env("FIXTURE_REGION_FILE", "region");
        workspace.grant("fixture", &["--env", "FIXTURE_REGION_FILE"]);
        let schema = ["providers", "schema", "-json", "-no-color"];
        let without = workspace.run(&schema).ok().stdout;

        workspace.write("region", "south");
        workspace.plan().ok().says("--read region").lacks(DOUBTED);
        workspace.run(&[&["-chdir=."], &schema[..]].concat()).fails().says(DOUBTED);
        let confined = workspace.tfwasm(&["exec", "--env", "FIXTURE_REGION_FILE", "--", cli.program(), "plan", "-no-color"]);
        confined.fails().says(DOUBTED);
        let doubted = workspace.run(&schema).fails().says(DOUBTED).says("--hide-file region");
        workspace.grant("fixture", &["--hide-file", "region"]);
        assert_eq!(workspace.run(&schema).ok().stdout, without);
        workspace.obey(&doubted);
        assert_ne!(workspace.run(&schema).ok().stdout, without);

        workspace.set_env("FIXTURE_REGION_FILE", "/proc/version");
        workspace.run(&schema).fails().says(DOUBTED).says("--hide-file /proc");
        workspace.grant("fixture", &["--hide-file", "/proc"]);
        assert_eq!(workspace.run(&schema).ok().stdout, without);
    }

    fn a_schema_call_that_is_refused_a_file_fails_until_that_is_hidden_or_granted(cli: Cli) {
        let mut workspace = component(cli, "sdkv2");
        workspace.config(r#"resource "fixture_legacy_region" "it" {}"#);
        workspace.set_env("FIXTURE_DEFAULT_FILE", "region");
        workspace.grant("fixture", &["--env", "FIXTURE_DEFAULT_FILE"]);
        workspace.plan().fails().says("\"region\" is required");
        workspace.write("region", "south");
        let doubted = workspace.plan().fails().says("The schema may be wrong").says("--hide-file region").lacks("region..");
        workspace.grant("fixture", &["--hide-file", "region"]);
        workspace.plan().fails().says("\"region\" is required");
        workspace.obey(&doubted);
        workspace.plan().ok().says("south");
    }
}
