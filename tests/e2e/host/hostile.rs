//! Components that are made to exhaust the host. Each command runs under a cap on memory and CPU time.

use std::fs;

use support::{Cli, Run, Workspace, guest, under_each_cli};

const EXPORT: &str = r#"(instance $empty) (export "tfwasm:provider/provider@0.1.0" (instance $empty))"#;

fn inspect(body: &str, more: &[u8]) -> Run {
    let mut workspace = Workspace::new(Cli::Terraform);
    workspace.set_env("TFWASM_CACHE_DIR", workspace.path("cache"));
    workspace.write("hostile.wasm", [&wat::parse_str(format!("(component {body} {EXPORT})")).unwrap(), more].concat());
    let capped = ["--data=3500000000", "--cpu=60", "tfwasm", "inspect", "hostile.wasm"];
    Run::of(workspace.command("prlimit").args(capped)).exits(1)
}

#[test]
fn components_within_components_are_refused() {
    let mut nested = b"\0asm\x0d\0\x01\0".to_vec();
    let section = |inner: &[u8]| {
        let size = [0, 7, 14, 21].map(|shift| (inner.len() >> shift) as u8 & 0x7f | if shift < 21 { 0x80 } else { 0 });
        [&[4][..], &size, inner].concat()
    };
    for _ in 0..20_000 {
        nested = [&nested[..8], &section(&nested)].concat();
    }
    inspect("", &section(&nested)).says("cannot compile component \"hostile\"").says("Ask its author");
}

#[test]
fn a_function_with_many_locals_and_blocks_is_refused() {
    let blocks = "(block (br_if 0 (local.get 0)))".repeat(20_000);
    let uses: String = (0..20_000).map(|local| format!("(global.set 0 (local.get {local}))")).collect();
    let function = format!("(func (param i32) (local {}) {blocks} {uses})", "i32 ".repeat(20_000));
    let module = format!("(core module (global (mut i32) (i32.const 0)) {function})");
    inspect(&module, b"").says("of memory to compile").says("Ask its author");
}

#[test]
#[ignore = "it computes for 25 s"]
fn loops_within_loops_are_refused() {
    let (starts, ends) = ("loop ".repeat(40_000), "local.get 0 br_if 0 end ".repeat(40_000));
    inspect(&format!("(core module (func (param i32) {starts} {ends}))"), b"").says("s of CPU time to compile");
}

#[test]
fn a_limit_on_time_that_stops_an_honest_compile_is_named() {
    let mut workspace = Workspace::new(Cli::Terraform);
    workspace.set_env("TFWASM_CACHE_DIR", workspace.path("cache"));
    let mut capped = workspace.command("prlimit");
    Run::of(capped.args(["--cpu=1", "tfwasm", "inspect"]).arg(guest("go-muxed"))).exits(1).says("`ulimit -t`");
}

#[test]
#[ignore = "it waits for a minute"]
fn a_start_that_waits_for_ever_is_given_up() {
    let waits = r#"(component $waits (core module $code (func (export "run"))) (core instance $code (instantiate $code))
        (func (export "run") async (canon lift (core func $code "run"))))"#;
    let starts = r#"(component $starts (import "run" (func $run async)) (core func $run (canon lower (func $run) async))
        (core module $code (import "" "run" (func $run (result i32))) (func $start (drop (call $run))) (start $start))
        (core instance (instantiate $code (with "" (instance (export "run" (func $run)))))))"#;
    let both = r#"(instance $w (instantiate $waits)) (instance (instantiate $starts (with "run" (func $w "run"))))"#;
    inspect(&format!("{waits} {starts} {both}"), b"").says("gave no schema within 60 s");
}

under_each_cli! {
    fn a_limit_on_addresses_leaves_room_to_run_or_is_named(cli: Cli) {
        let mut workspace = super::initialised(cli, &super::thing(r#"create = "allocate:100""#));
        workspace.set_env("TFWASM_CACHE_DIR", workspace.path("cache"));
        let apply = || Run::of(workspace.command("sh").args(["-c", "ulimit -v 4000000; $0 apply -auto-approve -no-color", cli.program()]));
        apply().ok();
        fs::remove_file(workspace.dir().join("terraform.tfstate")).unwrap();
        workspace.config(super::thing(r#"create = "allocate:1500""#));
        apply().fails().says("that `ulimit -v` leaves it").lacks("fault in the component");
    }
}
