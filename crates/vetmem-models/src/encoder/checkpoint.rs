//! The files that weights come in. Every size is checked here, so that running cannot panic.

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;

use rten_onnx::onnx::{ModelProto, TensorProto};
use rten_tensor::Matrix;
use safetensors::{Dtype, SafeTensors};

use super::linear::Linear;
use super::table::{Table, Values};

/// Seven bits, since processors without VNNI overflow when both sides use all eight.
const INT8_LIMIT: f32 = 63.0;

/// The error says what is wrong with the file.
pub(super) type Loaded<T> = Result<T, String>;

/// Weights, by the names that they have in PyTorch.
pub(super) trait Checkpoint {
    fn vector(&self, name: &str, length: usize) -> Loaded<Vec<f32>>;
    fn table(&self, name: &str, width: usize) -> Loaded<Table>;
    /// `name` has a `.weight` and a `.bias`.
    fn linear(&self, name: &str, inputs: usize) -> Loaded<Linear>;
}

pub(super) struct Safetensors<'a> {
    tensors: SafeTensors<'a>,
    quantises: bool,
}

impl<'a> Safetensors<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Loaded<Self> {
        let tensors = SafeTensors::deserialize(bytes).map_err(|error| error.to_string())?;
        Ok(Self { tensors, quantises: false })
    }

    /// Its linear maps will have 8-bit weights.
    pub(super) fn in_eight_bits(self) -> Self {
        Self { quantises: true, ..self }
    }

    /// The numbers of a tensor that has one or more rows of `width`.
    fn rows(&self, name: &str, width: usize) -> Loaded<Vec<f32>> {
        let tensor = ["", "bert.", "distilbert.", "mpnet."]
            .iter()
            .find_map(|prefix| self.tensors.tensor(&format!("{prefix}{name}")).ok())
            .filter(|tensor| tensor.dtype() == Dtype::F32)
            .ok_or_else(|| format!("it has no 32-bit tensor {name}"))?;
        if tensor.shape().last() != Some(&width) || tensor.data().is_empty() {
            return Err(format!("{name} is not {width} wide"));
        }
        Ok(floats(tensor.data()))
    }
}

impl Checkpoint for Safetensors<'_> {
    fn vector(&self, name: &str, length: usize) -> Loaded<Vec<f32>> {
        of_length(name, self.rows(name, length)?, length)
    }

    fn table(&self, name: &str, width: usize) -> Loaded<Table> {
        Ok(Table { values: Values::Floats(self.rows(name, width)?), width })
    }

    fn linear(&self, name: &str, inputs: usize) -> Loaded<Linear> {
        let weights = self.rows(&format!("{name}.weight"), inputs)?;
        let outputs = weights.len() / inputs;
        let biases = self.vector(&format!("{name}.bias"), outputs)?;
        if !self.quantises {
            let weights = Matrix::from_data([outputs, inputs], &weights[..]);
            return Ok(Linear::of_floats(weights.transposed(), biases));
        }
        let mut bytes = Vec::with_capacity(weights.len());
        let mut scales = Vec::with_capacity(outputs);
        for row in weights.chunks_exact(inputs) {
            let largest = row.iter().fold(f32::MIN_POSITIVE, |max, weight| max.max(weight.abs()));
            let scale = largest / INT8_LIMIT;
            bytes.extend(row.iter().map(|weight| (weight / scale).round() as i8));
            scales.push(scale);
        }
        let bytes = Matrix::from_data([outputs, inputs], &bytes[..]);
        Ok(Linear::of_bytes(bytes.transposed(), scales, biases))
    }
}

/// An ONNX graph whose weights ONNX Runtime has cut to eight bits, with a scale for each output
/// and no offset. Its operations are not read, so only a graph whose hash is known may come here.
pub(super) struct QuantisedGraph {
    constants: HashMap<String, TensorProto>,
    /// The inputs of each operation, by its name.
    inputs: HashMap<String, Vec<String>>,
}

impl QuantisedGraph {
    pub(super) fn read(path: &Path) -> Loaded<Self> {
        let file = File::open(path).map_err(|error| error.to_string())?;
        let model = ModelProto::parse_file(file).map_err(|error| error.to_string())?;
        let graph = model.graph.ok_or("it has no graph")?;
        let named = |tensor: TensorProto| Some((tensor.name.clone()?, tensor));
        Ok(Self {
            constants: graph.initializer.into_iter().filter_map(named).collect(),
            inputs: graph
                .node
                .into_iter()
                .filter_map(|node| Some((node.name?, node.input)))
                .collect(),
        })
    }

    fn constant(&self, name: &str) -> Loaded<&TensorProto> {
        self.constants.get(name).ok_or_else(|| format!("it has no tensor {name}"))
    }

    /// They are moved out, and can be had only once.
    fn take_bytes(&self, name: &str) -> Loaded<Vec<u8>> {
        Ok(self.constant(name)?.raw_data.as_ref().map(|bytes| bytes.take()).unwrap_or_default())
    }
}

impl Checkpoint for QuantisedGraph {
    fn vector(&self, name: &str, length: usize) -> Loaded<Vec<f32>> {
        // ONNX keeps a tensor's numbers in one of two fields.
        let mut values = floats(&self.take_bytes(name)?);
        values.extend(&self.constant(name)?.float_data);
        of_length(name, values, length)
    }

    fn table(&self, name: &str, width: usize) -> Loaded<Table> {
        let zero = self.constant(&format!("{name}_zero_point"))?.int32_data.first();
        let values = Values::Bytes {
            bytes: self.take_bytes(&format!("{name}_quantized"))?,
            zero: *zero.ok_or_else(|| format!("{name} has no zero point"))?,
            scale: self.vector(&format!("{name}_scale"), 1)?[0],
        };
        Ok(Table { values, width })
    }

    fn linear(&self, name: &str, inputs: usize) -> Loaded<Linear> {
        // The weights have lost their name, but the operation that reads them has kept it.
        let path = name.replace('.', "/").replace("/layer/", "/layer.");
        let operands = self.inputs.get(&format!("/{path}/MatMul_quant"));
        let weights = operands.and_then(|operands| operands.get(1)?.strip_suffix("_quantized"));
        let weights = weights.ok_or_else(|| format!("it has no product for {name}"))?;

        let bytes = self.take_bytes(&format!("{weights}_quantized"))?;
        let bytes: Vec<i8> = bytes.into_iter().map(u8::cast_signed).collect();
        let outputs = bytes.len().div_ceil(inputs).max(1);
        let bytes = of_length(weights, bytes, inputs * outputs)?;
        Ok(Linear::of_bytes(
            Matrix::from_data([inputs, outputs], &bytes[..]),
            self.vector(&format!("{weights}_scale"), outputs)?,
            self.vector(&format!("{name}.bias"), outputs)?,
        ))
    }
}

fn floats(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()
}

fn of_length<T>(name: &str, values: Vec<T>, length: usize) -> Loaded<Vec<T>> {
    let fits = values.len() == length;
    fits.then_some(values).ok_or_else(|| format!("{name} does not have {length} numbers"))
}
