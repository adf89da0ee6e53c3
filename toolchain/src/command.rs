use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};

/// Lines of a failed command's output to show: enough for a compiler's first errors.
const SHOWN_LINES: usize = 30;

/// Runs a command and returns its standard output, or an error that holds its standard error.
pub fn run(command: &mut Command) -> Result<String> {
    let name = command.get_program().to_string_lossy().into_owned();
    let output = command.stdin(Stdio::null()).output().with_context(|| format!("cannot start {name}"))?;
    if !output.status.success() {
        let errors = String::from_utf8_lossy(&output.stderr);
        let shown: Vec<_> = errors.lines().take(SHOWN_LINES).collect();
        bail!("{name} failed ({}):\n{}", output.status, shown.join("\n"));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
