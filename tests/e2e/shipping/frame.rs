//! What all commands share: help, completions, colour and exit codes.

use support::Run;

use super::workspace;

#[test]
fn every_command_has_help_with_examples() {
    let workspace = workspace();
    let help = workspace.tfwasm(&["--help"]).ok().says("Examples:").says("Exit status:").stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands: Vec<_> = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    assert!(commands.contains(&"install"), "{help}");
    for command in commands.into_iter().filter(|name| !matches!(*name, "" | "help")) {
        workspace.tfwasm(&[command, "--help"]).ok().says("Examples:").says(&format!("tfwasm {command}"));
    }
    workspace.tfwasm(&["--version"]).ok().says(concat!("tfwasm ", env!("CARGO_PKG_VERSION")));
}

#[test]
fn bash_completes_flags() {
    let script = r#"source <(tfwasm completions bash)
        COMP_WORDS=(tfwasm install --gr) COMP_CWORD=2
        _tfwasm tfwasm --gr install
        echo "${COMPREPLY[@]}""#;
    assert_eq!(Run::of(workspace().command("bash").args(["-c", script])).ok().stdout, "--grant-requested\n");
}

#[test]
fn wrong_usage_and_failure_have_their_own_exit_codes() {
    let workspace = workspace();
    workspace.tfwasm(&[]).exits(2).says("Usage:");
    workspace.tfwasm(&["instal"]).exits(2).says("install");
    assert_eq!(workspace.tfwasm(&["inspect", "absent.wasm"]).fails().says("cannot read absent.wasm").stdout, "");
}

#[test]
fn no_color_turns_colour_off_and_text_cannot_turn_it_on() {
    let mut workspace = workspace();
    workspace.set_env("CLICOLOR_FORCE", "1");
    workspace.tfwasm(&["inspect", "a\x1b[2J.wasm"]).fails().says("\x1b[31m").lacks("\x1b[2J").says("a\\u{1b}[2J.wasm");
    workspace.set_env("NO_COLOR", "1");
    workspace.tfwasm(&["inspect", "absent.wasm"]).fails().lacks("\x1b");
    workspace.tfwasm(&["--help"]).ok().lacks("\x1b");
}
