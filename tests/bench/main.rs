//! `make bench`: tfwasm against native providers, under the real CLI. `docs/performance.md` explains the table.
//!
//! Arguments choose sections by name. `BENCH_CLI=tofu` chooses the other CLI.

mod commands;
mod contenders;
mod given;
mod measure;

use std::time::{Duration, Instant};

use contenders::{Contender, GoSdk};
use measure::{medians, seconds, watch};
use support::{Authority, Plugin, Reply, Server, built, guest, native_null, raw};

const SECTIONS: [(&str, fn()); 13] = [
    ("rust", rust),
    ("start", start),
    ("go", go),
    ("files", files),
    ("network", network),
    ("programs", programs),
    ("keys", keys),
    ("turns", turns),
    ("commands", commands::run),
    ("given", given::run),
    ("sizes", sizes),
    ("growth", growth),
    ("extremes", extremes),
];

fn main() {
    let chosen: Vec<String> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    println!("| Measure | tfwasm | Compared with | Ratio | Target |\n|---|---:|---|---:|---|");
    for (name, section) in SECTIONS {
        if chosen.is_empty() || chosen.iter().any(|choice| choice == name) {
            section();
        }
    }
}

type Unit = fn(f64) -> String;
const TIME: Unit = |seconds| format!("{:.*} ms", usize::from(seconds < 0.1), seconds * 1e3);
const SHORT_TIME: Unit = |seconds| format!("{:.0} µs", seconds * 1e6);
const SIZE: Unit = |bytes| {
    if bytes < 1e6 {
        format!("{:.0} kB", bytes / 1e3)
    } else {
        format!("{:.*} MB", if bytes < 2e7 { 2 } else { 1 }, bytes / 1e6)
    }
};

fn verdict(met: bool) -> &'static str {
    if met { "met" } else { "**missed**" }
}

fn compare(measure: &str, unit: Unit, ours: f64, (rival, theirs): (&str, f64), target: Option<f64>) {
    let ratio = ours / theirs;
    let target = target.map(|most| format!("{most:.2}, {}", verdict(ratio <= most))).unwrap_or_default();
    println!("| {measure} | {} | {rival}: {} | {ratio:.2} | {target} |", unit(ours), unit(theirs));
}

fn report(measure: &str, ours: String, target: &str) {
    println!("| {measure} | {ours} | | | {target} |");
}

fn rounds(resources: usize) -> usize {
    if resources == 1 { 41 } else { 7 }
}

fn rust() {
    let all = [Contender::rust_null(), Contender::native_null(), Contender::native_null().quiet(), Contender::floor()];
    let race = |measure: &str, count, targets: [Option<f64>; 2]| {
        let [ours, native, quiet, floor] = medians(rounds(count), &all, |one| seconds(|| one.workspace.plan().ok()));
        compare(measure, TIME, ours, ("native", native), targets[0]);
        compare("", TIME, ours, ("native, SDK logs off", quiet), targets[1]);
        compare("", TIME, ours, ("floor", floor), None);
    };
    all.iter().for_each(|one| one.declare(1));
    race("Rust, plan of 1", 1, [Some(0.45), None]);
    all.iter().for_each(|one| one.declare(1000));
    race("Rust, plan of 1,000", 1000, [Some(0.45), Some(0.85)]);
    let [ours, native] = medians(3, &[&all[0], &all[1]], |one| watch(&one.workspace, &["plan"]).peak_bytes);
    compare("Rust, peak memory in that plan", SIZE, ours, ("native", native), Some(0.6));
    all.iter().for_each(Contender::store_thousand);
    race("Rust, refresh plan of 1,000", 1000, [Some(0.45), Some(0.85)]);
}

fn start() {
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P521_SHA512).unwrap();
    let certificate = rcgen::CertificateParams::new(["localhost".into()]).unwrap().self_signed(&key).unwrap().pem();
    let [ours, native] = medians(101, &[Contender::rust_null(), Contender::native_null()], |one| {
        let mut command = Plugin::command_for(&one.workspace, one.executable());
        measure::until_first_line(
            command.env("PLUGIN_CLIENT_CERT", &certificate).env("PLUGIN_PROTOCOL_VERSIONS", "5,6"),
        )
    });
    compare("Rust, start to handshake", TIME, ours, ("native", native), Some(0.25));
}

