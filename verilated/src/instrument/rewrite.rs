//! Edits the preprocessed copy of the design. Every edit only adds text, and adds no line, so
//! Verilator's messages still name the user's files and lines.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use super::outline::{self, Condition, Outline, Span};
use crate::lexer::{self, Token};

/// The function that marks a condition, and the task that marks a `case` arm.
pub const MARKERS: [&str; 2] = ["hf_condition", "hf_arm"];

/// Where the probe of a site reads its condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sampling {
    /// A one-bit wire beside the process: the select as the hardware has it on every cycle.
    Beside,
    /// Two bits, was 0 and was 1, set as the process passes. This is for conditions that read loop
    /// or blocking variables, whose values differ by the time that the process ends.
    InPlace,
}

pub fn probe_name(site: usize) -> String {
    format!("hf_select_{site}")
}

/// Comes before the number that makes a generate block's name unique.
const SUFFIX: &str = "_hf_branch_";

/// A path as the user's sources spell it.
pub fn original_path(path: &str) -> String {
    let mut parts = path.split(SUFFIX);
    let first = parts.next().into_iter();
    first.chain(parts.map(|part| part.trim_start_matches(|letter: char| letter.is_ascii_digit()))).collect()
}

struct Wrap {
    span: Span,
    before: String,
    after: String,
}

pub struct Source<'a> {
    text: &'a str,
    tokens: Vec<Token<'a>>,
    outline: Outline,
}

impl<'a> Source<'a> {
    pub fn parse(text: &'a str) -> Self {
        let tokens = lexer::tokens(text);
        Self { text, outline: outline::outline(&tokens), tokens }
    }

    /// The design with each condition passed through a marker that carries its site's number.
    /// Verilator's tree has no usable source positions and turns many choices into plain logic, but
    /// it keeps calls. This text is only analysed, never simulated.
    pub fn marked(&self) -> String {
        let [function, task] = MARKERS;
        let (mut statements, mut conditions) = (Vec::new(), Vec::new());
        for (number, site) in self.outline.sites.iter().enumerate() {
            match (&site.condition, &site.statement) {
                (Condition::Expression(span), _) => conditions.push(Wrap {
                    span: span.clone(),
                    before: format!("{function}({number}, ("),
                    after: ") ? 1'b1 : 1'b0)".to_owned(),
                }),
                (arm, Some(statement)) => {
                    statements.push(precede(statement, &format!("{task}({number}, {});", self.value(arm))));
                }
                (_, None) => {}
            }
        }
        let declarations = format!(
            "function automatic bit {function}(input int site, input bit value); return value; endfunction\n\
             task automatic {task}(input int site, input bit value); endtask\n"
        );
        declarations + &self.apply(statements.into_iter().chain(conditions))
    }

    /// The design with a probe, named by `probe_name`, in the scope of each of `sites`.
    pub fn probed(&self, sites: &BTreeMap<usize, Sampling>) -> String {
        let (mut items, mut bodies, mut statements) = (Vec::new(), Vec::new(), Vec::new());
        for (&number, &sampling) in sites {
            let site = &self.outline.sites[number];
            let item = &self.outline.items[site.item];
            let (name, value) = (probe_name(number), self.value(&site.condition));
            let mut declaration = Wrap { span: item.span.clone(), before: String::new(), after: String::new() };
            match (sampling, &item.body, &site.statement) {
                (Sampling::InPlace, Some(body), Some(statement)) => {
                    declaration.before = format!("bit [1:0] {name};");
                    bodies.push(precede(body, &format!("{name} = 0;")));
                    statements.push(precede(statement, &format!("{name} |= {{|{value}, ~|{value}}};")));
                }
                _ => declaration.after = format!("wire {name} = |{value};"),
            }
            items.push(declaration);
        }
        self.apply(items.into_iter().chain(bodies).chain(statements))
    }

    /// The tokens of a site's condition, or of its `case` labels.
    pub fn tokens_of(&self, site: usize) -> Span {
        match &self.outline.sites[site].condition {
            Condition::Expression(span) => span.clone(),
            Condition::CaseArm { subject, labels, .. } => {
                labels.first().unwrap_or(subject).start..labels.last().unwrap_or(subject).end
            }
        }
    }

    fn value(&self, condition: &Condition) -> String {
        let text = |span: &Span| self.tokens[span.clone()].iter().map(|token| token.text).collect::<Vec<_>>().join(" ");
        match condition {
            Condition::Expression(span) => format!("( {} )", text(span)),
            Condition::CaseArm { subject, labels, has_wildcards } => {
                // Verilator takes `inside` only with constant labels.
                let matches = |label| match has_wildcards {
                    true => format!("{} inside {{ {} }}", text(subject), text(label)),
                    false => format!("{} == ( {} )", text(subject), text(label)),
                };
                format!("( {} )", labels.iter().map(matches).collect::<Vec<_>>().join(" || "))
            }
        }
    }

    /// Gives each generate scope a name of its own. Verilator lets nothing outside reach into a scope
    /// without one, or into any but the last of the branches that share one.
    fn scope_names(&self) -> impl Iterator<Item = Wrap> {
        let name = |span: &Span| format!(": hf_scope_{}", span.start);
        let append = |span: Span, after| Wrap { span, before: String::new(), after };
        let unnamed = self.outline.unnamed_blocks.iter().map(move |begin| append(begin.clone(), name(begin)));
        let bare = self.outline.bare_bodies.iter();
        let bare = bare.map(move |body| Wrap {
            span: body.clone(),
            before: format!("begin {}", name(body)),
            after: "end".to_owned(),
        });

        let pairs = self.tokens.windows(2).filter(|pair| pair[1].text == ".");
        let referenced: HashSet<_> = pairs.map(|pair| pair[0].text).collect();
        let shadowed =
            self.outline.shadowed_blocks.iter().filter(move |names| !referenced.contains(self.tokens[names[0]].text));
        let suffixes = shadowed.flat_map(move |names| {
            names.iter().map(move |&name| append(name..name + 1, format!("{SUFFIX}{}", names[0])))
        });
        suffixes.chain(unnamed).chain(bare)
    }

    /// Applies `wraps`, of which the earlier is the outer where two have the same span.
    fn apply(&self, wraps: impl Iterator<Item = Wrap>) -> String {
        let wraps: Vec<_> = self.scope_names().chain(wraps).collect();

        // Between two tokens, first close from the inside out, then open from the outside in.
        let mut insertions = Vec::new();
        for (order, wrap) in wraps.iter().enumerate() {
            let order = order as isize;
            insertions.push(((wrap.span.end, false, Reverse(wrap.span.start), -order), &wrap.after));
            insertions.push(((wrap.span.start, true, Reverse(wrap.span.end), order), &wrap.before));
        }
        insertions.sort();
        let mut result = String::new();
        let mut copied = 0;
        for ((token, ..), text) in insertions {
            let offset = self.tokens[token - 1].end;
            let space = if text.starts_with(SUFFIX) { "" } else { " " };
            result.extend([&self.text[copied..offset], space, text, " "]);
            copied = offset;
        }
        result + &self.text[copied..]
    }
}

fn precede(statement: &Span, first: &str) -> Wrap {
    Wrap { span: statement.clone(), before: format!("begin {first}"), after: "end".to_owned() }
}
