//! Runs a suite against the component, and finds out whose fault each failure is.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};
use tfwasm_contract::text;

use super::bench::Bench;
use super::go_test::{Results, Selection, Status, Test};
use crate::terminal::note;

pub fn judge(bench: &Bench, packages: &[String]) -> Result<ExitCode> {
    let (first, record) = bench.run_component(Selection::Packages(packages), |test, status| {
        _ = writeln!(io::stdout(), "{status:<4}  {}", text::line(&test.name));
    })?;
    for (package, output) in &first.broken {
        show(package, "did not run to its end", output)?;
    }
    let mut suspects = first.failures();
    if record.calls == 0 {
        suspects.iter().take(1).try_for_each(|test| show(&test.name, "failed", first.output(test)))?;
        bail!(
            "no call reached the component, so nothing was tested. The tests must run the provider through \
             terraform-plugin-testing or SDKv2's helper/resource, with provider factories; check any -run flag too"
        );
    }

    // A test that races the clock can fail under either build, so each gets two tries.
    let failed = suspects.len();
    for _ in 0..2 {
        suspects = clear_by_native_build(bench, suspects)?;
    }
    let anyway = failed - suspects.len();
    let verdicts = suspects.iter().map(|test| fails_again(bench, test, &first)).collect::<Result<Vec<_>>>()?;
    let ours = verdicts.iter().filter(|fails| **fails).count();

    writeln!(
        io::stdout(),
        "\n{} passed, {} skipped, {ours} failed only in the sandbox, {anyway} with the native build too, {} only once. \
         {} calls reached the component.",
        first.count(Status::Pass),
        first.count(Status::Skip),
        suspects.len() - ours,
        record.calls
    )?;
    Ok(if ours == 0 && first.broken.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Shows the tests that fail with the native build too, and returns the others.
fn clear_by_native_build(bench: &Bench, mut tests: Vec<Test>) -> Result<Vec<Test>> {
    let mut others = Vec::new();
    // One test that ends the process keeps those after it from running.
    while let count @ 1.. = tests.len() {
        note(format_args!("running {count} again, with the native build in a process of its own"));
        let native = bench.run_native(&tests)?;
        let is_stuck = tests.iter().all(|test| native.status(test).is_none());
        for test in tests.extract_if(.., |test| is_stuck || native.status(test).is_some()) {
            match native.status(&test) {
                Some(Status::Fail) => show(&test.name, "fails with the native build too", native.output(&test))?,
                Some(_) => others.push(test),
                None => bail!(
                    "{} failed, and its run with the native build gave no result, so the fault is unknown:\n{}",
                    text::line(&test.name),
                    native.broken.values().cloned().collect::<String>()
                ),
            }
        }
    }
    Ok(others)
}

/// Runs it alone, so that each denial is its own.
fn fails_again(bench: &Bench, test: &Test, first: &Results) -> Result<bool> {
    let (again, record) = bench.run_component(Selection::One(test), |_, _| {})?;
    let fails = again.status(test) != Some(Status::Pass);
    let verdict = if fails { "fails only in the sandbox" } else { "failed once in the sandbox, and then passed" };
    show(&test.name, verdict, first.output(test))?;
    let mut out = io::stdout();
    match &record.denials[..] {
        [] => writeln!(out, "  The sandbox denied it nothing.")?,
        denials => write!(out, "  The sandbox said:\n{}", indented(&denials.join("\n\n")))?,
    }
    if record.denials.iter().any(|denial| denial.contains("tfwasm grant ")) {
        writeln!(out, "  `tfwasm test` takes the same flags as `tfwasm grant`.")?;
    }
    Ok(fails)
}

fn show(name: &str, verdict: &str, output: &str) -> io::Result<()> {
    write!(io::stdout(), "\n{} {verdict}:\n{}", text::line(name), indented(output))
}

fn indented(output: &str) -> String {
    output.trim_end().lines().map(|line| format!("    {}\n", text::line(&line.replace('\t', "  ")))).collect()
}
