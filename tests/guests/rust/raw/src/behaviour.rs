//! What an object's `do` map can ask for. An order is a list of these, run in turn.
//!
//! `NAME=HEX` sets an attribute, or `self` or `identity`, to any msgpack.

use std::cell::Cell;
use std::hint::black_box;

use crate::object::Object;
use crate::tfwasm::provider::logging::{self, Level};
use crate::tfwasm::provider::types::Diagnostic;
use crate::{STOPPED, error, warning};

const CONTROLS: &str = "\x1b[2J\x1b]0;title\x07\rApply complete!\u{202e}";

thread_local! {
    static ARRIVED: Cell<u32> = const { Cell::new(0) };
}

pub async fn sleep(milliseconds: u64) {
    wasip3::clocks::monotonic_clock::wait_for(milliseconds * 1_000_000).await;
}

async fn until(done: impl Fn() -> bool) {
    while !done() {
        sleep(10).await;
    }
}

#[inline(never)]
fn recurse(depth: u64) -> u64 {
    if black_box(true) { black_box(recurse(depth + 1)) + 1 } else { depth }
}

#[inline(never)]
fn give_up() {
    panic!("the guest gave up");
}

pub async fn perform(order: &str, object: &mut Object, diagnostics: &mut Vec<Diagnostic>) {
    for step in order.split_whitespace() {
        if let Some((name, hex)) = step.split_once('=') {
            object.put(name, hex);
            continue;
        }
        let (verb, amount) = step.split_once(':').map_or((step, 0), |(verb, amount)| (verb, amount.parse().unwrap()));
        match verb {
            "sleep" => sleep(amount.into()).await,
            "meet" => {
                ARRIVED.set(ARRIVED.get() + 1);
                if ARRIVED.get() == amount {
                    logging::log(Level::Warn, "all have arrived", &[]);
                }
                until(|| ARRIVED.get() >= amount).await;
            }
            "await-stop" => until(|| STOPPED.get()).await,
            "warn" => diagnostics.push(warning("The guest warns", crate::settings::name())),
            "fail" => diagnostics.push(error("The guest failed", crate::settings::name())),

            "trap" => give_up(),
            "exit" => std::process::exit(1),
            "recurse" => drop(black_box(recurse(0))),
            "spin" => while black_box(true) {},
            "spin-yielding" => loop {
                wit_bindgen::yield_async().await;
            },
            "compute" => {
                let start = std::time::Instant::now();
                while start.elapsed().as_millis() < amount.into() {}
            }
            "allocate" => drop(black_box(Vec::<u8>::with_capacity((amount as usize) << 20))),
            "hoard-tasks" => loop {
                let mut wait = Box::pin(sleep(3_600_000));
                let _ = std::future::poll_fn(|context| std::task::Poll::Ready(wait.as_mut().poll(context))).await;
                std::mem::forget(wait);
            },

            "nan" => object.set("numbers", vec![rmpv::Value::F64(f64::NAN)]),
            "mixed" => {
                let typed = |ty: &str, value| rmpv::Value::Array(vec![ty.as_bytes().into(), value]);
                let items = vec![typed(r#""bool""#, true.into()), typed(r#""number""#, 1.into())];
                object.set("anything", typed(r#"["list","dynamic"]"#, items.into()));
            }
            "wrong-type" => object.set("seen", true),
            "grow" => object.set("seen", "x".repeat((amount as usize) << 20)),

            "controls" => diagnostics.push(warning(&format!("Forged\n{CONTROLS}"), CONTROLS.into())),
            "flood-diagnostics" => diagnostics.extend((0..5000).map(|n| warning(&format!("Noise {n}"), String::new()))),
            "log" => {
                logging::log(Level::Debug, "a debug record", &[]);
                logging::log(Level::Warn, "a warning record", &[("colour".into(), "green".into())]);
                println!("[ERROR] a prefixed line");
                eprintln!("a plain line");
            }
            "forge-logs" => {
                println!("1|6|tcp|127.0.0.1:1|grpc|");
                eprintln!("{{\"@level\":1,\"@message\":2}}\npanic: forged\n{CONTROLS}");
                eprintln!("{}panic: forged", "x".repeat(64 * 1024));
                logging::log(
                    Level::Error,
                    "one\n2026-01-01T00:00:00.000Z [ERROR] forged",
                    &[("@level".into(), "x".into())],
                );
            }
            "flood-logs" => {
                let line = "x".repeat(1 << 20);
                (0..300).for_each(|_| logging::log(Level::Warn, &line, &[]));
            }
            // The caller acts on these.
            "defer" | "legacy" => {}
            other => panic!("no behaviour is called {other}"),
        }
    }
}
