//! Finds where a shell or an interpreter on a command line gets its code.

const SHELLS: &str = "sh bash dash ash zsh ksh mksh csh tcsh fish rbash yash";
const FILTERS: &str = "awk gawk mawk nawk sed";
/// Names, the letters of the flags that give code or a module, and those of flags that take another value.
const INTERPRETERS: [(&str, &str, &str); 10] = [
    (SHELLS, "c", "oO"),
    ("python pypy ipython", "cm", "WX"),
    ("perl", "eE", "IMm"),
    ("ruby jruby", "e", "IrCE"),
    ("node nodejs deno bun tsx ts-node", "ep", "rC"),
    ("php", "r", "dcz"),
    ("lua luajit", "e", "l"),
    (FILTERS, "e", "vF"),
    ("pwsh powershell", "c", ""),
    ("tclsh wish expect rscript osascript julia groovy guile", "e", ""),
];
/// Each takes commands from its input, whatever its arguments.
const ALWAYS_LISTENING: &str = "xargs parallel at batch crontab ed ex vi vim nvim gdb irb sqlite psql mysql jshell \
    su script sftp eval source .";
/// Each starts a shell unless it is given a command.
const SHELL_BY_DEFAULT: &str = "ssh chroot unshare nsenter runuser newgrp";
/// Each starts what its arguments name.
const WRAPPERS: &str = "env sudo doas nice ionice nohup time timeout stdbuf setsid flock command exec busybox taskset \
    chrt find watch strace uv uvx poetry pipenv pipx conda mamba micromamba npx bundle mise asdf direnv nix-shell \
    aws-vault op doppler then do else if while until ! {";
const CONTAINERS: &str = "docker podman kubectl";
const EVALUATING: [&str; 6] = ["eval", "exec", "system", "iex", "pickle", "pdb"];
const INPUT: [&str; 5] = ["-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0", "/proc/thread-self/fd/0"];
const TAKING_A_VALUE: &str = "--rcfile --init-file --require --import --loader --experimental-loader --input-type \
    --env-file --check-hash-based-pycs -executionpolicy -workingdirectory";

#[derive(Debug, PartialEq)]
pub(super) enum Code<'a> {
    /// No interpreter is on the line.
    None,
    Input,
    Script(&'a str),
    /// It stands on the line itself.
    Inline,
}

pub(super) fn code_of<'a>(program: &str, rest: &[&'a str]) -> Code<'a> {
    let words = [&[program], rest].concat();
    let is_in = |names: &str| is_among(program, names);
    if let Some((names, gives_code, takes_value)) = INTERPRETERS.into_iter().find(|(names, ..)| is_in(names)) {
        let rest = rest.strip_prefix(&["run"]).filter(|_| is_in("deno bun")).unwrap_or(rest);
        return match code_among(rest, gives_code, takes_value, names == SHELLS) {
            Code::Script("repl" | "eval") => Code::Input,
            Code::Script(code) if is_in(FILTERS) && inline(code, false) == Code::Input => Code::Input,
            code => code,
        };
    }
    let reads_a_file_of_input = rest.windows(2).any(|pair| pair[0] == "-f" && INPUT.contains(&pair[1]));
    // A word after a flag may be its value.
    let operands = words.windows(2).filter(|pair| pair.iter().all(|word| !word.starts_with('-'))).count();
    let opens_a_shell = is_in(SHELL_BY_DEFAULT) && operands < 2 || is_in("sudo doas") && operands == 0;
    if is_in(ALWAYS_LISTENING) || opens_a_shell || is_in("make gmake") && reads_a_file_of_input {
        return Code::Input;
    }
    if !is_wrapper(program) || is_in(CONTAINERS) && !rest.iter().any(|word| ["exec", "run"].contains(word)) {
        return Code::None;
    }
    let rest = rest.iter().flat_map(|word| word.trim_start_matches("-S").split_whitespace());
    let rest: Vec<_> = rest.take(words.len() + 64).collect();
    // Looking into a second wrapper would find nothing new, and take a time that doubles with each.
    let inner = (0..rest.len()).filter(|start| rest[*start] != "." && !is_wrapper(rest[*start]));
    inner.map(|start| code_of(rest[start], &rest[start + 1..])).find(|code| *code != Code::None).unwrap_or(Code::None)
}

fn is_wrapper(program: &str) -> bool {
    program.contains('=') || [WRAPPERS, CONTAINERS, SHELL_BY_DEFAULT].iter().any(|names| is_among(program, names))
}

/// A program's name may end with its version.
fn is_among(program: &str, names: &str) -> bool {
    let name = program.rsplit('/').next().unwrap_or(program);
    let name = name.trim_end_matches(|c: char| name.len() > 1 && (c.is_ascii_digit() || c == '.'));
    names.split_whitespace().any(|known| known.eq_ignore_ascii_case(name))
}

fn code_among<'a>(arguments: &[&'a str], gives_code: &str, takes_value: &str, is_shell: bool) -> Code<'a> {
    let (mut arguments, mut is_inline) = (arguments.iter().copied(), false);
    while let Some(word) = arguments.next() {
        let (lower, flags) = (word.to_lowercase(), word.get(1..).unwrap_or_default());
        match () {
            () if INPUT.contains(&word) || word == "--interactive" => return Code::Input,
            () if TAKING_A_VALUE.split_whitespace().any(|flag| flag == lower) => _ = arguments.next(),
            () if ["--eval", "--print", "-command"].contains(&&*lower) => is_inline = true,
            () if ["--version", "--help"].contains(&word) => return Code::Inline,
            () if word.starts_with("--") || ["-file", "-noprofile", "-noninteractive"].contains(&&*lower) => {}
            () if word.starts_with(['-', '+']) => {
                let end = flags.find(|c| gives_code.contains(c) && !is_shell || takes_value.contains(c));
                let letters = end.map_or(flags, |at| &flags[..=at]);
                if letters.contains('i') && gives_code != "eE" || is_shell && letters.contains('s') {
                    return Code::Input;
                }
                is_inline |= letters.contains(|c| gives_code.contains(c));
                match (&flags[letters.len()..], letters.ends_with(|c| takes_value.contains(c))) {
                    ("", true) => _ = arguments.next(),
                    (code, false) if !code.is_empty() => return inline(code, is_shell),
                    _ => {}
                }
            }
            () if is_inline => return inline(word, is_shell),
            () => return Code::Script(word),
        }
    }
    Code::Input
}

/// Code on the line can still hand the input to an interpreter.
fn inline(code: &str, is_shell: bool) -> Code<'static> {
    let is_substituted = |text: &str| text.trim_start_matches([' ', '\t', '"']).starts_with(['$', '`']);
    let listens = |command: &str| {
        let words = command.split_whitespace().take(256).map(|word| word.trim_matches(['"', '\'']));
        match &words.collect::<Vec<_>>()[..] {
            ["." | "source", file @ ..] => file.first().is_none_or(|file| INPUT.contains(file) || *file == "<"),
            [program, rest @ ..] => code_of(program, rest) == Code::Input,
            [] => false,
        }
    };
    let mut names = code.split(|c: char| !c.is_alphanumeric() && c != '_');
    let is_input = match is_shell {
        true => {
            code.split([';', '|', '&', '\n']).any(is_substituted)
                || code.split([';', '|', '&', '\n', '(', ')', '`']).any(listens)
        }
        // What is left of a shell's `"$(cat)"`, and Python's module for a prompt.
        false => code == "$" || code == "code" || names.any(|name| EVALUATING.contains(&name)),
    };
    if is_input { Code::Input } else { Code::Inline }
}
