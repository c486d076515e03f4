//! How what the sandbox has to say reaches the operator. The CLIs drop a schema's warnings, and take none after their last call.

use std::env;
use std::io::Write;

use tfwasm_contract::text;
use tfwasm_machine::Process;
use tfwasm_policy::Facts;
use tfwasm_server::Assembly;

pub fn of_cli(assembly: Assembly, cli: Option<Process>) -> Assembly {
    let assembly = assembly.heard_if(Box::new(move |address, machine, schemas| {
        cli.and_then(Process::arguments).is_some_and(|arguments| !asks_only_for_schemas(&arguments))
            && tfwasm_upgrade::fits_the_schema(&machine.module_folders(), address, schemas)
    }));
    assembly.printing_with(Box::new(move |label, message| {
        let errors = cli.filter(|cli| !may_print_json(*cli)).and_then(Process::standard_error);
        errors.is_some_and(|errors| print(errors, label, message))
    }))
}

pub fn of_nobody(assembly: Assembly) -> Assembly {
    assembly.heard_if(Box::new(|_, _, _| false))
}

/// For a CLI whose output passes through this process.
#[cfg(unix)]
pub fn of_exec(assembly: Assembly) -> Assembly {
    of_nobody(assembly).printing_with(Box::new(|label, message| print(std::io::stderr(), label, message)))
}

fn print(mut errors: impl Write, label: &str, message: &str) -> bool {
    let indented = text::defuse(message).replace("\n\n", "\n").replace('\n', "\n  ");
    errors.write_all(format!("tfwasm: {label}: {indented}\n").as_bytes()).is_ok()
}

/// Whoever reads that may have joined the two streams.
fn may_print_json(cli: Process) -> bool {
    let mut added = env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"TF_CLI_ARGS"));
    cli.arguments().is_none_or(|all| all.iter().any(|it| it.contains("-json")))
        || added.any(|(_, arguments)| arguments.to_string_lossy().contains("-json"))
}

fn asks_only_for_schemas(arguments: &[String]) -> bool {
    arguments.iter().filter(|argument| !argument.starts_with('-')).take(2).eq(["providers", "schema"])
}
