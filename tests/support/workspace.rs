//! A home, a mirror, a policy and a root module that belong to one test.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use serde_json::Value;
use tempfile::TempDir;
use tfwasm_contract::Platform;

use super::{Authority, Background, Cli, Run, guest, repository, tfwasm_binary};

pub struct Workspace {
    pub cli: Cli,
    root: TempDir,
    variables: BTreeMap<String, OsString>,
    required: Mutex<BTreeSet<String>>,
}

impl Workspace {
    pub fn new(cli: Cli) -> Self {
        let root = tempfile::Builder::new().prefix("tfw").tempdir().unwrap();
        let at = |name: &str| root.path().join(name);
        for folder in ["module", "home", "mirror", "tmp"] {
            fs::create_dir(at(folder)).unwrap();
        }
        let settings = format!("provider_installation {{\n  filesystem_mirror {{ path = {:?} }}\n}}\n", at("mirror"));
        fs::write(at("cli.tfrc"), settings).unwrap();
        let ours = [tfwasm_binary().parent().unwrap().into(), repository().join(".tools/bin")];
        let path = std::env::var_os("PATH").unwrap();
        let variables = [
            ("PATH", std::env::join_paths(ours.into_iter().chain(std::env::split_paths(&path))).unwrap()),
            ("HOME", at("home").into()),
            ("TMPDIR", at("tmp").into()),
            ("CHECKPOINT_DISABLE", "1".into()),
            ("TF_CLI_CONFIG_FILE", at("cli.tfrc").into()),
            ("TFWASM_POLICY", at("home/.config/tfwasm/policy.toml").into()),
            // Shared, so that each guest is compiled once for all tests.
            ("TFWASM_CACHE_DIR", repository().join("target/test-cache").into()),
        ];
        // `make test` sets it, and `make bench` does not.
        let collector = std::env::var_os("GOGC").map(|value| ("GOGC", value));
        let variables = variables.into_iter().chain(collector).map(|(name, value)| (name.into(), value)).collect();
        Workspace { cli, root, variables, required: Mutex::default() }
    }

    /// A path beside the root module, such as `home`, `mirror`, `cli.tfrc`, or one of the test's own.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    /// The root module's folder, where every command runs.
    pub fn dir(&self) -> PathBuf {
        self.path("module")
    }

    pub fn mirror(&self) -> PathBuf {
        self.path("mirror")
    }

    pub fn policy(&self) -> PathBuf {
        self.variables["TFWASM_POLICY"].clone().into()
    }

    pub fn set_env(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.variables.insert(name.into(), value.as_ref().into());
    }

    pub fn unset_env(&mut self, name: &str) {
        self.variables.remove(name);
    }

    /// Has tfwasm, the CLI and git trust the servers of this authority.
    pub fn trust(&mut self, authority: &Authority) {
        self.write("../ca.pem", authority.pem());
        self.set_env("SSL_CERT_FILE", self.path("ca.pem"));
    }

    /// Lets `tfwasm` build with this user's Go caches, which `make` has filled, and download nothing.
    pub fn use_go(&mut self) {
        let caches = Run::of(Command::new("go").args(["env", "GOCACHE", "GOMODCACHE"])).ok().stdout;
        ["GOCACHE", "GOMODCACHE"].into_iter().zip(caches.lines()).for_each(|(name, value)| self.set_env(name, value));
        [("GOPROXY", "off"), ("GOTOOLCHAIN", "local")].into_iter().for_each(|(name, value)| self.set_env(name, value));
    }

    /// Runs a script in a folder beside the root module. Its commits have no time of day, so equal files give equal ones.
    #[track_caller]
    pub fn shell(&self, folder: &str, script: &str) -> Run {
        let mut shell = self.command("sh");
        for role in ["AUTHOR", "COMMITTER"] {
            let identity = [("NAME", "test"), ("EMAIL", "test@example.com"), ("DATE", "2020-01-01T00:00:00Z")];
            shell.envs(identity.map(|(field, value)| (format!("GIT_{role}_{field}"), value)));
        }
        Run::of(shell.current_dir(self.path(folder)).args(["-ec", script])).ok()
    }

