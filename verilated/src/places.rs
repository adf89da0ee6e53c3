//! Where selects stand in the user's files. A cached model outlasts moved files and edited comments,
//! so it knows each select only by its tokens.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{Design, ModuleLayout, lexer};

/// Longer conditions are cut off.
const SHOWN_CHARACTERS: usize = 80;

#[derive(Clone, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    pub file: String,
    pub line: u32,
    /// The condition, or the labels of the `case` arm.
    pub text: String,
}

impl Design {
    /// For each module, the place of each of its mux points.
    pub fn places(&self, modules: &[ModuleLayout]) -> Vec<Vec<Place>> {
        let text = self.text();
        let tokens = lexer::tokens(&text);
        // For each line of the text: where it ends, and the file and line that it came from.
        let (mut lines, mut end, mut file, mut number) = (Vec::new(), 0, "", 1);
        for line in text.split_inclusive('\n') {
            end += line.len();
            lines.push((end, file, number));
            (file, number) = directive(line).unwrap_or((file, number + 1));
        }
        let place = |span: &std::ops::Range<usize>| {
            let (first, last) = (tokens[span.start], tokens[span.end - 1]);
            let (_, file, line) = lines[lines.partition_point(|&(end, ..)| end < first.end)];
            let code = text[first.end - first.text.len()..last.end].lines().filter(|line| directive(line).is_none());
            let words: Vec<_> = code.flat_map(str::split_whitespace).collect();
            Place {
                file: self.cache.shorten(Path::new(file)).to_string_lossy().into_owned(),
                line,
                text: words.join(" ").chars().take(SHOWN_CHARACTERS).collect(),
            }
        };
        modules.iter().map(|module| module.selects.iter().map(place).collect()).collect()
    }
}

/// The file and number that a `line` directive gives the next line.
fn directive(line: &str) -> Option<(&str, u32)> {
    let (number, rest) = line.trim_start().strip_prefix("`line ")?.split_once(" \"")?;
    Some((rest.rsplit_once('"')?.0, number.parse().ok()?))
}
