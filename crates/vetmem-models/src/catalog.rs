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

/// A slower and more accurate embedder, of 768 dimensions.
pub static MPNET: Model = Model {
    name: "sentence-transformers/all-mpnet-base-v2",
    revision: "e8c3b32edf5434bc2275fc9bab85f82640a19130",
    files: &[
        File {
            path: "model.safetensors",
            bytes: 437_971_872,
            sha256: "78c0197b6159d92658e319bc1d72e4c73a9a03dd03815e70e555c5ef05615658",
        },
        File {
            path: "tokenizer.json",
            bytes: 466_021,
            sha256: "b8be2c30ba5dd723a6d5ee26d013da103d5408d92ddcb23747622f9e48f1d842",
        },
        File {
            path: "config.json",
            bytes: 571,
            sha256: "d46a3e04ded82bba22528424480697d394eeda6a27484e08c5bb2bdf5906cfa0",
        },
    ],
};

/// An embedder for fifty languages, of 384 dimensions.
pub static MULTILINGUAL: Model = Model {
    name: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    revision: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    files: &[
        File {
            path: "model.safetensors",
            bytes: 470_641_600,
            sha256: "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
        },
        File {
            path: "config.json",
            bytes: 645,
            sha256: "6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e",
        },
        File {
            path: "tokenizer.json",
            bytes: 9_081_518,
            sha256: "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
        },
        File {
            path: "sentence_bert_config.json",
            bytes: 53,
            sha256: "70f4448f31320443fe3557cacea5abf2dcc4915dda8c80646bec9f3bb0aa5a1f",
        },
    ],
};

/// The default model for names.
pub static BERT_NER: Model = Model {
    name: "dslim/bert-base-NER",
    revision: "d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc",
    files: &[
        File {
            path: "model.safetensors",
            bytes: 433_292_294,
            sha256: "b04492186cfb45a64908487a17a9f8d6ddec3a403ef39db5bca688f0fa702a34",
        },
        File {
            path: "vocab.txt",
            bytes: 213_450,
            sha256: "eeaa9875b23b04b4c54ef759d03db9d1ba1554838f8fb26c5d96fa551df93d02",
        },
        File {
            path: "config.json",
            bytes: 829,
            sha256: "a5dc77a0d60dadf5645103017f3c7b8ece4ef1b450bc1ea68e17da1d3ae7e515",
        },
    ],
};

/// Every embedder. Of two with one name, the faster comes first.
pub static EMBEDDERS: [&Model; 4] = [&MINILM_INT8, &MINILM, &MPNET, &MULTILINGUAL];

/// The embedder called `name`, with 8-bit weights if `quantized` and if it has them.
pub fn embedder(name: &str, quantized: bool) -> Option<&'static Model> {
    let mut named = EMBEDDERS.into_iter().filter(|model| model.name == name);
    if quantized { named.next() } else { named.next_back() }
}
