//! Just enough of ONNX to write a graph in memory. Field numbers are those of `onnx.proto`.

use prost::Message;

/// The name under which the graph refers to its weights, which stay outside the message.
pub(crate) const WEIGHTS: &str = "weights.onnx_data";

const OPSET: i64 = 20;

#[derive(Clone, Copy)]
pub(crate) enum Type {
    Float = 1,
    Int8 = 3,
    Int32 = 6,
}

#[derive(Message)]
struct Model {
    #[prost(int64, tag = 1)]
    ir_version: i64,
    #[prost(message, tag = 7)]
    graph: Option<Graph>,
    #[prost(message, tag = 8)]
    opset: Option<Opset>,
}

#[derive(Message)]
struct Opset {
    #[prost(int64, tag = 2)]
    version: i64,
}

#[derive(Message)]
struct Graph {
    #[prost(message, repeated, tag = 1)]
    nodes: Vec<Node>,
    #[prost(message, repeated, tag = 5)]
    constants: Vec<Tensor>,
    #[prost(message, repeated, tag = 11)]
    inputs: Vec<Named>,
    #[prost(message, repeated, tag = 12)]
    outputs: Vec<Named>,
}

#[derive(Message)]
struct Named {
    #[prost(string, tag = 1)]
    name: String,
}

#[derive(Message)]
struct Node {
    #[prost(string, repeated, tag = 1)]
    inputs: Vec<String>,
    #[prost(string, repeated, tag = 2)]
    outputs: Vec<String>,
    #[prost(string, tag = 4)]
    operator: String,
    #[prost(message, repeated, tag = 5)]
    attributes: Vec<Attribute>,
}

#[derive(Message)]
pub(crate) struct Attribute {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(float, optional, tag = 2)]
    one_float: Option<f32>,
    #[prost(int64, optional, tag = 3)]
    one_int: Option<i64>,
    #[prost(int64, repeated, packed = false, tag = 8)]
    ints: Vec<i64>,
    #[prost(int32, tag = 20)]
    kind: i32,
}

impl Attribute {
    pub(crate) fn float(name: &str, value: f32) -> Self {
        Self { name: name.into(), one_float: Some(value), kind: 1, ..Self::default() }
    }

    pub(crate) fn int(name: &str, value: i64) -> Self {
        Self { name: name.into(), one_int: Some(value), kind: 2, ..Self::default() }
    }

    pub(crate) fn ints(name: &str, values: &[i64]) -> Self {
        Self { name: name.into(), ints: values.into(), kind: 7, ..Self::default() }
    }
}

#[derive(Message)]
struct Tensor {
    #[prost(int64, repeated, packed = false, tag = 1)]
    shape: Vec<i64>,
    #[prost(int32, tag = 2)]
    element: i32,
    #[prost(string, tag = 8)]
    name: String,
    #[prost(message, repeated, tag = 13)]
    external: Vec<Entry>,
    #[prost(int32, tag = 14)]
    location: i32,
}

#[derive(Message)]
struct Entry {
    #[prost(string, tag = 1)]
    key: String,
    #[prost(string, tag = 2)]
    value: String,
}

/// A graph under construction. Values go by the names that its methods return.
#[derive(Default)]
pub(crate) struct Builder {
    graph: Graph,
    weights: Vec<u8>,
}

impl Builder {
    pub(crate) fn input(&mut self, name: &str) -> String {
        self.graph.inputs.push(Named { name: name.into() });
        name.into()
    }

    pub(crate) fn constant(
        &mut self,
        element: Type,
        shape: &[usize],
        bytes: impl IntoIterator<Item = u8>,
    ) -> String {
        const EXTERNAL: i32 = 1;
        let offset = self.weights.len().next_multiple_of(8);
        self.weights.resize(offset, 0);
        self.weights.extend(bytes);
        let length = self.weights.len() - offset;
        let place = [
            ("location", WEIGHTS.into()),
            ("offset", offset.to_string()),
            ("length", length.to_string()),
        ];
        let name = format!("constant{}", self.graph.constants.len());
        self.graph.constants.push(Tensor {
            shape: shape.iter().map(|&size| size as i64).collect(),
            element: element as i32,
            name: name.clone(),
            external: place.map(|(key, value)| Entry { key: key.into(), value }).into(),
            location: EXTERNAL,
        });
        name
    }

    pub(crate) fn floats(&mut self, shape: &[usize], values: &[f32]) -> String {
        self.constant(Type::Float, shape, values.iter().flat_map(|value| value.to_le_bytes()))
    }

    pub(crate) fn op(&mut self, operator: &str, inputs: &[&str]) -> String {
        let [output] = self.op_with(operator, inputs, Vec::new());
        output
    }

    pub(crate) fn op_with<const N: usize>(
        &mut self,
        operator: &str,
        inputs: &[&str],
        attributes: Vec<Attribute>,
    ) -> [String; N] {
        let outputs =
            std::array::from_fn(|index| format!("node{}_{index}", self.graph.nodes.len()));
        let inputs = inputs.iter().map(|&name| name.into()).collect();
        self.graph.nodes.push(Node {
            inputs,
            outputs: outputs.to_vec(),
            operator: operator.into(),
            attributes,
        });
        outputs
    }

    /// The encoded model, and the weights that it refers to.
    pub(crate) fn finish(mut self, output: String) -> (Vec<u8>, Vec<u8>) {
        self.graph.outputs.push(Named { name: output });
        let model =
            Model { ir_version: 9, graph: Some(self.graph), opset: Some(Opset { version: OPSET }) };
        (model.encode_to_vec(), self.weights)
    }
}
