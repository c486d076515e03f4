//! `--signed-by`, with signatures from the real cosign.

use support::under_each_cli;

use super::oci::Registry;
use super::*;

/// Without these, cosign asks Sigstore's servers.
const OFFLINE: &str = "--yes --use-signing-config=false --tlog-upload=false";
const OLD_FORMAT: &str = "--new-bundle-format=false";

/// With the keys `../ours` and `../other`, and a provider that trusts the first.
fn trusting(cli: Cli) -> Workspace {
    let mut workspace = Workspace::new(cli);
    workspace.set_env("COSIGN_PASSWORD", "");
    workspace.shell(".", "for key in ours other; do cosign generate-key-pair --output-key-prefix $key; done");
    workspace.write("../ours.pub", format!("\u{feff}{}", workspace.read("../ours.pub").replace('\n', "\r\n")));
    workspace.write("../null.wasm", fs::read(guest("null")).unwrap());
    workspace.grant("null", &["--signed-by", "../ours.pub", "--env", "KEPT"]);
    workspace
}

fn install(workspace: &Workspace, source: &str) -> Run {
    let installed = on_mirror(workspace, &["install", "test/null", "--version", "1.0.0", source]);
    if workspace.launcher("null").exists() {
        assert!(workspace.granted().contains("--env KEPT"));
        on_mirror(workspace, &["uninstall", "test/null"]).ok();
    }
    installed
}

#[test]
fn each_form_of_a_files_signature_passes_and_a_changed_byte_or_another_key_fails() {
    let workspace = trusting(Cli::Terraform);
    install(&workspace, "../null.wasm").fails().says("null.wasm.sigstore.json").says("--component");
    let changed = rebuilt_null(&workspace);
    for (flags, suffix) in [
        ("--bundle".into(), "sigstore.json"),
        (format!("{OLD_FORMAT} --bundle"), "bundle"),
        (format!("{OLD_FORMAT} --output-signature"), "sig"),
    ] {
        let sign = |key| {
            workspace.shell(
                ".",
                &format!(
                    "rm -f null.wasm.*; cosign sign-blob {OFFLINE} --key {key}.key {flags} null.wasm.{suffix} null.wasm"
                ),
            )
        };
        sign("other");
        install(&workspace, "../null.wasm").fails().says("another key signed it");
        sign("ours");
        install(&workspace, "../null.wasm").ok();
        workspace.shell(".", "cp null.wasm.* rebuilt");
        install(&workspace, &changed).fails().says("It was changed");
    }
    workspace.tfwasm(&["grant", "test/null", "--signed-by", "../ours.key"]).fails().says("BEGIN PUBLIC KEY");
    assert!(!fs::read_to_string(workspace.policy()).unwrap().contains("signed ="), "uninstalling leaves no record");
    workspace
        .shell(".", &format!("cosign sign-blob {OFFLINE} --key ours.key --bundle null.wasm.sigstore.json null.wasm"));
    workspace.try_install("null", "1.0.0", &[&text(workspace.path("null.wasm"))]).ok();
    workspace.tfwasm(&["revoke", "test/null", "--signed-by", "../ours.pub"]).ok();
    on_mirror(&workspace, &["list"]).ok().says("withheld  --env KEPT");
    on_mirror(&workspace, &["uninstall", "test/null"]).ok();
    install(&workspace, "../null.wasm").fails().says("would inherit");
}

#[test]
fn imported_keys_of_other_sizes_pass() {
    let workspace = trusting(Cli::Terraform);
    for (algorithm, name) in [
        (&rcgen::PKCS_ECDSA_P384_SHA384, "ecdsa-sha2-384-nistp384"),
        (&rcgen::PKCS_RSA_SHA256, "rsa-sign-pkcs1-2048-sha256"),
    ] {
        workspace.write("../key.pem", rcgen::KeyPair::generate_for(algorithm).unwrap().serialize_pem());
        workspace.shell(".", &format!(
            "cosign import-key-pair --yes --key key.pem --output-key-prefix {name}
            cosign sign-blob {OFFLINE} --key {name}.key --signing-algorithm {name} --bundle null.wasm.sigstore.json null.wasm"
        ));
        install(&workspace, "../null.wasm").fails();
        workspace.grant("null", &["--signed-by", &format!("../{name}.pub")]);
        install(&workspace, "../null.wasm").ok();
    }
}

