use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs, thread};

use tempfile::TempDir;

use super::Change;
use crate::value::Value;

/// Sets up a test under the real CLI, with the provider in its sandbox and served by `tfwasm serve`.
///
/// `tfwasm` must be on PATH. The CLI is the one named by `TFWASM_TEST_CLI`, or else `terraform`.
///
/// ```no_run
/// let session = tfwasm_sdk::testing::Acceptance::new("acme/notes").grant(["--write", "notes"]).start();
/// session.apply(r#"resource "notes_note" "a" { title = "a" }"#);
/// assert_eq!(session.attributes("notes_note.a")["title"], "a".into());
/// session.assert_import("notes_note.a", "a", &[]);
/// ```
pub struct Acceptance {
    address: String,
    components: Vec<PathBuf>,
    released: Vec<OsString>,
    grants: Vec<OsString>,
    cli: OsString,
    variables: Vec<(OsString, OsString)>,
}

impl Acceptance {
    /// `address` is the provider's `source`, such as `acme/notes`. Its last part is the provider's local name.
    pub fn new(address: &str) -> Self {
        let cli = env::var_os("TFWASM_TEST_CLI").unwrap_or("terraform".into());
        let (components, released, grants, variables) = Default::default();
        Self { address: address.into(), components, released, grants, cli, variables }
    }

    /// Serves this file. With none, the crate under test is built and served.
    pub fn component(mut self, file: impl AsRef<Path>) -> Self {
        self.components.push(absolute(file.as_ref()));
        self
    }

    /// Serves this release until [`Session::upgrade`]. It is a file or an `oci://` reference.
    pub fn released(mut self, source: impl AsRef<Path>) -> Self {
        let source = source.as_ref();
        let is_reference = source.to_string_lossy().contains("://");
        self.released.push(if is_reference { source.into() } else { absolute(source).into() });
        self
    }

    /// Flags for `tfwasm grant`. They go to a policy of the test's own. Relative folders are made in its module.
    pub fn grant(mut self, flags: impl IntoIterator<Item: Into<OsString>>) -> Self {
        self.grants.extend(flags.into_iter().map(Into::into));
        self
    }

    pub fn cli(mut self, program: impl Into<OsString>) -> Self {
        self.cli = program.into();
        self
    }

    /// Sets a variable for `tfwasm` and the CLI.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    #[track_caller]
    pub fn start(mut self) -> Session {
        let root = tempfile::tempdir().expect("cannot make a temporary folder");
        fs::create_dir(root.path().join("module")).expect("cannot make the module's folder");
        self = self.env("TFWASM_POLICY", root.path().join("policy/policy.toml")).env("CHECKPOINT_DISABLE", "1");
        let mut session = Session { setup: self, root, server: None };
        session.require_provider();
        session.grant();
        session.serve();
        session
    }
}

/// A root module with the provider served. Each step panics if it fails. Dropping it destroys what is left.
pub struct Session {
    setup: Acceptance,
    root: TempDir,
    server: Option<Child>,
}

impl Session {
    /// The root module's folder, which is the provider's working directory too.
    pub fn dir(&self) -> PathBuf {
        self.root.path().join("module")
    }

    /// Applies a configuration, and checks that the next plan is empty.
    #[track_caller]
    pub fn apply(&self, config: &str) {
        self.configure(config);
        succeed(&mut self.cli(&["apply", "-auto-approve", "-input=false"]));
        assert!(!self.has_changes(), "the plan after apply is not empty:\n{}", succeed(&mut self.plan()));
    }

    /// As [`apply`](Self::apply), and first checks what that would do to the object at `address`.
    #[track_caller]
    pub fn apply_as(&self, change: Change, address: &str, config: &str) {
        self.configure(config);
        let text = succeed(self.plan().arg("-out=../plan"));
        let plan = self.show("../plan");
        let found = plan["resource_changes"].elements().iter().find(|it| it["address"].as_str() == Some(address));
        let actions =
            found.unwrap_or_else(|| panic!("{address} is not in the plan:\n{text}"))["change"]["actions"].elements();
        let expected: &[&str] = match change {
            Change::None => &["no-op"],
            Change::Create => &["create"],
            Change::Update => &["update"],
            Change::Replace => &["create", "delete"],
        };
        let mut actions = Vec::from_iter(actions.iter().filter_map(Value::as_str));
        actions.sort_unstable();
        assert!(actions == expected, "expected {change:?} for {address}:\n{text}");
        self.apply(config);
    }