fn go() {
    for (sdk, name, targets) in [
        (GoSdk::Framework, "Go framework", [Some(0.55), Some(0.6)]),
        (GoSdk::Legacy, "Go SDKv2", [None, Some(0.85)]),
        (GoSdk::Large, "Go with 1,000 types", [None; 2]),
    ] {
        let pair = [Contender::go_component(sdk), Contender::go_native(sdk)];
        for ((count, shown), target) in [(1, "1"), (1000, "1,000")].into_iter().zip(targets) {
            pair.iter().for_each(|one| one.declare(count));
            let [ours, native] = medians(rounds(count), &pair, |one| seconds(|| one.workspace.plan().ok()));
            compare(&format!("{name}, plan of {shown}"), TIME, ours, ("native", native), target);
        }
    }
    let api = Server::http(|request| {
        std::thread::sleep(Duration::from_millis(50));
        Reply::ok(request.body)
    });
    let endpoint = api.origin();
    let pair = [Contender::go_component(GoSdk::Framework), Contender::go_native(GoSdk::Framework)];
    pair[0].workspace.grant("fixture", &["--http", &endpoint]);
    let [ours, native] = medians(7, &pair, |Contender { workspace, .. }| {
        workspace.config(format!(
            "provider \"fixture\" {{ endpoint = \"{endpoint}\" }}\n\
             resource \"fixture_object\" \"it\" {{\n count = 100\n name = \"n${{count.index}}\"\n}}"
        ));
        let took = seconds(|| workspace.apply().ok().says("100 added"));
        std::fs::remove_file(workspace.dir().join("terraform.tfstate")).unwrap();
        took
    });
    compare("Go framework, apply of 100 with a 50 ms API", TIME, ours, ("native", native), Some(1.05));
}

fn files() {
    let pair = [Contender::go_component(GoSdk::Framework), Contender::go_native(GoSdk::Framework)];
    pair[0].workspace.grant("fixture", &["--write", "out"]);
    for (measure, count, size) in [("5,000 files of 1 kB", 5000, 1000), ("a file of 100 MB", 1, 100_000_000)] {
        let [ours, native] = medians(7, &pair, |Contender { workspace, .. }| {
            workspace.config(format!(
                "data \"fixture_probe\" \"it\" {{ run = [\"steps\", \"churn|out/in/here|{count}|{size}\"] }}\n\
                 output \"errors\" {{ value = data.fixture_probe.it.result }}"
            ));
            seconds(|| workspace.plan().ok().says("errors = \"\""))
        });
        compare(&format!("Go, plan that writes, reads and removes {measure}"), TIME, ours, ("native", native), None);
    }
}

fn network() {
    let (authority, large) = (Authority::generate(), bytes::Bytes::from(vec![b'x'; 100_000_000]));
    let answer = move |request: support::Request| match request.path() {
        "/large" => Reply::ok(large.clone()),
        _ => Reply::ok(large.slice(..1000)),
    };
    let servers =
        [authority.tls("localhost"), authority.tls("localhost").http2()].map(|tls| Server::https(tls, answer.clone()));
    let [http1, http2] = servers.each_ref().map(|server| format!("https://localhost:{}", server.port));
    let mut pair = [Contender::go_component(GoSdk::Framework), Contender::go_native(GoSdk::Framework)];
    pair[0].workspace.grant("fixture", &["--http", &http1, "--http", &http2]);
    for Contender { workspace, .. } in &mut pair {
        workspace.trust(&authority);
        workspace.set_env("TOKEN", "a-token-of-the-usual-length-0123456789");
    }
    let own_roots = format!("ca={}", authority.pem());
    let race = |measure: &str, count: usize, url: &str, options: &[&str]| {
        let run = serde_json::json!([&["repeat", &count.to_string(), "GET", url], options].concat());
        let bytes = count * if url.ends_with("/large") { 100_000_000 } else { 1000 };
        let [ours, native] = medians(7, &pair, |Contender { workspace, .. }| {
            workspace.config(format!(
                "data \"fixture_probe\" \"it\" {{ run = {run} }}\noutput \"bytes\" {{ value = data.fixture_probe.it.result }}"
            ));
            seconds(|| workspace.plan().ok().says(&format!("bytes = \"{bytes}\"")))
        });
        compare(&format!("Go, plan with {measure}"), TIME, ours, ("native", native), None);
    };
    race("one HTTPS request", 1, &http1, &[]);
    race("200 handshakes under a private CA", 200, &http1, &[&own_roots, "no-keep-alive"]);
    race("2,000 HTTP/1.1 requests", 2000, &http1, &[]);
    race("2,000 HTTP/2 requests", 2000, &http2, &[]);
    race("a download of 100 MB", 1, &format!("{http1}/large"), &[]);
    pair[0].workspace.grant("fixture", &["--secret", &format!("TOKEN={http2}")]);
    let bearer = ["header=Authorization:Bearer {TOKEN}"];
    race("2,000 HTTP/2 requests and `--secret`", 2000, &http2, &bearer);
    race("that download over HTTP/2 and `--secret`", 1, &format!("{http2}/large"), &bearer);
}

fn programs() {
    let pair = [Contender::go_component(GoSdk::Framework), Contender::go_native(GoSdk::Framework)];
    pair[0].workspace.grant("fixture", &["--run", "cat"]);
    for count in [1, 200] {
        let [ours, native] = medians(7, &pair, |Contender { workspace, .. }| {
            workspace.config(format!(
                "data \"fixture_probe\" \"it\" {{\n count = {count}\n run = [\"steps\", \"run|in=text|cat\"]\n}}\n\
                 output \"results\" {{ value = join(\",\", distinct(data.fixture_probe.it[*].result)) }}"
            ));
            seconds(|| workspace.plan().ok().says("results = \"text\""))
        });
        compare(&format!("Go, plan with {count} of `--run`"), TIME, ours, ("native", native), None);
    }
}

