//! Prepares Verilator's C++ for the compiler.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

/// Every file reads the same large headers, so they are joined into fewer. These limits keep two
/// cores busy on a small design, and the compiler under 1 GB on a large one.
const GROUP_BYTES: std::ops::RangeInclusive<usize> = 400 << 10..=3 << 20;

static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""(?:[^"\\\n]|\\.)*"|'.'|//.*|\bif \(|[()?]"#).expect("the pattern is valid"));

/// Joins `files` into a few in `folder`, each named `name` and a number, passing each through `edit`.
pub fn join(files: &[PathBuf], folder: &Path, name: &str, edit: fn(&str) -> String) -> Result<Vec<PathBuf>> {
    let texts = files.iter().map(|file| Ok(edit(&fs::read_to_string(file)?))).collect::<Result<Vec<_>>>()?;
    let limit = (texts.iter().map(String::len).sum::<usize>() / 8).clamp(*GROUP_BYTES.start(), *GROUP_BYTES.end());
    let mut groups: Vec<String> = Vec::new();
    for text in texts {
        match groups.iter_mut().find(|group| group.len() + text.len() <= limit) {
            Some(group) => *group += &text,
            None => groups.push(text),
        }
    }
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    let write = |(number, group): (usize, &String)| {
        let path = folder.join(format!("{name}{number}.cpp"));
        fs::write(&path, group)?;
        Ok(path)
    };
    groups.iter().enumerate().map(write).collect()
}

/// Marks the condition of every `if` and `?:` as usually false, as most enables and selects are.
///
/// The compiler then lays the usual path out in a straight line. A large model has far more
/// branches than a processor can remember, so each one that is taken stalls it; this doubles BOOM's speed.
pub fn expect_false(code: &str) -> String {
    // For each open bracket, where its contents start and whether it is an `if`'s.
    let (mut open, mut conditions) = (Vec::new(), Vec::new());
    for token in TOKEN.find_iter(code) {
        match token.as_str() {
            "(" | "if (" => open.push((token.end(), token.len() > 1)),
            ")" => conditions.extend(open.pop().filter(|(_, is_if)| *is_if).map(|(start, _)| start..token.start())),
            // Verilator puts every `?:` in brackets of its own.
            "?" => conditions.extend(open.last().filter(|(_, is_if)| !is_if).map(|&(start, _)| start..token.start())),
            _ => {}
        }
    }
    conditions
        .retain(|condition| !["VL_LIKELY", "VL_UNLIKELY"].iter().any(|hint| code[condition.start..].starts_with(hint)));
    let mut edits: Vec<_> =
        conditions.iter().flat_map(|range| [(range.start, "VL_UNLIKELY(("), (range.end, "))")]).collect();
    edits.sort_unstable();
    let (mut result, mut copied) = (String::new(), 0);
    for (place, text) in edits {
        result.extend([&code[copied..place], text]);
        copied = place;
    }
    result + &code[copied..]
}

#[cfg(test)]
mod tests {
    #[test]
    fn conditions_are_marked_and_text_is_left() {
        assert_eq!(
            super::expect_false("if (a) x = ((b) ? f(\"(?\") : (c ? 1 : 0)); // ?\nif (VL_LIKELY(d)) {}"),
            "if (VL_UNLIKELY((a))) x = (VL_UNLIKELY(((b) ))? f(\"(?\") : (VL_UNLIKELY((c ))? 1 : 0)); // ?\nif (VL_LIKELY(d)) {}"
        );
    }
}
