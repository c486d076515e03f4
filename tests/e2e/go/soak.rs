//! One instance over a long life: every reply is right, and its memory stays flat.

use std::thread;

use serde_json::json;
use support::values::{decode, value};
use support::{Cli, Client, Plugin};
use tfwasm_proto::call_function;

use super::component;

const CALLERS: usize = 10;

/// Has `echo` called with texts of up to `length` letters, by as many callers as a CLI has.
fn echo(client: &Client, calls: usize, length: usize) {
    thread::scope(|scope| {
        for seed in 0..CALLERS {
            let mut random = fastrand::Rng::with_seed(seed as u64);
            let letters: String = (0..length).map(|_| random.alphanumeric()).collect();
            scope.spawn(move || {
                for _ in 0..calls / CALLERS {
                    let text = json!(letters[random.usize(..length / 10)..]);
                    let arguments = value(text.clone()).into_iter().collect();
                    let reply: call_function::Response =
                        client.call("CallFunction", call_function::Request { name: "echo".into(), arguments });
                    assert!(decode(&reply.result) == text, "{:?}", reply.error);
                }
            });
        }
    });
}

/// How many bytes the process grows by for each call.
///
/// A heap grows in rare steps while it finds its size, and a leak shows in every round. So this takes the median round.
fn growth(fixture: &str, calls_in_a_round: usize, length: usize) -> i64 {
    let workspace = component(Cli::Terraform, fixture);
    let (plugin, client) = Plugin::start(&workspace, "fixture");
    let kilobytes = [(); 10].map(|()| {
        echo(&client, calls_in_a_round, length);
        plugin.process.anonymous_kilobytes() as i64
    });
    println!("{fixture}: {kilobytes:?} kB after each round of {calls_in_a_round} calls");
    let mut steps: Vec<_> = kilobytes.windows(2).map(|pair| pair[1] - pair[0]).collect();
    steps.sort_unstable();
    steps[steps.len() / 2] * 1024 / calls_in_a_round as i64
}

#[track_caller]
fn assert_flat(fixture: &str, calls_in_a_round: usize, length: usize) {
    let bytes = growth(fixture, calls_in_a_round, length);
    assert!(bytes < 100, "each call left {bytes} bytes behind");
}

/// The `raw` fixture collects at nearly every call of this size.
#[test]
fn large_values_survive_collection() {
    for fixture in ["raw", "framework"] {
        let workspace = component(Cli::Terraform, fixture);
        let (_plugin, client) = Plugin::start(&workspace, "fixture");
        echo(&client, 1000, 110_000);
    }
}

#[test]
fn small_calls_leave_nothing_behind() {
    assert_flat("raw", 3000, 1000);
}

#[test]
#[ignore = "a soak"]
fn large_calls_leave_nothing_behind() {
    assert_flat("raw", 5000, 110_000);
}

#[test]
#[ignore = "a soak"]
fn calls_through_the_framework_leave_nothing_behind() {
    assert_flat("framework", 10_000, 1000);
}
