//! Verilator's `--json-only` tree: the elaborated design, with each module once for each set of parameters.

use std::collections::HashMap;
use std::fmt;

use anyhow::Result;
use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::Port;

/// Runs work that recurses along chains of wires or of `else if`, which generated RTL makes thousands long.
pub fn on_large_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let worker = std::thread::Builder::new().stack_size(512 << 20).spawn_scoped(scope, work)?;
        worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

#[derive(Debug, Default)]
pub struct Node<'a> {
    pub kind: &'a str,
    /// Flags that are set read as "true".
    attributes: Vec<(&'a str, String)>,
    children: Vec<(&'a str, Vec<Node<'a>>)>,
}

/// The attributes that the analysis reads. Dropping the others keeps a large tree small.
const ATTRIBUTES: [&str; 18] = [
    "name",
    "origName",
    "addr",
    "dtypep",
    "refDTypep",
    "varp",
    "modp",
    "modVarp",
    "access",
    "direction",
    "varType",
    "keyword",
    "edgeType",
    "range",
    "declRange",
    "packed",
    "unnamed",
    "dotted",
];

impl<'a> Node<'a> {
    pub fn parse(json: &'a str) -> Result<Self> {
        let mut reader = serde_json::Deserializer::from_str(json);
        reader.disable_recursion_limit();
        match Field::deserialize(&mut reader)? {
            Field::Node(node) => Ok(node),
            _ => anyhow::bail!("Verilator's tree is not a JSON object"),
        }
    }

    /// An attribute, or the empty string.
    pub fn get(&self, name: &str) -> &str {
        self.attributes.iter().find(|(key, _)| *key == name).map_or("", |(_, value)| value)
    }

    pub fn list(&self, name: &str) -> &[Node<'a>] {
        self.children.iter().find(|(key, _)| *key == name).map_or(&[], |(_, nodes)| nodes)
    }

    /// Each child, with the name of the list that it is in.
    pub fn children(&self) -> impl Iterator<Item = (&'a str, &Node<'a>)> {
        self.children.iter().flat_map(|(name, nodes)| nodes.iter().map(|node| (*name, node)))
    }

    /// Calls `visit` on this node and all below it.
    pub fn walk<'n>(&'n self, visit: &mut impl FnMut(&'n Node<'a>)) {
        visit(self);
        self.children().for_each(|(_, child)| child.walk(visit));
    }

    /// Whether a process waits for an edge.
    pub fn is_clocked(&self) -> bool {
        let mut is_clocked = false;
        self.walk(&mut |node| is_clocked |= matches!(node.get("edgeType"), "POS" | "NEG" | "BOTH"));
        is_clocked
    }

    /// The value of a constant such as `32'sh1f`.
    pub fn constant(&self) -> Option<u64> {
        let (_, digits) = self.get("name").rsplit_once('h').filter(|_| self.kind == "CONST")?;
        u64::from_str_radix(digits, 16).ok()
    }
}

enum Field<'a> {
    Text(String),
    Node(Node<'a>),
    List(Vec<Node<'a>>),
    Nothing,
}

impl<'de> Deserialize<'de> for Field<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FieldVisitor)
    }
}

struct FieldVisitor;

impl<'de> Visitor<'de> for FieldVisitor {
    type Value = Field<'de>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a part of Verilator's tree")
    }

    fn visit_str<E>(self, text: &str) -> Result<Field<'de>, E> {
        Ok(Field::Text(text.to_owned()))
    }

    fn visit_bool<E>(self, set: bool) -> Result<Field<'de>, E> {
        Ok(if set { Field::Text("true".to_owned()) } else { Field::Nothing })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Field<'de>, A::Error> {
        let mut nodes = Vec::new();
        while let Some(item) = items.next_element()? {
            if let Field::Node(node) = item {
                nodes.push(node);
            }
        }
        nodes.shrink_to_fit();
        Ok(if nodes.is_empty() { Field::Nothing } else { Field::List(nodes) })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Field<'de>, A::Error> {
        let mut node = Node::default();
        while let Some(key) = fields.next_key::<&str>()? {
            if key == "type" {
                node.kind = fields.next_value()?;
            } else if ATTRIBUTES.contains(&key) || key.ends_with('p') {
                match fields.next_value()? {
                    Field::Text(text) if ATTRIBUTES.contains(&key) => node.attributes.push((key, text)),
                    Field::List(nodes) => node.children.push((key, nodes)),
                    _ => {}
                }
            } else {
                fields.next_value::<IgnoredAny>()?;
            }
        }
        Ok(Field::Node(node))
    }
}

/// The nodes that others point to: modules and data types.
pub struct Tree<'a> {
    /// The design's own top module, inside the generated one.
    pub top: &'a Node<'a>,
    by_address: HashMap<&'a str, &'a Node<'a>>,
}

/// A variable's bits: one value, or an array of them.
#[derive(Clone, Debug)]
pub struct Shape {
    pub width: u32,
    /// The index range of each dimension, outermost first.
    pub dimensions: Vec<(i64, i64)>,
}

impl<'a> Tree<'a> {
    pub fn new(root: &'a Node<'a>) -> Option<Self> {
        let mut by_address = HashMap::new();
        root.walk(&mut |node| {
            if node.kind == "MODULE" || node.kind.ends_with("DTYPE") {
                by_address.insert(node.get("addr"), node);
            }
        });
        let stub = root.list("modulesp").iter().find(|module| module.kind == "MODULE")?;
        let cell = stub.list("stmtsp").iter().find(|node| node.kind == "CELL")?;
        Some(Self { top: by_address.get(cell.get("modp"))?, by_address })
    }