/// How long a key takes is a matter of luck, so this ratio varies by a third from run to run.
fn keys() {
    let [ours, native] =
        [Contender::go_component(GoSdk::Framework), Contender::go_native(GoSdk::Framework)].map(|one| {
            one.workspace.config("data \"fixture_probe\" \"it\" { run = [\"steps\", \"rsa-keys|20\"] }");
            watch(&one.workspace, &["plan"]).cpu_seconds
        });
    compare("Go, CPU for 20 RSA-4096 keys", TIME, ours, ("native", native), Some(1.5));
}

fn turns() {
    let server = Server::http(|_| Reply::ok(""));
    let pair = [Contender::go_component(GoSdk::Framework), Contender::go_native(GoSdk::Framework)];
    pair[0].workspace.grant("fixture", &["--http", &server.origin()]);
    for computing in [1, 9] {
        let [ours, native] = medians(3, &pair, |Contender { workspace, .. }| {
            let waits: String = (0..computing).map(|index| format!("\"await|{index}\", ")).collect();
            workspace.config(format!(
                "resource \"fixture_job\" \"computes\" {{\n count = {computing}\n \
                 create = [\"raise|${{count.index}}\", \"compute-until-raised|done\"]\n}}\n\
                 resource \"fixture_job\" \"asks\" {{ create = [{waits}\"slowest-request|{}\", \"raise|done\"] }}",
                server.origin()
            ));
            workspace.apply().ok();
            let slowest = workspace.attributes("fixture_job.asks")["results"][computing].take();
            std::fs::remove_file(workspace.dir().join("terraform.tfstate")).unwrap();
            slowest.as_str().unwrap().parse().unwrap()
        });
        compare(&format!("Go, slowest of 50 requests while {computing} compute"), TIME, ours, ("native", native), None);
    }
}

fn sizes() {
    let size = |path: std::path::PathBuf| path.metadata().unwrap().len() as f64;
    for (measure, name, native, most) in [
        ("Rust `null`", "null", native_null(), 250e3),
        ("Small Go framework provider", "go-small", built("native/go-small"), 10e6),
    ] {
        let (ours, native) = (size(guest(name)), size(native));
        let target = format!("{}, {}", SIZE(most), verdict(ours <= most));
        println!("| {measure}, size | {} | native: {} | {:.2} | {target} |", SIZE(ours), SIZE(native), ours / native);
        let mut workspace = contenders::workspace();
        workspace.set_env("TFWASM_CACHE_DIR", workspace.path("cache"));
        report(
            &format!("{measure}, install with its first compile"),
            TIME(seconds(|| workspace.install("it", &[name]))),
            "",
        );
    }
}

fn growth() {
    let ours = Contender::rust_null();
    let [small, large] = [1000, 10_000].map(|count| {
        ours.declare(count);
        let mut runs: Vec<_> = (0..3).map(|_| watch(&ours.workspace, &["plan"])).collect();
        runs.sort_by(|a, b| a.cpu_seconds.total_cmp(&b.cpu_seconds));
        (runs[1].cpu_seconds / count as f64, runs[1].peak_bytes)
    });
    compare("Host CPU for each of 10,000 resources", SHORT_TIME, large.0, ("of 1,000", small.0), Some(1.2));
    compare("Host peak memory at 10,000 resources", SIZE, large.1, ("at 1,000", small.1), Some(1.1));
}

fn extremes() {
    let run = |measure: &str, settings: &[String], config: String, command: &[&str]| {
        let workspace = contenders::workspace();
        let files: Vec<_> = settings.iter().enumerate().map(|(n, s)| raw(&workspace, &format!("c{n}"), s)).collect();
        workspace.install("raw", &files.iter().map(String::as_str).collect::<Vec<_>>());
        workspace.config(config);
        workspace.init();
        let start = Instant::now();
        let peak = watch(&workspace, command).peak_bytes;
        report(measure, format!("{}, {}", TIME(start.elapsed().as_secs_f64()), SIZE(peak)), "works");
    };
    let one = |ty: &str| format!("resource \"{ty}\" \"it\" {{}}\n");
    run("1,500 types of 50 attributes, plan of 1", &["types=1500".into()], one("raw_thing"), &["plan"]);
    let vast = r#"resource "raw_thing" "it" { do = { create = "grow:48" } }"#;
    run("A 50 MB value, apply", &[String::new()], vast.into(), &["apply", "-auto-approve"]);
    let settings: Vec<_> = (0..20).map(|n| format!("name=n{n}")).collect();
    run("20 components, plan of 1 each", &settings, (0..20).map(|n| one(&format!("raw_n{n}"))).collect(), &["plan"]);
}
