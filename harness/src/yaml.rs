use std::fs::File;
use std::io::Read;
use std::marker::PhantomData;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Deserialize, DeserializeOwned, Deserializer, MapAccess, SeqAccess, Visitor};

/// Rocket's manifest has 7 KB.
const MAX_BYTES: u64 = 4 << 20;

/// Reads a manifest or configuration. An error names the file and the line.
pub fn read_yaml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || {
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= MAX_BYTES, "it is over {} MiB", MAX_BYTES >> 20);
        Ok(serde_saphyr::from_reader(bytes.as_slice())?)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// The number of the first line that holds `text` as a whole word, outside a comment.
pub fn line_of(path: &Path, text: &str) -> Option<usize> {
    let (file, text) = (std::fs::read_to_string(path).ok()?.to_lowercase(), text.to_lowercase());
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let holds = |line: &str| {
        let line = line.split('#').next().unwrap_or_default();
        let is_whole = |(at, _)| !line[..at].ends_with(is_word) && !line[at + text.len()..].starts_with(is_word);
        line.match_indices(&text).any(is_whole)
    };
    Some(file.lines().position(holds)? + 1)
}

/// Reads a list, or its only item without the list. Unlike an untagged enum, it keeps the item's own errors.
pub fn one_or_many<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    struct Items<T>(PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for Items<T> {
        type Value = Vec<T>;

        fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
            formatter.write_str("a mapping, or a list of them")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Vec<T>, A::Error> {
            Vec::deserialize(SeqAccessDeserializer::new(items))
        }

        fn visit_map<A: MapAccess<'de>>(self, item: A) -> Result<Vec<T>, A::Error> {
            Ok(vec![T::deserialize(MapAccessDeserializer::new(item))?])
        }
    }
    deserializer.deserialize_any(Items(PhantomData))
}
