//! The providers that are raced, each installed in a workspace of its own.

use std::path::{Path, PathBuf};

use support::{Cli, Workspace, built, native_null};

pub struct Contender {
    pub workspace: Workspace,
    provider: &'static str,
    resource: &'static str,
    argument: &'static str,
}

#[derive(Clone, Copy)]
pub enum GoSdk {
    Framework,
    Legacy,
    /// SDKv2, with 1,000 types and heavy initialisers.
    Large,
}

impl GoSdk {
    /// The fixture, and its resource that does nothing.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            GoSdk::Framework => ("go-framework", "fixture_null"),
            GoSdk::Legacy => ("go-sdkv2", "fixture_legacy_null"),
            GoSdk::Large => ("go-large", "fixture_type1"),
        }
    }
}

pub fn workspace() -> Workspace {
    Workspace::new(if std::env::var("BENCH_CLI").is_ok_and(|cli| cli == "tofu") { Cli::Tofu } else { Cli::Terraform })
}

impl Contender {
    /// The CLI's built-in resource, which needs no plugin.
    pub fn floor() -> Self {
        Contender { workspace: workspace(), provider: "", resource: "terraform_data", argument: "triggers_replace" }
    }

    pub fn rust_null() -> Self {
        Self::component("null", "null", "null_resource")
    }

    pub fn native_null() -> Self {
        Self::native("null", &native_null(), "null_resource")
    }

    pub fn go_component(sdk: GoSdk) -> Self {
        Self::component("fixture", sdk.names().0, sdk.names().1)
    }

    pub fn go_native(sdk: GoSdk) -> Self {
        Self::native("fixture", &built(&format!("native/{}", sdk.names().0)), sdk.names().1)
    }

    /// Without the trace logs that a native provider writes and the CLI throws away.
    pub fn quiet(mut self) -> Self {
        for name in ["TF_LOG_SDK", "TF_LOG_SDK_PROTO", "TF_LOG_SDK_FRAMEWORK"] {
            self.workspace.set_env(name, "off");
        }
        self
    }

    fn component(provider: &'static str, guest: &str, resource: &'static str) -> Self {
        let workspace = workspace();
        workspace.install(provider, &[guest]);
        workspace.init();
        Contender { workspace, provider, resource, argument: "triggers" }
    }

    fn native(provider: &'static str, binary: &Path, resource: &'static str) -> Self {
        let workspace = workspace();
        workspace.install_native(provider, binary);
        workspace.init();
        Contender { workspace, provider, resource, argument: "triggers" }
    }

    pub fn executable(&self) -> PathBuf {
        self.workspace.launcher(self.provider)
    }

    pub fn declare(&self, count: usize) {
        let Contender { resource, argument, .. } = self;
        self.workspace.config(format!(
            "resource \"{resource}\" \"it\" {{\n count = {count}\n {argument} = {{ key = \"value\" }}\n}}"
        ));
    }

    /// Applies one resource and repeats it in the state. The CLI would take minutes to apply them all, because it
    /// writes the whole state after each.
    pub fn store_thousand(&self) {
        self.declare(1);
        self.workspace.apply().ok();
        let mut state = self.workspace.state();
        let instances = &mut state["resources"][0]["instances"];
        let numbered = |index: usize| {
            let mut instance = instances[0].clone();
            instance["index_key"] = index.into();
            instance
        };
        *instances = (0..1000).map(numbered).collect();
        self.workspace.write("terraform.tfstate", state.to_string());
        self.declare(1000);
        self.workspace.assert_empty_plan();
    }
}
