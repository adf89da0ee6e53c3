use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow};

/// Lines of a failed command's output to show: enough for a compiler's first errors.
const SHOWN_LINES: usize = 30;

/// Runs a command and returns its standard output, or an error that holds its standard error.
pub fn run(command: &mut Command) -> Result<String> {
    let name = command.get_program().to_string_lossy().into_owned();
    attempt(command)?.map_err(|errors| {
        anyhow!("{name} failed:\n{}", errors.lines().take(SHOWN_LINES).collect::<Vec<_>>().join("\n"))
    })
}

/// Runs a command and gives its standard output, or if it fails, its standard error and how it ended.
pub fn attempt(command: &mut Command) -> Result<Result<String, String>> {
    let output = command
        .stdin(Stdio::null())
        .output()
        .with_context(|| format!("cannot start {}", command.get_program().display()))?;
    Ok(match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(format!("{}({})", String::from_utf8_lossy(&output.stderr), output.status)),
    })
}