    /// Moves from the [released](Acceptance::released) version to the one under test.
    #[track_caller]
    pub fn upgrade(&mut self) {
        assert!(!std::mem::take(&mut self.setup.released).is_empty(), "no `released` version is being served");
        self.stop_serving();
        self.serve();
    }

    /// Checks that applying a configuration fails with `message`. The configuration before it is then put back.
    #[track_caller]
    pub fn assert_error(&self, config: &str, message: &str) {
        let before = fs::read_to_string(self.dir().join("main.tf")).unwrap_or_default();
        self.configure(config);
        let (code, output) = run(&mut self.cli(&["apply", "-auto-approve", "-input=false"]));
        self.configure(&before);
        let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(
            code != Some(0) && words(&output).contains(&words(message)),
            "expected the error {message:?}:\n{output}"
        );
    }

    /// Whether a plan would change anything, as after drift.
    #[track_caller]
    pub fn has_changes(&self) -> bool {
        let (code, output) = run(self.plan().arg("-detailed-exitcode"));
        assert!(matches!(code, Some(0 | 2)), "the plan failed:\n{output}");
        code == Some(2)
    }

    /// The stored attributes of an object such as `notes_note.a[0]`.
    #[track_caller]
    pub fn attributes(&self, address: &str) -> Value {
        self.attributes_in("terraform.tfstate", address)
    }

    /// Imports `id` into a copy of the state, and checks that it gives the applied object, but for `ignored`.
    #[track_caller]
    pub fn assert_import(&self, address: &str, id: &str, ignored: &[&str]) {
        fs::copy(self.dir().join("terraform.tfstate"), self.dir().join("import.tfstate")).expect("apply comes first");
        succeed(self.command(&self.setup.cli).args(["state", "rm", "-state=import.tfstate", address]));
        succeed(self.cli(&["import", "-input=false", "-state=import.tfstate"]).args([address, id]));
        let (applied, imported) = (self.attributes(address), self.attributes_in("import.tfstate", address));
        let Value::Map(names) = &applied else { panic!("{address} is not an object") };
        for name in names.keys().filter(|name| !ignored.contains(&name.as_str())) {
            assert_eq!(imported[name], applied[name], "the imported `{name}` (left) is not the applied one (right)");
        }
    }

    #[track_caller]
    pub fn destroy(&self) {
        succeed(&mut self.destruction());
    }

    /// Destroys, and checks that `read` then finds none of the objects, but for those at the addresses in `ignored`.
    #[track_caller]
    pub fn assert_destroyed(&self, ignored: &[&str]) {
        fs::copy(self.dir().join("terraform.tfstate"), self.dir().join("gone.tfstate")).expect("apply comes first");
        self.destroy();
        succeed(&mut self.cli(&["refresh", "-input=false", "-state=gone.tfstate"]));
        let state = self.show("gone.tfstate");
        let left = objects(&state["values"]["root_module"]).into_iter().filter(|it| it["mode"] == "managed".into());
        let left = Vec::from_iter(left.filter_map(|it| it["address"].as_str()).filter(|it| !ignored.contains(it)));
        assert!(left.is_empty(), "after the destroy, these can still be read: {}", left.join(", "));
    }

    fn stop_serving(&mut self) {
        if let Some(mut server) = self.server.take() {
            _ = server.kill();
            _ = server.wait();
        }
    }

    fn require_provider(&self) {
        let address = &self.setup.address;
        let name = address.rsplit('/').next().unwrap_or(address).replace('-', "");
        let block =
            format!("terraform {{\n  required_providers {{\n    {name} = {{ source = {address:?} }}\n  }}\n}}\n");
        fs::write(self.dir().join("versions.tf"), block).expect("cannot write versions.tf");
    }

    #[track_caller]
    fn grant(&self) {
        let Acceptance { address, grants, .. } = &self.setup;
        for flag in grants.windows(2).filter(|flag| flag[0] == "--read" || flag[0] == "--write") {
            if Path::new(&flag[1]).is_relative() {
                fs::create_dir_all(self.dir().join(&flag[1])).expect("cannot make a granted folder");
            }
        }
        if !grants.is_empty() {
            succeed(self.command("tfwasm").args(["grant", address]).args(grants));
        }
    }