    /// The top module's ports, with each struct taken apart.
    pub fn ports(&self) -> Vec<Port> {
        let declared = self.top.list("stmtsp").iter().filter(|node| node.kind == "VAR");
        let declared = declared.filter(|node| matches!(node.get("direction"), "INPUT" | "OUTPUT"));
        let mut pending: Vec<_> =
            declared.rev().map(|node| (node.get("name").to_owned(), node, node.get("direction") == "INPUT")).collect();
        let mut ports = Vec::new();
        while let Some((name, node, is_input)) = pending.pop() {
            if let Some(fields) =
                self.struct_of(node).filter(|_| self.shape(node).is_some_and(|shape| shape.dimensions.is_empty()))
            {
                let fields = fields.list("membersp").iter().rev();
                pending.extend(fields.map(|field| (format!("{name}.{}", field.get("name")), field, is_input)));
            } else {
                let width = self.shape(node).filter(|_| self.is_packed(node)).map_or(0, |shape| shape.total_bits());
                ports.push(Port { name, is_input, width });
            }
        }
        ports
    }

    /// The paths of the top module's own instances, also of those in named generate blocks.
    pub fn instances(&self) -> Vec<String> {
        let (mut pending, mut paths) = (vec![(String::new(), self.top)], Vec::new());
        while let Some((scope, parent)) = pending.pop() {
            for (_, node) in parent.children() {
                match (node.kind, node.get("name")) {
                    ("CELL", name) => paths.push(format!("{scope}{name}")),
                    ("GENBLOCK", "") => pending.push((scope.clone(), node)),
                    ("GENBLOCK", name) if node.get("unnamed").is_empty() => {
                        pending.push((format!("{scope}{name}."), node))
                    }
                    _ => {}
                }
            }
        }
        paths
    }

    /// The type of a variable or field, then what that is an array of or another name for, and so on.
    fn types(&self, node: &Node) -> impl Iterator<Item = &'a Node<'a>> {
        let at = |address: &str| self.by_address.get(address).copied();
        std::iter::successors(at(node.get("dtypep")), move |kind| {
            at(kind.get(if kind.kind == "PARAMTYPEDTYPE" { "dtypep" } else { "refDTypep" }))
        })
    }

    pub fn is_packed(&self, node: &Node) -> bool {
        self.types(node).all(|kind| kind.kind != "UNPACKARRAYDTYPE")
    }

    /// The struct that a variable or field is, or is an array of.
    pub fn struct_of(&self, node: &Node) -> Option<&'a Node<'a>> {
        self.types(node).find(|kind| kind.kind == "STRUCTDTYPE")
    }

    /// The module of an instance, unless it is an interface.
    pub fn module_of(&self, cell: &Node) -> Option<&'a Node<'a>> {
        self.by_address.get(cell.get("modp")).copied()
    }

    /// The shape of a variable or expression, unless it is not made of bits.
    pub fn shape(&self, node: &Node) -> Option<Shape> {
        self.shape_at(node.get("dtypep"))
    }

    fn shape_at(&self, address: &str) -> Option<Shape> {
        let node = self.by_address.get(address)?;
        let scalar = |width| Some(Shape { width, dimensions: Vec::new() });
        let members =
            || node.list("membersp").iter().map(|member| Some(self.shape_at(member.get("addr"))?.total_bits()));
        match node.kind {
            "BASICDTYPE" if matches!(node.get("keyword"), "string" | "real" | "chandle" | "event") => None,
            "BASICDTYPE" => scalar(range(node.get("range")).map_or(1, length)),
            "STRUCTDTYPE" | "UNIONDTYPE" if node.get("packed").is_empty() => None,
            "STRUCTDTYPE" => scalar(members().sum::<Option<u32>>()?),
            "UNIONDTYPE" => scalar(members().max()??),
            "PACKARRAYDTYPE" | "UNPACKARRAYDTYPE" => {
                let mut shape = self.shape_at(node.get("refDTypep"))?;
                shape.dimensions.insert(0, range(node.get("declRange"))?);
                Some(shape)
            }
            "REFDTYPE" | "ENUMDTYPE" | "MEMBERDTYPE" => self.shape_at(node.get("refDTypep")),
            "PARAMTYPEDTYPE" => self.shape_at(node.get("dtypep")),
            _ => None,
        }
    }
}

impl Shape {
    pub fn total_bits(&self) -> u32 {
        self.dimensions.iter().fold(self.width, |bits, &range| bits.saturating_mul(length(range)))
    }

    /// The name of each element of the array `name`, or just `name`.
    pub fn elements(&self, name: &str) -> Vec<String> {
        self.dimensions.iter().fold(vec![name.to_owned()], |names, &(low, high)| {
            names.iter().flat_map(|name| (low..=high).map(move |index| format!("{name}[{index}]"))).collect()
        })
    }
}

/// The lower and upper bound of `3:0` or `[0:3]`.
fn range(text: &str) -> Option<(i64, i64)> {
    let (left, right) = text.trim_matches(['[', ']']).split_once(':')?;
    let (left, right): (i64, i64) = (left.parse().ok()?, right.parse().ok()?);
    Some((left.min(right), left.max(right)))
}

fn length((low, high): (i64, i64)) -> u32 {
    (high - low + 1) as u32
}
