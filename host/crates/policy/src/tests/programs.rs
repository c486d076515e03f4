use std::path::PathBuf;

use super::files::Machine;
use super::{grant, grants, try_grant};
use crate::{CommandLine, Grant, Grants, Launch, Objection, Rule, RuleKind, Surroundings, vet};

fn launch(program: &str, arguments: &[&str], variables: &[(&str, &str)]) -> Launch {
    Launch {
        folder: "/code/project".into(),
        variables: variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect(),
        inherited: Vec::new(),
        program: PathBuf::from("/opt/bin").join(program),
        arguments: arguments.iter().map(|word| word.to_string()).collect(),
    }
}

fn around(grants: &Grants) -> Surroundings<'_> {
    Surroundings { grants, untrusted: &[] }
}

fn allows(line: &str, launch: &Launch) -> bool {
    let held = grants(&[&format!("run {line}")]);
    !held.launches(launch, around(&held), &Machine).is_empty()
}

/// `None` if it can be granted, and otherwise whether `--force` helps.
fn refusal(line: &str, held: &[&str]) -> Option<bool> {
    let (run, held) = (grant(&format!("run {line}")), grants(held));
    vet(&run, &held, &Machine).err().map(|_| vet(&run.marked(false, true), &held, &Machine).is_ok())
}

#[test]
fn a_line_allows_exactly_what_it_says() {
    let token = launch("aws", &["eks", "get token"], &[]);
    for (line, expected) in [
        ("aws eks 'get token'", true),
        ("/opt/bin/aws  \"eks\" get\\ token", true),
        ("aws ...", true),
        ("aws eks 'get token' ...", true),
        ("REGION=... aws ...", true),
        ("cd / && aws ...", true),
        ("aws eks get token", false),
        ("aws eks", false),
        ("aws eks '...'", false),
        ("./aws eks 'get token'", false),
        ("PROFILE=reader aws ...", false),
    ] {
        assert_eq!(allows(line, &token), expected, "{line}");
    }
    let setting = launch("aws", &[], &[("PROFILE", "admin")]);
    assert_eq!(
        ["aws", "PROFILE=reader aws", "PROFILE=admin aws", "PROFILE=... aws"].map(|it| allows(it, &setting)),
        [false, false, true, true]
    );
    let elsewhere = Launch { folder: "/code/project/sub".into(), ..launch("aws", &[], &[]) };
    assert_eq!(["aws", "cd other && aws", "cd sub && aws"].map(|line| allows(line, &elsewhere)), [false, false, true]);
}

#[test]
fn the_line_for_any_launch_allows_it_and_no_other() {
    let mut random = fastrand::Rng::with_seed(16);
    let pieces = [
        "a", " ", "'", "\"", "\\", "$", "$'", "\n", "\u{1b}", "\u{202e}", "...", "&&", "cd", "=", "é", "`", ";", "#",
        "~",
    ];
    let mut word = || -> String { (0..random.usize(..4)).map(|_| pieces[random.usize(..pieces.len())]).collect() };
    for _ in 0..3000 {
        let (program, value, words) = (format!("p{}", word()), word(), [word(), word()]);
        let asked = launch(&program, &[&words[0], &words[1]], &[("NAME", &value)]);
        let line = CommandLine::naming(&asked, around(&grants(&[])), &Machine).unwrap();
        let shown = Grant::from(Rule::Run(line.clone())).to_string();
        let [_, typed] = &shlex::split(&shown).unwrap()[..] else { panic!("{shown}") };
        assert_eq!(Grant::parse(RuleKind::Run, typed).unwrap().rule, Rule::Run(line), "{shown}");
        assert!(allows(typed, &asked), "{shown}");
        assert!(!allows(typed, &launch(&program, &[&words[0], &words[1], ""], &[("NAME", &value)])), "{shown}");
    }
}

#[test]
fn a_value_that_may_be_private_stays_out_of_the_line() {
    let asked = launch("aws", &[], &[("AWS_SECRET_ACCESS_KEY", "abc"), ("AWS_PROFILE", "prod"), ("INFO", "{\"a\":1}")]);
    let line = CommandLine::naming(&asked, around(&grants(&[])), &Machine).unwrap();
    assert_eq!(line.to_string(), "AWS_PROFILE=prod AWS_SECRET_ACCESS_KEY=... INFO=... aws");
}

#[test]
fn what_is_no_command_line_is_told_why() {
    for (line, cause) in [
        ("a | b", "no shell is involved"),
        ("a 'b", "not closed"),
        ("A=b", "name the program"),
        ("...", "name the program"),
        ("LD_PRELOAD=x a", "load other code"),
        ("BASH_ENV=... a", "load other code"),
        ("node_options=x a", "load other code"),
        ("A=b A=c d", "twice"),
    ] {
        assert!(try_grant(&format!("run {line}")).unwrap_err().to_string().contains(cause), "{line}");
    }
}

