//! Finds out how a native provider was built, so that its component is built alike.

use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tfwasm_machine::read_text;
use tfwasm_package::Version;

use crate::Origin;
use crate::file::is_setting;

const RELEASE_FILES: [&str; 2] = [".goreleaser.yml", ".goreleaser.yaml"];

impl Origin {
    /// Takes the main package, the tags and the linker's settings from the executable `native`, which is only read.
    pub(crate) fn imitate(&mut self, native: &Path, source: &Path, version: &Version) {
        let output = Command::new("go").args(["version", "-m", "-json"]).arg(native).output();
        let build = output.ok().and_then(|it| serde_json::from_slice::<Value>(&it.stdout).ok()).unwrap_or_default();
        let setting = |key: &str| build["Settings"].as_array()?.iter().find(|it| it["Key"] == key)?["Value"].as_str();
        let main = build["Path"].as_str().zip(build["Main"]["Path"].as_str());
        let folder = main.and_then(|(package, module)| package.strip_prefix(module)?.strip_prefix('/'));
        self.folder =
            folder.filter(|folder| source.join("go.mod").exists() && source.join(folder).is_dir()).map(String::from);
        self.tags = setting("-tags").map(String::from);
        // With -trimpath Go does not record the linker's flags, and a compressed executable shows nothing.
        let flags = match setting("-trimpath").is_some() || build.is_null() {
            true => RELEASE_FILES.iter().filter_map(|name| read_text(&source.join(name)).ok()).collect(),
            false => setting("-ldflags").unwrap_or_default().to_owned(),
        };
        self.set = settings_in(&flags, version);
    }
}

/// Each `-X NAME=VALUE` whose value is plain, or is GoReleaser's word for the version.
fn settings_in(flags: &str, version: &Version) -> Vec<String> {
    let flags = flags.replace("{{ ", "{{").replace(" }}", "}}").replace("-X=", "-X ");
    let flags = flags.replace("{{.Version}}", &version.to_string()).replace("{{.Tag}}", &format!("v{version}"));
    let words: Vec<_> = flags.split([' ', '\t', '\r', '\n', '\'', '"']).filter(|word| !word.is_empty()).collect();
    let mut settings: Vec<_> =
        words.windows(2).filter(|pair| pair[0] == "-X" && is_setting(pair[1])).map(|pair| pair[1].to_owned()).collect();
    settings.sort();
    settings.dedup();
    settings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_settings_are_taken() {
        let flags = "ldflags:\r\n - '-s -X main.version={{ .Version }} -X main.commit={{.Commit}} -extld=x'\n - -X='a/b.C={{.Tag}}'";
        assert_eq!(settings_in(flags, &"1.2.0".parse().unwrap()), ["a/b.C=v1.2.0", "main.version=1.2.0"]);
    }
}
