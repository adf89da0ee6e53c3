//! Turns sources as designers keep them (files, folders and nested lists, with variables) into plain paths.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, bail, ensure};
use regex::Regex;
use serde::Deserialize;
use toolchain::{Cache, Key, files_under};

use crate::{Mistake, Rtl, nearest};

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "a path, {list, skip} or {file, from, until}")]
pub enum Source {
    /// A file, a folder, or a list whose name ends in `.f`.
    Path(String),
    /// A list of any name, without the entries that hold one of `skip`.
    List {
        list: String,
        #[serde(default)]
        skip: Vec<String>,
    },
    /// The part of a file from the first `from` up to the next `until`.
    Excerpt { file: String, from: String, until: String },
}

/// Every path is absolute, and exists.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub verilog: Vec<PathBuf>,
    /// Verilator's `.vlt` files.
    pub settings: Vec<PathBuf>,
    /// C and C++ for DPI imports.
    pub foreign: Vec<PathBuf>,
    pub include_folders: Vec<PathBuf>,
    pub defines: Vec<String>,
}

/// The largest list of a real project has a few thousand lines.
const MAX_LIST_BYTES: u64 = 16 << 20;

/// Options of other simulators that are followed by a word which is no source.
const OPTIONS_WITH_A_VALUE: [&str; 6] = ["-top", "--top", "--top-module", "-timescale", "-l", "-o"];

static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$(?:\{(\w+)\}|\((\w+)\)|(\w+))").expect("the pattern is valid"));

/// A comment, or else a word in the first group.
static LIST_WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"//.*|#.*|/\*(?s:.*?)\*/|((?:"[^"\n]*"|[^\s"\x{feff}])+)"#).expect("the pattern is valid")
});

impl Sources {
    /// Fetches the packages and reads the lists. Relative paths start at `folder`.
    pub fn resolve(rtl: &Rtl, folder: &Path, cache: &Cache) -> Result<Self> {
        let folder = std::path::absolute(folder.join("."))?;
        let mut reader = Reader { folder, variables: BTreeMap::new(), open_lists: Vec::new(), found: Self::default() };
        for (alias, wheel) in &rtl.packages {
            reader.variables.insert(alias.clone(), wheel.fetch(cache)?.to_string_lossy().into_owned());
        }
        let blame = |text: &str, error: anyhow::Error| Mistake::new(text, format!("{error:#}"));
        for (name, value) in &rtl.variables {
            reader.variables.insert(name.clone(), reader.expand(value).map_err(|error| blame(value, error))?);
        }
        for source in &rtl.sources {
            let (Source::Path(text) | Source::List { list: text, .. } | Source::Excerpt { file: text, .. }) = source;
            let added = reader.find(text).and_then(|path| match source {
                Source::Path(_) => reader.add(path, &[]),
                Source::List { skip, .. } => reader.add_list(path, skip),
                Source::Excerpt { from, until, .. } => reader.add(excerpt(&path, from, until, cache)?, &[]),
            });
            added.map_err(|error| blame(text, error))?;
        }
        for text in &rtl.include_folders {
            reader.found.include_folders.push(reader.find(text).map_err(|error| blame(text, error))?);
        }
        reader.found.defines.extend(rtl.defines.iter().cloned());
        Ok(reader.found)
    }
}

struct Reader {
    folder: PathBuf,
    variables: BTreeMap<String, String>,
    /// The lists being read, outermost first.
    open_lists: Vec<PathBuf>,
    found: Sources,
}

impl Reader {
    fn expand(&self, text: &str) -> Result<String> {
        let mut undefined = None;
        let expanded = VARIABLE.replace_all(text, |captures: &regex::Captures| {
            let (_, [name]) = captures.extract();
            self.variables.get(name).cloned().or_else(|| std::env::var(name).ok()).unwrap_or_else(|| {
                undefined = Some(name.to_owned());
                String::new()
            })
        });
        match undefined {
            Some(name) => bail!("the variable {name} is not set{}", nearest(&name, self.variables.keys())),
            None => Ok(expanded.into_owned()),
        }
    }

