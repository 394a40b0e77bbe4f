//! The kinds of encoder, which differ in little but what they call their weights.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::Deserialize;

use crate::Error;

/// BERT's. DistilBERT has the same, and does not say so.
const USUAL_EPSILON: f32 = 1e-12;

/// A model's `config.json`. The aliases are DistilBERT's.
#[derive(Deserialize)]
pub(super) struct Config {
    pub(super) model_type: Architecture,
    #[serde(alias = "activation")]
    hidden_act: String,
    #[serde(alias = "dim")]
    pub(super) hidden_size: usize,
    #[serde(alias = "n_heads")]
    pub(super) num_attention_heads: usize,
    #[serde(alias = "n_layers")]
    pub(super) num_hidden_layers: usize,
    layer_norm_eps: Option<f32>,
    #[serde(default)]
    pub(super) id2label: BTreeMap<usize, String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Architecture {
    Bert,
    Distilbert,
    Mpnet,
}

/// What one layer's parts are called in a checkpoint.
pub(super) struct LayerNames {
    pub(super) query: String,
    pub(super) key: String,
    pub(super) value: String,
    pub(super) attention_output: String,
    pub(super) attention_norm: String,
    pub(super) widen: String,
    pub(super) narrow: String,
    pub(super) output_norm: String,
}

impl Config {
    pub(super) fn read(folder: &Path) -> Result<Self, Error> {
        let path = folder.join("config.json");
        let bytes = fs::read(&path).map_err(Error::unusable(&path))?;
        let config: Self = serde_json::from_slice(&bytes).map_err(Error::unusable(&path))?;
        let has_whole_heads =
            config.hidden_size > 0 && config.hidden_size.is_multiple_of(config.num_attention_heads);
        if config.hidden_act != "gelu" || !has_whole_heads {
            return Err(Error::unusable(&path)("it is not a standard BERT, DistilBERT or MPNet"));
        }
        Ok(config)
    }

    /// That of all-MiniLM-L6-v2.
    pub(super) fn minilm() -> Self {
        Self {
            model_type: Architecture::Bert,
            hidden_act: "gelu".into(),
            hidden_size: 384,
            num_attention_heads: 12,
            num_hidden_layers: 6,
            layer_norm_eps: None,
            id2label: BTreeMap::new(),
        }
    }

    pub(super) fn epsilon(&self) -> f32 {
        self.layer_norm_eps.unwrap_or(USUAL_EPSILON)
    }
}

impl Architecture {
    /// MPNet numbers its positions from after the padding token's.
    pub(super) fn first_position(self) -> usize {
        if self == Self::Mpnet { 2 } else { 0 }
    }

    pub(super) fn layer_names(self, number: usize) -> LayerNames {
        let stack = if self == Self::Distilbert { "transformer" } else { "encoder" };
        let name = |part: &str| format!("{stack}.layer.{number}.{part}");
        match self {
            Self::Bert => LayerNames {
                query: name("attention.self.query"),
                key: name("attention.self.key"),
                value: name("attention.self.value"),
                attention_output: name("attention.output.dense"),
                attention_norm: name("attention.output.LayerNorm"),
                widen: name("intermediate.dense"),
                narrow: name("output.dense"),
                output_norm: name("output.LayerNorm"),
            },
            Self::Distilbert => LayerNames {
                query: name("attention.q_lin"),
                key: name("attention.k_lin"),
                value: name("attention.v_lin"),
                attention_output: name("attention.out_lin"),
                attention_norm: name("sa_layer_norm"),
                widen: name("ffn.lin1"),
                narrow: name("ffn.lin2"),
                output_norm: name("output_layer_norm"),
            },
            Self::Mpnet => LayerNames {
                query: name("attention.attn.q"),
                key: name("attention.attn.k"),
                value: name("attention.attn.v"),
                attention_output: name("attention.attn.o"),
                attention_norm: name("attention.LayerNorm"),
                ..Self::Bert.layer_names(number)
            },
        }
    }
}