    #[track_caller]
    fn serve(&mut self) {
        if self.setup.components.is_empty() && self.setup.released.is_empty() {
            let source = env::var_os("CARGO_MANIFEST_DIR").expect("run by `cargo test`, or name a `component`");
            let (file, mut build) = (self.root.path().join("provider.wasm"), self.command("tfwasm"));
            // Cargo's progress passes the test runner by, so that a first build is not a long silence.
            succeed(build.arg("build").arg(source).arg("-o").arg(&file).stderr(Stdio::inherit()));
            self.setup.components.push(file);
        }
        let (Acceptance { address, components, released, .. }, mut serve) = (&self.setup, self.command("tfwasm"));
        serve.args(["serve", address]).args(released).args(components.iter().filter(|_| released.is_empty()));
        serve.stdout(Stdio::piped()).stderr(Stdio::piped());
        let server = self.server.insert(serve.spawn().expect("cannot run tfwasm; put it on PATH"));
        // Going through `eprintln!` lets the test runner show the provider's logs for failed tests only.
        let logs = BufReader::new(server.stderr.take().expect("it is piped"));
        let logs = thread::spawn(|| logs.lines().map_while(Result::ok).for_each(|line| eprintln!("{line}")));
        let mut lines = BufReader::new(server.stdout.as_mut().expect("it is piped")).lines().map_while(Result::ok);
        let Some(reattach) = lines.find_map(|line| Some(line.strip_prefix("TF_REATTACH_PROVIDERS=")?.to_owned()))
        else {
            _ = logs.join();
            panic!("`tfwasm serve` ended, for the reason above");
        };
        self.setup.variables.push(("TF_REATTACH_PROVIDERS".into(), reattach.trim_matches('\'').into()));
    }

    #[track_caller]
    fn configure(&self, config: &str) {
        fs::write(self.dir().join("main.tf"), config).expect("cannot write main.tf");
        succeed(&mut self.cli(&["init", "-input=false"]));
    }

    #[track_caller]
    fn attributes_in(&self, state_file: &str, address: &str) -> Value {
        let state = self.show(state_file);
        let found =
            objects(&state["values"]["root_module"]).into_iter().find(|it| it["address"].as_str() == Some(address));
        found.unwrap_or_else(|| panic!("{address} is not in the state"))["values"].clone()
    }

    #[track_caller]
    fn show(&self, file: &str) -> Value {
        let shown = succeed(self.cli(&["show", "-json"]).arg(file));
        Value::from_json(shown.lines().next().unwrap_or_default()).expect("`show -json` prints JSON")
    }

    fn plan(&self) -> Command {
        self.cli(&["plan", "-input=false"])
    }

    fn destruction(&self) -> Command {
        self.cli(&["destroy", "-auto-approve", "-input=false"])
    }

    fn cli(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(&self.setup.cli);
        command.args(arguments).arg("-no-color");
        command
    }

    fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.dir()).envs(self.setup.variables.iter().cloned()).stdin(Stdio::null());
        command
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let destroyed = self.dir().join("terraform.tfstate").exists().then(|| run(&mut self.destruction()));
        self.stop_serving();
        if let Some((_, output)) = destroyed.filter(|(code, _)| *code != Some(0)) {
            // The state is the only record of what is left.
            self.root.disable_cleanup(true);
            let failure = format!("destroy failed, and the state is kept in {}:\n{output}", self.dir().display());
            if thread::panicking() { eprintln!("{failure}") } else { panic!("{failure}") }
        }
    }
}

fn absolute(file: &Path) -> PathBuf {
    std::path::absolute(file).expect("the component's path is not empty")
}

/// Those of a module in `show -json`, and of all below it.
fn objects(module: &Value) -> Vec<&Value> {
    module["resources"].elements().iter().chain(module["child_modules"].elements().iter().flat_map(objects)).collect()
}

#[track_caller]
fn run(command: &mut Command) -> (Option<i32>, String) {
    let program = command.get_program().display().to_string();
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {program}; put it on PATH: {error}"));
    (output.status.code(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

#[track_caller]
fn succeed(command: &mut Command) -> String {
    let (code, output) = run(command);
    let arguments: Vec<_> = command.get_args().map(OsStr::to_string_lossy).collect();
    assert!(code == Some(0), "`{} {}` failed:\n{output}", command.get_program().display(), arguments.join(" "));
    output
}
