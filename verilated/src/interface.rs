//! What a caller drives and watches. Each signal has up to 64 bits.

#[derive(Clone, Debug, Default)]
pub struct Interface {
    /// The input that each slot drives, or `None` for one that only `arrays` read.
    pub(crate) inputs: Vec<Option<String>>,
    pub(crate) outputs: Vec<String>,
    pub(crate) arrays: Vec<(String, ArrayPins)>,
    pub(crate) monitor: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub struct Input(pub(crate) usize);

#[derive(Clone, Copy, Debug)]
pub struct Output(pub(crate) usize);

/// A way into a memory that lies inside the design. It moves one word a clock.
#[derive(Clone, Copy, Debug)]
pub struct ArrayPins {
    pub index: Input,
    pub write: Input,
    pub write_data: Input,
    pub read_data: Output,
}

impl Interface {
    /// Drives a port of the top module, or a field, an element or a slice of one.
    pub fn drive(&mut self, port: &str) -> Input {
        self.add_input(Some(port.to_owned()))
    }

    fn add_input(&mut self, port: Option<String>) -> Input {
        self.inputs.push(port);
        Input(self.inputs.len() - 1)
    }

    pub fn driven(&self) -> impl Iterator<Item = &str> {
        self.inputs.iter().flatten().map(String::as_str)
    }

    /// Watches a SystemVerilog expression, in which `dut` is the design's top instance.
    pub fn watch(&mut self, expression: &str) -> Output {
        let known = self.outputs.iter().position(|output| output == expression);
        Output(known.unwrap_or_else(|| {
            self.outputs.push(expression.to_owned());
            self.outputs.len() - 1
        }))
    }

    /// Opens the array that an expression such as `dut.memory.words` names.
    pub fn open_array(&mut self, path: &str) -> ArrayPins {
        let [index, write, write_data] = [(); 3].map(|()| self.add_input(None));
        let pins = ArrayPins { index, write, write_data, read_data: self.watch(&format!("{path}[hf_in_{}]", index.0)) };
        self.arrays.push((path.to_owned(), pins));
        pins
    }

    /// Puts an instance of a module beside `dut`, named `monitor`, with the ports `clock` and `reset`.
    pub fn add_monitor(&mut self, module: &str) {
        self.monitor = Some(module.to_owned());
    }
}