    /// Tools differ on where a list's paths start, so they may start at its folder or at the manifest's.
    fn find(&self, text: &str) -> Result<PathBuf> {
        let starts: Vec<_> =
            self.open_lists.last().and_then(|list| list.parent()).into_iter().chain([&*self.folder]).collect();
        let existing = |text: &str| starts.iter().map(|start| start.join(text)).find(|path| path.exists());
        if let Some(path) = existing(text) {
            return Ok(path);
        }
        let text = self.expand(text)?;
        existing(&text).ok_or_else(|| {
            let path = starts[0].join(&text);
            let missing = path.ancestors().take_while(|path| !path.exists()).last().unwrap_or(&path);
            let siblings = missing.parent().and_then(|parent| fs::read_dir(parent).ok()).into_iter().flatten();
            let names = siblings.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned());
            let wanted = missing.file_name().unwrap_or_default().to_string_lossy();
            anyhow!("{} does not exist{}", missing.display(), nearest(&wanted, names))
        })
    }

    fn add(&mut self, path: PathBuf, skip: &[String]) -> Result<()> {
        let kind = match extension(&path).as_str() {
            _ if path.is_dir() => return self.add_folder(path),
            "f" | "flist" => return self.add_list(path, skip),
            "h" | "hpp" => return Ok(()),
            "vlt" => &mut self.found.settings,
            "c" | "cc" | "cpp" => &mut self.found.foreign,
            _ => &mut self.found.verilog,
        };
        if !kind.contains(&path) {
            kind.push(path);
        }
        Ok(())
    }

    /// Of a Chipyard output folder, only `gen-collateral` holds the RTL.
    fn add_folder(&mut self, folder: PathBuf) -> Result<()> {
        let folder = Some(folder.join("gen-collateral")).filter(|inner| inner.is_dir()).unwrap_or(folder);
        let mut files = files_under(&folder)?;
        files.retain(|file| matches!(extension(file).as_str(), "v" | "sv"));
        ensure!(!files.is_empty(), "{} holds no .v or .sv file", folder.display());
        // A package must come before its users.
        let package = regex::bytes::Regex::new(r"(?m)^\s*endpackage\b")?;
        files.sort_by_cached_key(|file| !fs::read(file).is_ok_and(|text| package.is_match(&text)));
        self.found.include_folders.push(folder);
        files.into_iter().try_for_each(|file| self.add(file, &[]))
    }

    fn add_list(&mut self, path: PathBuf, skip: &[String]) -> Result<()> {
        let is_same = |open: &PathBuf| open.canonicalize().ok() == path.canonicalize().ok();
        ensure!(!self.open_lists.iter().any(is_same), "{} lists itself", path.display());
        ensure!(path.metadata()?.len() <= MAX_LIST_BYTES, "{} is over {} MiB", path.display(), MAX_LIST_BYTES >> 20);
        let bytes = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let text = String::from_utf8_lossy(&bytes);
        self.open_lists.push(path.clone());
        let mut words = LIST_WORD.captures_iter(&text).filter_map(|captures| captures.get(1));
        while let Some(word) = words.next() {
            let mut value = || Ok(words.next().context("a value must follow it")?.as_str().replace('"', ""));
            self.add_word(&word.as_str().replace('"', ""), &mut value, skip)
                .with_context(|| format!("{}:{}", path.display(), text[..word.end()].lines().count()))?;
        }
        self.open_lists.pop();
        Ok(())
    }

    fn add_word(&mut self, word: &str, value: &mut dyn FnMut() -> Result<String>, skip: &[String]) -> Result<()> {
        let values = |plus: &str, dash: &str| -> Vec<&str> {
            let many = word.strip_prefix(plus).into_iter().flat_map(|rest| rest.split('+'));
            many.chain(word.strip_prefix(dash)).filter(|value| !value.is_empty()).collect()
        };
        if skip.iter().any(|skipped| word.contains(skipped)) {
            return Ok(());
        }
        for folder in values("+incdir+", "-I") {
            // Lists often name include folders that another configuration makes.
            self.expand(folder)?;
            self.found.include_folders.extend(self.find(folder).ok());
        }
        for define in values("+define+", "-D") {
            self.found.defines.push(self.expand(define)?);
        }
        match word {
            "-f" | "-F" | "-file" => self.add_list(self.find(&value()?)?, skip)?,
            "-v" | "-y" => self.add(self.find(&value()?)?, skip)?,
            "-I" | "-incdir" => self.found.include_folders.push(self.find(&value()?)?),
            _ if OPTIONS_WITH_A_VALUE.contains(&word) => _ = value()?,
            // The rest is for another simulator.
            _ if word.starts_with(['-', '+']) => {}
            _ => self.add(self.find(word)?, skip)?,
        }
        Ok(())
    }
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// A file in the cache that holds the excerpt, with a directive that keeps its name and line numbers.
fn excerpt(path: &Path, from: &str, until: &str, cache: &Cache) -> Result<PathBuf> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let lacks = |wanted: &str| format!("{} does not hold {wanted:?}", path.display());
    let (before, rest) = text.split_at(text.find(from).with_context(|| lacks(from))?);
    let part = &rest[..rest.find(until).with_context(|| lacks(until))?];
    let part = format!("`line {} {path:?} 0\n{part}\n", before.matches('\n').count() + 1);
    let write = |folder: &Path| Ok(fs::write(folder.join("excerpt.sv"), &part)?);
    Ok(cache.entry("excerpt", &Key::default().with(&part), write)?.join("excerpt.sv"))
}