    /// Runs a command line on a terminal, on which `keys` are typed.
    pub fn on_terminal(&self, line: &str, keys: &str) -> Run {
        self.write("../keys", keys);
        Run::of(self.command("sh").args(["-c", r#"script -qfec "$0" /dev/null <../keys"#, line]))
    }

    /// Writes a file, relative to the root module.
    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.dir().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: impl AsRef<Path>) -> String {
        fs::read_to_string(self.dir().join(&name)).unwrap_or_else(|error| panic!("{:?}: {error}", name.as_ref()))
    }

    /// Replaces `main.tf`.
    pub fn config(&self, hcl: impl AsRef<str>) {
        self.write("main.tf", hcl.as_ref());
    }

    /// A command in the root module, with this workspace's variables and no others.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.dir()).env_clear().envs(&self.variables);
        command
    }

    pub fn tfwasm(&self, args: &[&str]) -> Run {
        Run::of(self.command(tfwasm_binary()).args(args))
    }

    /// Installs guests, by name or by absolute path, as version 1.0.0 of `test/<provider>`, and requires it.
    #[track_caller]
    pub fn install(&self, provider: &str, guests: &[&str]) -> Run {
        self.require(provider);
        self.try_install(provider, "1.0.0", guests).ok()
    }

    pub fn try_install(&self, provider: &str, version: &str, guests: &[&str]) -> Run {
        let files = guests.iter().map(|name| if name.starts_with('/') { name.into() } else { guest(name) });
        let mut command = self.command(tfwasm_binary());
        command.args(["install", &format!("test/{provider}"), "--version", version]).args(files);
        Run::of(command.arg("--mirror").arg(self.mirror()))
    }

    /// Installs a native provider as version 1.0.0 of `test/<provider>`, and requires it.
    pub fn install_native(&self, provider: &str, executable: &Path) {
        self.require(provider);
        self.mirror_native("mirror", &format!("test/{provider}"), "1.0.0", executable);
    }

    /// From now on, `terraform` is that release.
    pub fn use_terraform(&mut self, release: &str) {
        let path = self.shell(".", "printf %s \"$PATH\"").stdout;
        self.set_env("PATH", format!("{}/.tools/terraform-{release}/bin:{path}", crate::repository().display()));
        self.run(&["version"]).ok().says(release);
    }

    /// Copies a native provider to a mirror beside the root module, and returns its package's folder.
    pub fn mirror_native(&self, mirror: &str, address: &str, version: &str, executable: &Path) -> PathBuf {
        let package = self.path(mirror).join(self.package(address, version));
        let name = address.rsplit('/').next().unwrap();
        fs::create_dir_all(&package).unwrap();
        fs::copy(executable, package.join(format!("terraform-provider-{name}_v{version}"))).unwrap();
        package
    }

    /// A package's folder, relative to a mirror.
    pub fn package(&self, address: &str, version: &str) -> PathBuf {
        let host = if address.split('/').count() == 3 { "" } else { self.cli.registry() };
        Path::new(host).join(format!("{address}/{version}/{}", Platform::current()))
    }

    /// Adds `test/<provider>` to `versions.tf`.
    pub fn require(&self, provider: &str) {
        let mut required = self.required.lock().unwrap();
        required.insert(provider.into());
        let lines: String =
            required.iter().map(|name| format!("    {name} = {{\n      source = \"test/{name}\"\n    }}\n")).collect();
        self.write("versions.tf", format!("terraform {{\n  required_providers {{\n{lines}  }}\n}}\n"));
    }

    #[track_caller]
    pub fn grant(&self, provider: &str, flags: &[&str]) -> Run {
        self.tfwasm(&[&["grant", &format!("test/{provider}")], flags].concat()).ok()
    }

    /// Pastes each `tfwasm grant` command that `run` printed into a shell, less those that hide something.
    #[track_caller]
    pub fn obey(&self, run: &Run) {
        self.paste(run, false);
    }

    /// Pastes only those.
    #[track_caller]
    pub fn waive(&self, run: &Run) {
        self.paste(run, true);
    }

    #[track_caller]
    fn paste(&self, run: &Run, hiding: bool) {
        let lines = run.stdout.lines().chain(run.stderr.lines()).map(str::trim);
        let commands: Vec<_> =
            lines.filter(|line| line.starts_with("tfwasm grant ") && line.contains(" --hide-") == hiding).collect();
        assert!(!commands.is_empty(), "no command in:\n{}\n{}", run.stdout, run.stderr);
        Run::of(self.command("sh").args(["-ec", &commands.join("\n")])).ok();
    }

    /// Every grant that `list` shows to be in force, as the flags that make it.
    #[track_caller]
    pub fn granted(&self) -> BTreeSet<String> {
        let listed = self.tfwasm(&["list", "--mirror", self.mirror().to_str().unwrap()]).ok().stdout;
        listed.lines().filter_map(|line| line.trim().strip_prefix("granted ")).map(|rule| rule.trim().into()).collect()
    }

    /// Has each provider keep the audit log `audit.jsonl`, beside the root module.
    pub fn audit(&mut self) {
        self.set_env("TFWASM_AUDIT", self.path("audit.jsonl"));
    }

    pub fn audit_records(&self) -> Vec<Value> {
        self.read(self.path("audit.jsonl")).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The launcher that `install` wrote.
    pub fn launcher(&self, provider: &str) -> PathBuf {
        let package = self.package(&format!("test/{provider}"), "1.0.0");
        self.mirror().join(package).join(format!("terraform-provider-{provider}_v1.0.0"))
    }

    /// The CLI, without colour.
    pub fn cli_command(&self, args: &[&str]) -> Command {
        let mut command = self.command(self.cli.program());
        command.args(args);
        if matches!(args[0], "init" | "validate" | "plan" | "apply" | "destroy" | "import" | "query" | "refresh") {
            command.env("TF_CLI_ARGS", "-no-color");
        }
        command
    }

    pub fn run(&self, args: &[&str]) -> Run {
        Run::of(&mut self.cli_command(args))
    }

    pub fn start(&self, args: &[&str]) -> Background {
        Background::start(&mut self.cli_command(args))
    }

    #[track_caller]
    pub fn init(&self) -> Run {
        self.run(&["init"]).ok()
    }

    pub fn plan(&self) -> Run {
        self.run(&["plan"])
    }

    pub fn apply(&self) -> Run {
        self.run(&["apply", "-auto-approve"])
    }

    pub fn destroy(&self) -> Run {
        self.run(&["destroy", "-auto-approve"])
    }

    #[track_caller]
    pub fn assert_empty_plan(&self) -> Run {
        self.run(&["plan", "-detailed-exitcode"]).ok()
    }

    /// The hash in the lock file, which must have just one.
    #[track_caller]
    pub fn locked_hash(&self) -> String {
        let lock = self.read(".terraform.lock.hcl");
        let hashes: Vec<_> = lock.split('"').filter(|piece| piece.starts_with("h1:")).collect();
        assert_eq!(hashes.len(), 1, "{lock}");
        hashes[0].into()
    }

    /// The state file.
    #[track_caller]
    pub fn state(&self) -> Value {
        serde_json::from_str(&self.read("terraform.tfstate")).unwrap()
    }

    /// The stored instances of `type.name` or `data.type.name`, each with `attributes`, `private`, `identity` and `status`.
    #[track_caller]
    pub fn instances(&self, address: &str) -> Vec<Value> {
        let (mode, address) = address.strip_prefix("data.").map_or(("managed", address), |rest| ("data", rest));
        let (ty, name) = address.split_once('.').unwrap();
        let state = self.state();
        let resources = state["resources"].as_array().into_iter().flatten();
        let found = resources.filter(|r| r["mode"] == mode && r["type"] == ty && r["name"] == name);
        found.flat_map(|resource| resource["instances"].as_array().unwrap().clone()).collect()
    }

    /// The stored attributes of the first instance.
    #[track_caller]
    pub fn attributes(&self, address: &str) -> Value {
        self.instances(address).first().unwrap_or_else(|| panic!("{address} is not in the state"))["attributes"].clone()
    }

    #[track_caller]
    pub fn output(&self, name: &str) -> Value {
        self.state()["outputs"][name]["value"].clone()
    }
}
