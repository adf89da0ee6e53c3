//! An error that some text in a manifest is to blame for. Whoever read the manifest adds the line.

use std::fmt;

#[derive(Debug)]
pub struct Mistake {
    /// As the manifest spells it.
    pub text: String,
    message: String,
}

impl Mistake {
    pub fn new(text: impl Into<String>, message: impl Into<String>) -> Self {
        Self { text: text.into(), message: message.into() }
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Mistake {}

/// The end of a sentence that offers the valid name most like `wrong`, or nothing if there is none.
pub fn nearest(wrong: &str, valid: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let distance = |name: &str| strsim::damerau_levenshtein(&name.to_lowercase(), &wrong.to_lowercase());
    let best = valid.into_iter().min_by_key(|name| distance(name.as_ref()));
    best.map_or(String::new(), |name| format!("; the nearest is {}", name.as_ref()))
}
