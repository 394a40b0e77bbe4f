//! The models that can be named, each pinned to a revision and to the hashes of its files.

/// A model on the hub.
#[derive(Debug)]
pub struct Model {
    /// Its name there.
    pub name: &'static str,
    pub(crate) revision: &'static str,
    /// The weights come first.
    pub(crate) files: &'static [File],
}

#[derive(Debug)]
pub(crate) struct File {
    pub(crate) path: &'static str,
    pub(crate) bytes: u64,
    pub(crate) sha256: &'static str,
}

impl Model {
    pub(crate) fn weights(&self) -> &'static File {
        &self.files[0]
    }
}

const MINILM_TOKENIZER: File = File {
    path: "tokenizer.json",
    bytes: 711_661,
    sha256: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
};

/// The default embedder: 384 dimensions, with 8-bit weights.
pub static MINILM_INT8: Model = Model {
    files: &[
        File {
            path: "onnx/model_quantized.onnx",
            bytes: 22_972_370,
            sha256: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
        },
        MINILM_TOKENIZER,
    ],
    ..MINILM
};

/// The same with 32-bit weights.
pub static MINILM: Model = Model {
    name: "Xenova/all-MiniLM-L6-v2",
    revision: "751bff37182d3f1213fa05d7196b954e230abad9",
    files: &[
        File {
            path: "onnx/model.onnx",
            bytes: 90_387_606,
            sha256: "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
        },
        MINILM_TOKENIZER,
    ],
};

/// Every embedder. Of two with one name, the faster comes first.
pub static EMBEDDERS: [&Model; 2] = [&MINILM_INT8, &MINILM];

/// The embedder called `name`, with 8-bit weights if `quantized` and if it has them.
pub fn embedder(name: &str, quantized: bool) -> Option<&'static Model> {
    let mut named = EMBEDDERS.into_iter().filter(|model| model.name == name);
    if quantized { named.next() } else { named.next_back() }
}
