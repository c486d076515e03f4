//! Whether a CLI's run will show a provider's warnings. The CLIs drop those of a schema, so it takes another call.

use tfwasm_machine::Process;
use tfwasm_policy::Facts;
use tfwasm_server::Assembly;

/// `cli` is asked for only if there may be something to tell.
pub fn of_cli(assembly: Assembly, cli: impl Fn() -> Option<Process> + Send + Sync + 'static) -> Assembly {
    assembly.heard_if(Box::new(move |address, machine, schemas| {
        cli().and_then(Process::arguments).is_some_and(|arguments| !asks_only_for_schemas(&arguments))
            && tfwasm_upgrade::fits_the_schema(&machine.module_folders(), address, schemas)
    }))
}

pub fn of_nobody(assembly: Assembly) -> Assembly {
    assembly.heard_if(Box::new(|_, _, _| false))
}

fn asks_only_for_schemas(arguments: &[String]) -> bool {
    arguments.iter().filter(|argument| !argument.starts_with('-')).take(2).eq(["providers", "schema"])
}
