//! Progress bars on standard error. A log file gets one line for each step instead.

use std::cell::Cell;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

thread_local!(static IS_QUIET: Cell<bool> = const { Cell::new(false) });

/// Shows no progress for `work`, which runs behind something that does.
pub fn quietly<T>(work: impl FnOnce() -> T) -> T {
    let was_quiet = IS_QUIET.replace(true);
    let result = work();
    IS_QUIET.set(was_quiet);
    result
}

/// Shows `message` until the result is dropped.
pub fn spinner(message: &str) -> ProgressBar {
    start(ProgressBar::new_spinner(), "{spinner} {msg} {elapsed}", message)
}

pub fn bytes(message: &str, total: u64) -> ProgressBar {
    start(ProgressBar::new(total), "{spinner} {msg} {wide_bar} {bytes}/{total_bytes}", message)
}

pub fn steps(message: &str, total: u64) -> ProgressBar {
    start(ProgressBar::new(total), "{spinner} {msg} {wide_bar} {pos}/{len} {elapsed}", message)
}

fn start(bar: ProgressBar, template: &str, message: &str) -> ProgressBar {
    if IS_QUIET.get() {
        return ProgressBar::hidden();
    }
    if bar.is_hidden() {
        eprintln!("{message}");
    }
    let style = ProgressStyle::with_template(template).expect("the templates above are valid");
    let bar = bar.with_style(style).with_message(message.to_owned()).with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(120));
    bar
}
