//! Puts a mismatch into words.

use std::fmt;
use std::path::Path;

use harness::{Executed, Failure, Kind, Mismatch};
use isa::{Cause, Privilege};
use serde::{Deserialize, Serialize};

/// What mismatches that count as one finding share. It holds no address or value, so it outlasts edits to the RTL.
#[derive(Clone, Debug, Deserialize, PartialEq, Eq, Serialize)]
pub struct Signature {
    /// Also the name of the finding's folder.
    pub id: String,
    pub title: String,
    pub kind: String,
}

#[derive(Debug, Serialize)]
pub struct Explanation {
    #[serde(flatten)]
    pub signature: Signature,
    pub pc: String,
    pub instruction: String,
    pub cycle: u64,
    /// Spike's outcome, and the core's.
    pub expected: String,
    pub actual: String,
    /// The instruction with the few before it.
    pub listing: Vec<String>,
}

impl Explanation {
    pub fn of(mismatch: &Mismatch) -> Self {
        let (kind, fault, [expected, actual]) = describe(mismatch);
        let instruction = mismatch.at.instruction;
        let title = match (&mismatch.kind, instruction.csr()) {
            // The instruction at which these show says little of their cause.
            (Kind::Hang { .. } | Kind::Memory { .. } | Kind::Encoding { .. } | Kind::Assertion(_), _) => fault,
            (_, Some(csr)) => format!("{csr}: {fault}"),
            _ => format!("{}: {fault}", instruction.mnemonic()),
        };
        let words = title.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let id = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
        let line = |executed: &Executed| {
            format!("{} {:#010x}  {}", executed.privilege.letter(), executed.pc, executed.instruction)
        };
        Self {
            signature: Signature { id, title, kind: kind.to_owned() },
            pc: format!("{:#x}", mismatch.at.pc),
            instruction: instruction.to_string(),
            cycle: mismatch.cycle.0,
            expected,
            actual,
            listing: mismatch.before.iter().chain([&mismatch.at]).map(line).collect(),
        }
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "at        {}  {}  (cycle {})", self.pc, self.instruction, self.cycle)?;
        write!(f, "expected  {}\nactual    {}", self.expected, self.actual)
    }
}

/// The kind's name, the fault in a few words, and what was expected and what happened.
fn describe(mismatch: &Mismatch) -> (&'static str, String, [String; 2]) {
    let values = |name: &str, values: [u64; 2]| values.map(|value| format!("{name} = {value:#x}"));
    let (kind, fault, outcomes) = match mismatch.kind {
        Kind::NextPc { expected, actual } => ("next_pc", "wrong next pc", values("next pc", [expected, actual])),
        Kind::Encoding { expected, actual } => (
            "encoding",
            "wrong instruction fetched",
            [expected, actual].map(|instruction| format!("{:#010x}  {instruction}", instruction.0)),
        ),
        Kind::NextPrivilege { expected, actual } => {
            let mode = |mode: Option<Privilege>| {
                mode.map_or(format!("mode {actual}"), |mode| format!("{}-mode", mode.letter()))
            };
            ("privilege", "wrong mode afterwards", [Some(expected), Privilege::from_bits(actual)].map(mode))
        }
        Kind::Trap { expected, actual } => {
            let name = |trap: Option<Option<Cause>>| match trap {
                Some(Some(cause)) => cause.to_string(),
                Some(None) => "a trap".to_owned(),
                None => "no trap".to_owned(),
            };
            let [expected, actual] = [expected.map(Some), actual].map(name);
            return ("trap", format!("{actual} instead of {expected}"), [expected, actual]);
        }
        Kind::Tval { expected, actual } => ("tval", "wrong trap value", values("tval", [expected, actual])),
        Kind::Destination { expected, actual } => {
            let write = |register: Option<_>| {
                register.map_or("no write".to_owned(), |register| format!("a write to {register}"))
            };
            ("destination", "wrong register written", [Some(expected), actual].map(write))
        }
        Kind::Result { register, expected, actual } => {
            let fault = if mismatch.at.instruction.csr().is_some() { "wrong value read" } else { "wrong result" };
            ("result", fault, values(&register.to_string(), [expected, actual]))
        }
        Kind::Flags { expected, actual } => ("flags", "wrong exception flags", [expected, actual].map(flags)),
        Kind::StoreAddress { expected, actual } => {
            let store = |address: Option<u64>| {
                address.map_or("no store".to_owned(), |address| format!("a store to {address:#x}"))
            };
            ("store_address", "wrong store address", [expected, actual].map(store))
        }
        Kind::StoreData { expected, actual } => ("store_data", "wrong data stored", values("data", [expected, actual])),
        Kind::StoreSize { expected, actual } => {
            ("store_size", "wrong number of bytes stored", values("bytes", [expected, actual]))
        }
        Kind::Assertion(Failure { ref file, line, ref message }) => {
            let name = Path::new(file).file_name().unwrap_or_default().to_string_lossy();
            let outcomes =
                ["no assertion fails".to_owned(), format!("{file}:{line}: {}", message.replace(['\n', '`'], " "))];
            return ("assertion", format!("assertion fails at {name}:{line}"), outcomes);
        }
        Kind::Memory { address, expected, actual } => {
            ("memory", "wrong memory at the end", values(&format!("the word at {address:#x}"), [expected, actual]))
        }
        Kind::Hang { waited, awaited } => {
            let missing = awaited.map_or("no progress".to_owned(), |register| format!("no write to {register}"));
            let fault = if awaited.is_some() { "a result is never written" } else { "the core hangs" };
            ("hang", fault, ["the program goes on".to_owned(), format!("{missing} for {} cycles", waited.0)])
        }
    };
    (kind, fault.to_owned(), outcomes)
}

fn flags(bits: u64) -> String {
    let raised = ["NV", "DZ", "OF", "UF", "NX"].into_iter().zip([16, 8, 4, 2, 1]).filter(|(_, bit)| bits & bit != 0);
    let names: Vec<_> = raised.map(|(name, _)| name).collect();
    if names.is_empty() { "no flags".to_owned() } else { format!("flags {}", names.join(", ")) }
}
