//! The generated top module, which turns any design into arrays of 64-bit words.
//!
//! It registers the inputs. No logic then depends on an input of the model, so Verilator settles
//! the design once a clock, and a bus model is an ordinary Moore machine: it sees one cycle's
//! outputs and chooses the next cycle's inputs.

use std::fmt::Write;

use crate::instrument::Probes;
use crate::rtl::Rtl;

pub const NAME: &str = "hifuzz_top";

/// The ports that a caller drives and the expressions that it watches, each up to 64 bits.
#[derive(Clone, Debug, Default)]
pub struct Interface {
    inputs: Vec<String>,
    outputs: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
pub struct Input(pub(crate) usize);

#[derive(Clone, Copy, Debug)]
pub struct Output(pub(crate) usize);

impl Interface {
    pub fn drive(&mut self, port: &str) -> Input {
        self.inputs.push(port.to_owned());
        Input(self.inputs.len() - 1)
    }

    /// Watches a SystemVerilog expression, in which `dut` is the design's top instance.
    pub fn watch(&mut self, expression: &str) -> Output {
        let known = self.outputs.iter().position(|output| output == expression);
        Output(known.unwrap_or_else(|| {
            self.outputs.push(expression.to_owned());
            self.outputs.len() - 1
        }))
    }
}

pub fn generate(rtl: &Rtl, interface: &Interface, probes: &Probes) -> Result<String, std::fmt::Error> {
    let mut text = format!("module {NAME} (\n  input bit hf_clock,\n  input bit hf_reset,\n");
    // An array cannot be empty.
    writeln!(text, "  input bit [63:0] hf_in [{}],", interface.inputs.len().max(1))?;
    writeln!(text, "  output bit [63:0] hf_out [{}],", interface.outputs.len().max(1))?;
    writeln!(text, "  output bit [31:0] hf_index [{}],", probes.indices.len().max(1))?;
    writeln!(
        text,
        "  output bit [63:0] hf_low [{0}],\n  output bit [63:0] hf_high [{0}]\n);",
        probes.words.len().max(1)
    )?;

    text += "  bit hf_in_reset;\n  always @(posedge hf_clock) hf_in_reset <= hf_reset;\n";
    let polarity = if rtl.reset.active_low { "!" } else { "" };
    let mut pins = vec![format!(".{}(hf_clock)", rtl.clock), format!(".{}({polarity}hf_in_reset)", rtl.reset.port)];
    pins.extend(rtl.ties.iter().map(|(port, value)| format!(".{port}({value})")));
    for (slot, port) in interface.inputs.iter().enumerate() {
        writeln!(text, "  bit [63:0] hf_in_{slot};\n  always @(posedge hf_clock) hf_in_{slot} <= hf_in[{slot}];")?;
        pins.push(format!(".{port}(hf_in_{slot})"));
    }
    writeln!(text, "  {} dut (\n    {}\n  );", rtl.top, pins.join(",\n    "))?;
    for (slot, expression) in interface.outputs.iter().enumerate() {
        // The braces keep the expression at its own width: `~a` stays one bit.
        writeln!(text, "  assign hf_out[{slot}] = {{{expression}}};")?;
    }

    text += "  always @(posedge hf_clock) if (!hf_in_reset) begin : hf_sample\n    bit [63:0] value;\n";
    for (slot, index) in probes.indices.iter().enumerate() {
        writeln!(text, "    hf_index[{slot}] = {index};")?;
    }
    for (slot, word) in probes.words.iter().enumerate() {
        let pack = |bits: &[String]| bits.iter().rev().cloned().collect::<Vec<_>>().join(",\n      ");
        let mask = u64::MAX >> (64 - word.high.len());
        let low = word.low.as_deref().map_or(format!("value ^ 64'h{mask:x}"), |low| format!("{{{}}}", pack(low)));
        writeln!(text, "    if ((hf_low[{slot}] & hf_high[{slot}]) != 64'h{mask:x}) begin")?;
        writeln!(text, "      value = {{{}}};", pack(&word.high))?;
        writeln!(text, "      hf_high[{slot}] |= value;\n      hf_low[{slot}] |= {low};\n    end")?;
    }
    Ok(text + "  end\nendmodule\n")
}