#[test]
fn each_form_of_an_artifacts_signature_passes_and_no_other_artifacts_does() {
    for format in ["", OLD_FORMAT] {
        let workspace = trusting(Cli::Terraform);
        let registry = Registry::start(&workspace, false);
        let push = |file: &str| workspace.tfwasm(&["push", file, &registry.tag()]).ok().stdout.trim().to_owned();
        let sign = |key, pinned: &str| {
            workspace
                .shell(".", &format!("cosign sign {OFFLINE} {format} --key {key}.key {}", &pinned["oci://".len()..]))
        };
        let pinned = push("../null.wasm");
        install(&workspace, &registry.tag()).fails().says("the registry has no signature");
        sign("other", &pinned);
        install(&workspace, &registry.tag()).fails().says("another key signed it");
        sign("ours", &pinned);
        install(&workspace, &registry.tag()).ok();

        // A package carries them, and they vouch for nothing else.
        workspace
            .tfwasm(&["package", "test/null", "--version", "1.0.0", &pinned, "-o", "../dist"])
            .ok()
            .says("with its signatures");
        install_from(&workspace, &filesystem_mirror(workspace.path("dist")));
        workspace.require("null");
        workspace.init();
        let listed = || workspace.tfwasm(&["list", "--mirror", ".terraform/providers"]).ok();
        listed().says("granted --env KEPT");
        let (old, new) = (digest(guest("null")), digest(rebuilt_null(&workspace)));
        workspace.shell(
            "module",
            &format!(
                "cd .terraform/providers/*/*/*/*/*/; cp '{}' components; sed -i s/{}/{}/ terraform-*",
                rebuilt_null(&workspace),
                &old[7..],
                &new[7..]
            ),
        );
        listed().says("withheld --env KEPT");
        push(&rebuilt_null(&workspace));
        install(&workspace, &registry.tag()).fails();
    }
}

under_each_cli! {
    fn a_signed_release_keeps_its_grants_through_init(cli: Cli) {
        let workspace = trusting(cli);
        workspace.grant("demo", &["--signed-by", "../ours.pub", "--write", "out"]);
        install_from(&workspace, &filesystem_mirror(workspace.path("dist")));
        workspace.require("demo");
        for (release, key) in [(1, "ours"), (2, "other"), (3, "ours")] {
            let section = [b"\0\x02\x01".as_slice(), &[b'0' + release]].concat();
            workspace.write("../files.wasm", [fs::read(guest("files")).unwrap(), section].concat());
            workspace.shell(".", &format!(
                "cosign sign-blob {OFFLINE} --key {key}.key --bundle files.wasm.sigstore.json files.wasm
                tfwasm package test/demo --version {release}.0.0 files.wasm -o dist"
            ));
            workspace.config(format!("resource \"demo_file\" \"it\" {{\npath = \"out/file\"\ncontent = \"{release}\"\n}}"));
            workspace.run(&["init", "-upgrade"]).ok();
            _ = if key == "ours" { workspace.apply().ok() } else { workspace.apply().fails().says("does not list this package") };
        }
        assert_eq!(workspace.read("out/file"), "3");
    }
}

#[test]
fn a_project_takes_a_signed_release_unasked_and_nothing_else() {
    let workspace = trusting(Cli::Terraform);
    let request = |file: &str, more: &str| {
        let source = format!("version = '1.0.0'\nsource = '{file}'\ndigest = '{}'", digest(workspace.dir().join(file)));
        workspace.write(
            ".tfwasm.toml",
            format!("version = 1\n[providers.'example.com/test/null']\n{source}\nsigned-by = ['../ours.pub']\n{more}"),
        );
    };
    let sign = |key, file: &str| {
        workspace.shell(
            "module",
            &format!("cosign sign-blob {OFFLINE} --key ../{key}.key --bundle {file}.sigstore.json {file}"),
        )
    };
    request("../null.wasm", "");
    workspace.tfwasm(&["sync", "--yes"]).fails().says("must be signed");
    sign("ours", "../null.wasm");
    workspace.tfwasm(&["sync"]).fails().says("nothing was approved");
    workspace.tfwasm(&["sync", "--yes"]).ok();

    let (next, key) = (rebuilt_null(&workspace), workspace.read("../ours.pub"));
    request(&next, "");
    sign("other", &next);
    workspace.tfwasm(&["sync"]).fails().says("another key signed it");
    workspace.write("../ours.pub", workspace.read("../other.pub"));
    workspace.tfwasm(&["sync"]).fails().says("nothing was approved");
    workspace.write("../ours.pub", key);
    sign("ours", &next);
    request(&next, "env = ['MORE']");
    workspace.tfwasm(&["sync"]).fails().says("nothing was approved");
    request(&next, "");
    workspace.tfwasm(&["sync"]).ok();
}