#[test]
fn code_from_the_input_needs_force() {
    for line in [
        "git ...",
        "sh",
        "/bin/bash -s x",
        "bash -eu",
        "bash -o pipefail",
        "bash -i x.sh",
        "sh /dev/stdin",
        "python3.12",
        "python3 -",
        "python3 -W ignore",
        "python3 -i x.py",
        "node -r ./x.js",
        "perl -w",
        "ruby",
        "pwsh -Command -",
        "env A=b bash",
        "env -S 'sh -e'",
        "sudo -u me sh",
        "sudo -s",
        "timeout 5 python3",
        "busybox sh",
        "xargs rm",
        "ssh host",
        "ssh host bash",
        "docker exec -i db sh",
        "make -f -",
        "awk -f -",
        "sqlite3 db",
        "sh -c sh",
        "sh -c 'cat | bash'",
        "sh -c 'eval \"$(cat)\"'",
        "sh -c 'read x; $x'",
        "sh -c '. /dev/stdin'",
        "sh -c '$(cat)'",
        "sh -c '`cat`'",
        "sh -c 'python3 -c \"$(cat)\"'",
        "ssh -i key host",
        "sudo -u root -s",
        "deno run -",
        "deno repl",
        "awk '{system($0)}'",
        "cat /proc/self/cwd/x",
        "python3 -c 'exec(input())'",
        "perl -e 'eval <>'",
    ] {
        assert_eq!(refusal(line, &[]), Some(true), "{line}");
    }
    for line in [
        "cat",
        "git status",
        "sh x.sh",
        "bash -eu x.sh -s",
        "bash -euo pipefail x.sh",
        "python3 -u x.py -i",
        "jq .",
        "python3 -m json.tool",
        "node x.js",
        "sh -c 'echo a; exit 3'",
        "bash -lc 'python3 x.py'",
        "env A=b git status",
        "ssh host uptime",
        "docker ps",
        "kubectl get node",
        "deno run x.ts",
        "sh -c 'echo \"$(date)\"'",
        "awk '{print}'",
        "perl -ne print",
        "python3 --version",
        "aws eks get-token",
    ] {
        assert_eq!(refusal(line, &[]), None, "{line}");
    }
}

#[test]
fn nothing_that_the_provider_can_write_is_run() {
    let held = ["write gen", "write plain"];
    for line in [
        "gen/x",
        "./gen/../gen/x",
        "sh gen/x",
        "sh plain",
        "env python3 gen/x",
        "sh -c 'cat a | gen/tool'",
        "cat --file=gen/x.sh",
        "cd gen && git status",
        "cd gen/deep && git status",
        "CONFIG=gen/x aws",
        "cat /.tfwasm/scratch/x",
        "python3 -m gen.tool",
        "sh -c 'sh $PWD/gen/x'",
        "sh -c 'sh gen/x'",
        "CONFIG=/dev/stdin aws",
        "CONFIG=- aws",
        "CONFIG=/proc/self/cwd/x aws",
    ] {
        assert_eq!(refusal(line, &held), Some(false), "{line}");
    }
    for line in ["make -f gen/Makefile", "git -Cgen status", "cat plain"] {
        assert_eq!(refusal(line, &held), Some(true), "{line}");
    }
    assert_eq!(refusal("sh general.sh .", &held), None);
    assert_eq!(refusal("python3 fetch.py", &["write json.py"]), Some(true));
    assert_eq!(refusal("CONFIG=~/notes/x aws", &["write ~/notes"]), Some(false));
    assert_eq!(refusal(&format!("env {}", "env/ ".repeat(200)), &held), None);
}

#[test]
fn a_program_beside_writable_dot_files_needs_force_in_either_order() {
    assert_eq!(refusal("aws sts", &["write ~/.aws/config"]), Some(true));
    assert_eq!(refusal("aws sts", &["write ~/notes/.hidden", "read ~/.aws"]), None);
    let (write, held) = (grant("write ~/.aws"), grants(&["run aws sts"]));
    assert!(vet(&write, &held, &Machine).unwrap_err().to_string().contains("run anything"));
    let forced = write.marked(false, true);
    vet(&forced, &held, &Machine).unwrap();
    assert!(vet(&grant("run aws s3"), &Grants::from_iter([forced]), &Machine).is_err());
}

#[test]
fn under_exec_nothing_of_the_checkout_is_run_or_loaded() {
    let (held, untrusted) = (grants(&[]), [PathBuf::from("/code")]);
    let forced = grant("run x").marked(false, true);
    let is_forbidden = |launch: Launch| {
        let objection = launch.objection(&forced, Surroundings { grants: &held, untrusted: &untrusted }, &Machine);
        matches!(objection, Some(Objection::Forbidden(_)))
    };
    assert!(is_forbidden(launch("/code/project/tool", &[], &[])));
    assert!(is_forbidden(Launch { folder: "/code/project/sub".into(), ..launch("git", &[], &[]) }));
    assert!(is_forbidden(launch("aws", &[], &[("CONFIG", "/code/absent")])));
    for arguments in [&["script"][..], &["-c", "cd /code && make"], &["./../x"], &["/code/absent"]] {
        assert!(is_forbidden(launch("sh", arguments, &[])), "{arguments:?}");
    }
    assert!(!is_forbidden(launch("aws", &["eks", "get-token", "/etc/hosts", "."], &[])));
    assert!(!is_forbidden(Launch { folder: "/bin".into(), ..launch("az", &[], &[]) }));
}
