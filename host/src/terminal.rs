//! What commands show a person. Results go to standard output, and everything here to standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use anstyle::AnsiColor;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tfwasm_contract::text;

/// Reports the error that ended a command.
pub fn fail(error: &anyhow::Error) -> ExitCode {
    // The reader left early, as `head` does.
    let closed_pipe = error.chain().count() == 1
        && error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe);
    if !closed_pipe {
        labelled("error", AnsiColor::Red, &format!("{error:#}"));
    }
    ExitCode::FAILURE
}

pub fn warn(message: impl Display) {
    labelled("warning", AnsiColor::Yellow, &message.to_string());
}

pub fn note(message: impl Display) {
    labelled("note", AnsiColor::Cyan, &message.to_string());
}

/// Whether there is someone to [`ask`].
pub fn is_attended() -> bool {
    io::stdin().is_terminal()
}

/// With no terminal, the answer is no.
pub fn ask(question: impl Display) -> bool {
    let mut answer = String::new();
    if is_attended() {
        let _ = write!(io::stderr(), "{} [y/N] ", text::paragraphs(&question.to_string()));
        let _ = io::stdin().read_line(&mut answer);
    }
    matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}

/// Further lines are indented, so that a message cannot pass for a second one.
fn labelled(label: &str, colour: AnsiColor, message: &str) {
    let style = colour.on_default().bold();
    let message = text::paragraphs(message.trim_end()).replace('\n', "\n  ");
    // With standard error gone there is nobody left to tell.
    let _ = writeln!(anstream::stderr(), "{style}{label}:{style:#} {message}");
}

/// Shows `message` and the time so far until the result is dropped. A log gets one plain line.
pub fn spinner(message: impl Display) -> ProgressBar {
    progress(message, "{spinner} {msg} {elapsed}")
}

/// A [`spinner`] with a bar, whose length and position are in bytes.
pub fn transfer_bar(message: impl Display) -> ProgressBar {
    progress(message, "{msg} {wide_bar} {bytes}/{total_bytes} {bytes_per_sec}")
}

/// Shows how many of `functions` are done, until the result is dropped. Call it with each few more. A log gets a line for every 10,000.
pub fn counter(message: impl Display, functions: u64) -> impl Fn(u64) + Send + 'static {
    let bar = progress(message, "{spinner} {msg}: {pos} of {len} functions {elapsed}");
    bar.set_length(functions);
    move |more| {
        bar.inc(more);
        if bar.is_hidden() && bar.position().is_multiple_of(10_000) {
            let _ = writeln!(io::stderr(), "Compiled {} of {functions} functions", bar.position());
        }
    }
}

fn progress(message: impl Display, template: &str) -> ProgressBar {
    let message = text::line(&message.to_string()).into_owned();
    if !io::stderr().is_terminal() {
        let _ = writeln!(io::stderr(), "{message}");
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template(template).expect("the templates are constants");
    let bar = ProgressBar::no_length().with_style(style).with_message(message).with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(100));
    bar
}
