//! Any component against any native binary. `docs/performance.md` lists the variables.

use std::{env, fs};

use crate::measure::{medians, seconds};
use crate::{TIME, compare, contenders};

pub fn run() {
    let Ok(component) = env::var("BENCH_COMPONENT") else { return };
    let needed = |name: &str| env::var(name).unwrap_or_else(|_| panic!("BENCH_COMPONENT needs {name} too"));
    let (name, native, config) = (needed("BENCH_NAME"), needed("BENCH_NATIVE"), needed("BENCH_CONFIG"));
    let command = env::var("BENCH_COMMAND").unwrap_or("plan".into());

    let pair = [contenders::workspace(), contenders::workspace()];
    pair[0].install(&name, &[&component]);
    pair[1].install_native(&name, native.as_ref());
    env::var("BENCH_GRANTS")
        .iter()
        .for_each(|flags| _ = pair[0].shell("module", &format!("tfwasm grant test/{name} {flags}")));
    for workspace in &pair {
        workspace.config(fs::read_to_string(&config).unwrap());
        workspace.init();
    }
    let words: Vec<_> = command.split_whitespace().collect();
    let [ours, native] = medians(7, &pair, |workspace| seconds(|| workspace.run(&words).ok()));
    compare(&format!("{name}, {command}"), TIME, ours, ("native", native), None);
}
