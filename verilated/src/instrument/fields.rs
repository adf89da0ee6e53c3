//! Takes packed structs apart, so that each field is a signal of its own, as it is in Chisel's output.
//! In Verilator's tree a field is only a range of bits.

use std::ops::Range;

use crate::tree::{Node, Tree};

pub type Bits = Range<u32>;

/// A variable's signals: one for each field, which stands for that field of every element of an array.
pub struct Variable {
    pub first_signal: usize,
    /// Each field's place in one element. Empty if it is no struct.
    pub fields: Vec<Bits>,
}

impl Variable {
    pub fn element_bits(&self) -> Option<u32> {
        self.fields.iter().map(|field| field.end).max()
    }

    /// The signals that hold any of `bits`, each with its place among those. With `None`, all of them.
    pub fn signals(&self, bits: Option<Bits>) -> Vec<(usize, Option<Bits>)> {
        let within_one = bits.zip(self.element_bits()).and_then(|(bits, element)| {
            // Whole elements are all alike.
            let (start, length) = (bits.start % element, bits.len() as u32);
            Some(start..start + if start == 0 { length.min(element) } else { length })
                .filter(|bits| bits.end <= element)
        });
        let Some(bits) = within_one else {
            return (0..self.fields.len().max(1)).map(|field| (self.first_signal + field, None)).collect();
        };
        let places = self.fields.iter().map(|field| overlap(field, &bits));
        (self.first_signal..).zip(places).filter(|(_, place)| place.is_some()).collect()
    }
}

/// Where `part` lies in `whole`, counted from the start of that.
pub fn overlap(part: &Bits, whole: &Bits) -> Option<Bits> {
    let (start, end) = (part.start.max(whole.start), part.end.min(whole.end));
    (start < end).then(|| start - whole.start..end - whole.start)
}

/// The name and the place of each field of a variable's struct, with inner structs taken apart too.
pub fn fields(variable: &Node, tree: &Tree) -> Vec<(String, Bits)> {
    let (mut found, mut end) = (Vec::new(), 0);
    let members = tree
        .struct_of(variable)
        .filter(|_| tree.shape(variable).is_some())
        .map_or(&[][..], |kind| kind.list("membersp"));
    for member in members.iter().rev() {
        let Some(shape) = tree.shape(member) else { return Vec::new() };
        let inner = if shape.dimensions.is_empty() { fields(member, tree) } else { Vec::new() };
        let inner = if inner.is_empty() { vec![(String::new(), 0..shape.total_bits())] } else { inner };
        found.extend(
            inner
                .into_iter()
                .map(|(name, bits)| (format!(".{}{name}", member.get("name")), end + bits.start..end + bits.end)),
        );
        end += shape.total_bits();
    }
    found
}

/// The variable's reference at the bottom of a chain of selections, or else what is there.
pub fn selected_from<'a>(node: &'a Node<'a>) -> &'a Node<'a> {
    match (node.kind, node.list("fromp")) {
        ("SEL" | "ARRAYSEL", [from]) => selected_from(from),
        _ => node,
    }
}

/// The bit of an element at which a chain of selections starts, if that is the same whatever its indices are.
pub fn offset(node: &Node, element_bits: u32) -> Option<u32> {
    match (node.kind, node.list("fromp"), node.list("lsbp")) {
        ("SEL", [from], [lowest]) => {
            Some((offset(from, element_bits)? + remainder(lowest, element_bits.into())? as u32) % element_bits)
        }
        ("ARRAYSEL", [from], _) => offset(from, element_bits),
        _ => Some(0),
    }
}

/// What is left of a bit position such as `index * 85 + 3` when it is divided by `modulus`.
fn remainder(node: &Node, modulus: u64) -> Option<u64> {
    let side = |name: &str| remainder(node.list(name).first()?, modulus);
    match node.kind {
        "CONST" => Some(node.constant()? % modulus),
        "ADD" => Some((side("lhsp")? + side("rhsp")?) % modulus),
        "MUL" | "MULS" => [side("lhsp"), side("rhsp")].contains(&Some(0)).then_some(0),
        "SHIFTL" => {
            1_u64.checked_shl(node.list("rhsp").first()?.constant()? as u32)?.is_multiple_of(modulus).then_some(0)
        }
        "EXTEND" => side("lhsp"),
        // Verilator cuts a position down to the width that it needs.
        "SEL" if node.list("lsbp").first()?.constant() == Some(0) => side("fromp"),
        _ => None,
    }
}
