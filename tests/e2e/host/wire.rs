//! Our protobuf definitions against those in the Go modules that native providers are built from.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::Command;

use prost_types::{DescriptorProto, EnumDescriptorProto, FileDescriptorSet};
use support::{NAMES_IN_PROTOCOL_5, Run, repository};

/// The folder of a module that `scripts/setup.sh` downloaded.
fn module(name: &str) -> PathBuf {
    let mut command = Command::new("go");
    command.args(["mod", "download", "-json", name]).envs([("GOPROXY", "off"), ("GOSUMDB", "off")]);
    Run::of(command.current_dir(std::env::temp_dir())).ok().json()["Dir"].as_str().unwrap().into()
}

/// One line for each field, enum value and RPC, with all that decides its encoding.
fn facts(files: &[&str], folder: PathBuf) -> BTreeSet<String> {
    fn add_enums(facts: &mut BTreeSet<String>, scope: &str, enums: &[EnumDescriptorProto]) {
        for (name, value) in enums.iter().flat_map(|e| e.value.iter().map(|value| (e.name(), value))) {
            facts.insert(format!("{scope}.{name}.{} = {}", value.name(), value.number()));
        }
    }
    fn add_messages(facts: &mut BTreeSet<String>, scope: &str, messages: &[DescriptorProto]) {
        for message in messages {
            let scope = format!("{scope}.{}", message.name());
            for field in &message.field {
                let encoding = (field.label(), field.r#type(), field.type_name(), field.oneof_index.is_some());
                facts.insert(format!("{scope}.{} = {}: {encoding:?}", field.name(), field.number()));
            }
            add_enums(facts, &scope, &message.enum_type);
            add_messages(facts, &scope, &message.nested_type);
        }
    }
    let FileDescriptorSet { file } = protox::compile(files, [folder]).unwrap();
    let mut facts = BTreeSet::new();
    for file in file {
        add_enums(&mut facts, file.package(), &file.enum_type);
        add_messages(&mut facts, file.package(), &file.message_type);
        for (service, rpc) in file.service.iter().flat_map(|s| s.method.iter().map(|rpc| (s.name(), rpc))) {
            let shape = (rpc.client_streaming(), rpc.input_type(), rpc.server_streaming(), rpc.output_type());
            facts.insert(format!("rpc {}.{service}/{}: {shape:?}", file.package(), rpc.name()));
        }
    }
    facts
}

#[test]
fn the_provider_protocol_equals_terraform_plugin_gos_but_for_four_newer_fields() {
    let folder = module("github.com/hashicorp/terraform-plugin-go@v0.31.0").join("tfprotov6/internal/tfplugin6");
    let (ours, theirs) = (facts(&["tfplugin6.proto"], repository().join("proto")), facts(&["tfplugin6.proto"], folder));
    assert_eq!(theirs.difference(&ours).collect::<Vec<_>>(), Vec::<&String>::new());
    let extra: BTreeMap<_, _> = ours.difference(&theirs).map(|fact| fact.split_once(": ").unwrap()).collect();
    let (flag, bytes) = (r#"(Optional, Bool, "", false)"#, r#"(Optional, Bytes, "", false)"#);
    let newer = [
        ("tfplugin6.ClientCapabilities.computed_blocks_allowed = 4", flag),
        ("tfplugin6.ClientCapabilities.store_planned_private = 3", flag),
        ("tfplugin6.PlanResourceChange.Request.planned_private = 9", bytes),
        ("tfplugin6.Schema.Block.computed = 8", flag),
    ];
    assert_eq!(extra, newer.into());
    assert_eq!(ours.iter().filter(|fact| fact.starts_with("rpc ")).count(), 36);
}

#[test]
fn protocol_5_is_6_but_for_some_names_and_the_messages_that_we_define() {
    let folder = module("github.com/hashicorp/terraform-plugin-go@v0.31.0").join("tfprotov5/internal/tfplugin5");
    let ours = facts(&["tfplugin5.proto", "tfplugin6.proto"], repository().join("proto"));
    let message_of = |fact: &str| fact.split(" = ").next().unwrap().rsplit_once('.').unwrap().0[10..].to_owned();
    let own: BTreeSet<_> = ours.iter().filter(|it| it.starts_with("tfplugin5")).map(|it| message_of(it)).collect();
    let as_in_5 = |fact: &String| {
        let fact = fact.replace("tfplugin6", "tfplugin5").replace("/GetProviderSchema", "/GetSchema");
        NAMES_IN_PROTOCOL_5[1..].iter().fold(fact, |fact, (new, old)| fact.replace(new, old))
    };
    let is_used = |fact: &&String| !fact.starts_with("tfplugin6") || !own.contains(&message_of(fact));
    let ours: BTreeSet<_> = ours.iter().filter(is_used).map(as_in_5).collect();
    let theirs = facts(&["tfplugin5.proto"], folder);
    assert_eq!(Vec::from_iter(theirs.difference(&ours).filter(|it| !it.contains("Provision"))), Vec::<&String>::new());
}

#[test]
fn the_side_services_equal_go_plugins() {
    let folder = module("github.com/hashicorp/go-plugin@v1.8.0").join("internal/plugin");
    let theirs = facts(&["grpc_broker.proto", "grpc_controller.proto", "grpc_stdio.proto"], folder);
    assert_eq!(facts(&["plugin.proto"], repository().join("proto")), theirs);
}
