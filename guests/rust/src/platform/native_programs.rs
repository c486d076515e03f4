use std::io::{Result, Seek, Write};
use std::process::{Command, Output};

use super::Finished;

pub(crate) async fn run(command: &Command, input: &[u8]) -> Result<Finished> {
    let mut file = tempfile::tempfile()?;
    file.write_all(input).and_then(|()| file.rewind())?;
    let mut copy = Command::new(command.get_program());
    copy.args(command.get_args()).current_dir(command.get_current_dir().unwrap_or(".".as_ref()));
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => copy.env(name, value),
            None => copy.env_remove(name),
        };
    }
    let Output { status, stdout, stderr } = copy.stdin(file).output()?;
    Ok(Finished { code: status.code(), stdout, stderr })
}
