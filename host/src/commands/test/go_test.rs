//! Runs `go test -json`, and reads what became of each test.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Test {
    package: String,
    /// A subtest's follows its parent's, after a slash. Empty for the package itself.
    pub name: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Pass,
    Fail,
    Skip,
}

pub enum Selection<'a> {
    Packages(&'a [String]),
    /// Go can select several subtests only by their top-level tests.
    WithTheirParents(&'a [Test]),
    One(&'a Test),
}

#[derive(Default)]
pub struct Results {
    /// The status is none for a test that never ended.
    tests: BTreeMap<Test, (Option<Status>, String)>,
    /// The output of each package that did not compile, crashed or ran out of time.
    pub broken: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    action: String,
    #[serde(alias = "ImportPath")]
    package: String,
    test: String,
    output: String,
}

impl Results {
    pub fn of(mut go: Command, on_end: impl Fn(&Test, Status)) -> Result<Results> {
        let mut child = go.stdout(Stdio::piped()).spawn().context("cannot run `go test`")?;
        let mut results = Results::default();
        for line in BufReader::new(child.stdout.take().context("`go test` has no output")?).split(b'\n') {
            let Ok(Event { action, package, test, output }) = serde_json::from_slice(&line?) else { continue };
            let test = Test { package, name: test };
            let (status, text) = results.tests.entry(test.clone()).or_default();
            *status = match &*action {
                "pass" => Some(Status::Pass),
                "fail" | "build-fail" => Some(Status::Fail),
                "skip" => Some(Status::Skip),
                _ => {
                    text.extend(Some(output).filter(|line| !line.starts_with("=== ")));
                    continue;
                }
            };
            status
                .iter()
                .filter(|_| !test.name.is_empty() && !test.name.contains('/'))
                .for_each(|it| on_end(&test, *it));
        }
        ensure!(child.wait()?.success() || !results.tests.is_empty(), "`go test` failed, for the reason above");
        results.find_broken();
        Ok(results)
    }

    fn find_broken(&mut self) {
        for (Test { package, .. }, _) in
            self.tests.iter().filter(|(it, (status, _))| it.name.is_empty() && *status == Some(Status::Fail))
        {
            let all = || self.tests.iter().filter(|(test, _)| test.package == *package);
            let has_crashed = |(status, output): &(Option<Status>, String)| {
                status.is_none()
                    || *status == Some(Status::Fail) && output.lines().any(|line| line.starts_with("panic: "))
            };
            let is_explained = all().any(|(test, (status, _))| !test.name.is_empty() && *status == Some(Status::Fail));
            if !is_explained || all().any(|(_, result)| has_crashed(result)) {
                let told = all().filter(|(test, result)| test.name.is_empty() || has_crashed(result));
                self.broken.insert(package.clone(), told.map(|(_, (_, output))| output.as_str()).collect());
            }
        }
    }

    /// A test that failed only through its subtests is left out.
    pub fn failures(&self) -> Vec<Test> {
        let failed = || self.with(Status::Fail);
        failed().filter(|test| !failed().any(|other| test.holds(other))).cloned().collect()
    }

    /// Of the tests that have no subtests.
    pub fn count(&self, status: Status) -> usize {
        self.with(status).filter(|test| !self.tests.keys().any(|other| test.holds(other))).count()
    }

    pub fn status(&self, test: &Test) -> Option<Status> {
        self.tests.get(test)?.0
    }

    pub fn output(&self, test: &Test) -> &str {
        self.tests.get(test).map_or("", |(_, output)| output)
    }

    fn with(&self, wanted: Status) -> impl Iterator<Item = &Test> {
        self.tests.keys().filter(move |test| !test.name.is_empty() && self.status(test) == Some(wanted))
    }
}

impl Test {
    fn holds(&self, other: &Test) -> bool {
        self.package == other.package && other.name.strip_prefix(&self.name).is_some_and(|rest| rest.starts_with('/'))
    }
}

impl Selection<'_> {
    /// The packages, and any `-run` flag.
    pub fn arguments(&self) -> (Vec<String>, Option<String>) {
        match *self {
            Selection::Packages(packages) => (packages.into(), None),
            Selection::One(test) => {
                // Go splits a pattern at brackets and bars before it compiles it, so each character is escaped.
                let escape = |c: char| if c.is_ascii_punctuation() { format!("\\{c}") } else { c.into() };
                let exactly = |name: &str| format!("^{}$", name.chars().map(escape).collect::<String>());
                let levels: Vec<_> = test.name.split('/').map(exactly).collect();
                (vec![test.package.clone()], Some(format!("-run={}", levels.join("/"))))
            }
            Selection::WithTheirParents(tests) => {
                let parents: BTreeSet<_> = tests.iter().filter_map(|test| test.name.split('/').next()).collect();
                let packages: BTreeSet<_> = tests.iter().map(|test| test.package.clone()).collect();
                (Vec::from_iter(packages), Some(format!("-run=^({})$", Vec::from_iter(parents).join("|"))))
            }
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(["ok", "FAIL", "skip"][*self as usize])
    }
}
