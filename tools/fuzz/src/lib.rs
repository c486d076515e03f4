//! Each of tfwasm's own parsers, with what must hold of any input. `make fuzz` runs them, and `make test` a seeded sample.

mod targets;

use std::sync::LazyLock;
use std::{env, fs};

use self::targets::{TARGETS, Target};

/// The one that `FUZZ_TARGET` names.
static CHOSEN: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").unwrap_or_default();
    TARGETS.iter().find(|target| target.name == name).expect("FUZZ_TARGET names no target")
});

/// The corpus is the working directory.
fn sow() {
    for (number, seed) in (CHOSEN.seeds)().iter().enumerate() {
        fs::write(format!("seed-{number}"), seed).expect("the corpus cannot be written");
    }
}

libfuzzer_sys::fuzz_target!(init: sow(), |input: &[u8]| {
    (CHOSEN.accepts)(input);
});

#[test]
fn each_takes_its_seeds_and_survives_their_mutations() {
    let mut random = fastrand::Rng::with_seed(19);
    for Target { name, seeds, accepts } in TARGETS {
        for seed in seeds() {
            assert!(accepts(&seed), "{name} refuses {}", String::from_utf8_lossy(&seed));
            let mutation = |_| {
                let (mut input, at) = (seed.clone(), random.usize(..seed.len()));
                let from = random.usize(..seed.len());
                match random.u8(..3) {
                    0 => input[at] = random.u8(..),
                    1 => input[at] = seed[from],
                    _ => _ = input.splice(at..=at, seed[from..].iter().take(random.usize(..20)).copied()),
                }
                accepts(&input)
            };
            let accepted = (0..1000).map(mutation).filter(|is_accepted| *is_accepted).count();
            assert!((1..1000).contains(&accepted), "{name} accepts {accepted}");
        }
    }
}

#[test]
fn the_optimiser_takes_a_branch_table_that_leaves_its_segments() {
    let module = include_str!("../seeds/go.wat").replace("br_table 0 1 2 3", "br_table 0 4 2 3");
    let optimised = tfwasm_optimise::optimise(&wat::parse_str(module).unwrap(), Some(26)).unwrap();
    assert_eq!(optimised.left_alone.len(), 1);
}
