//! How a sentence-transformers folder says that its model is to be used.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::Error;
use crate::rows::Rows;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Recipe {
    pub(crate) pooling: Pooling,
    pub(crate) max_tokens: usize,
    pub(crate) is_lower_cased: bool,
    pub(crate) query_prompt: String,
    pub(crate) document_prompt: String,
}

/// How the tokens' vectors become one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pooling {
    Mean,
    First,
    Last,
    Max,
}

#[derive(Deserialize)]
struct Module {
    path: String,
    #[serde(rename = "type")]
    kind: String,
}

#[derive(Default, Deserialize)]
struct Transformer {
    max_seq_length: Option<usize>,
    #[serde(default)]
    do_lower_case: bool,
}

#[derive(Default, Deserialize)]
struct Prompts {
    #[serde(default)]
    prompts: BTreeMap<String, String>,
    default_prompt_name: Option<String>,
}

/// What a folder that says nothing gets.
impl Default for Recipe {
    fn default() -> Self {
        let (query_prompt, document_prompt) = Default::default();
        Self {
            pooling: Pooling::Mean,
            max_tokens: 256,
            is_lower_cased: false,
            query_prompt,
            document_prompt,
        }
    }
}

impl Recipe {
    pub(crate) fn read(folder: &Path) -> Result<Self, Error> {
        let listing = folder.join("modules.json");
        let mut pooling_folder = "1_Pooling".to_owned();
        for Module { path, kind } in read_json::<Vec<Module>>(&listing)? {
            match kind.rsplit('.').next().unwrap_or_default() {
                "Pooling" => pooling_folder = path,
                "Transformer" | "Normalize" => {}
                other => {
                    return Err(Error::unusable(&listing)(format!(
                        "vetmem cannot run a {other} module"
                    )));
                }
            }
        }
        let transformer: Transformer = read_json(&folder.join("sentence_bert_config.json"))?;
        let Prompts { prompts, default_prompt_name } =
            read_json(&folder.join("config_sentence_transformers.json"))?;
        let prompt = |names: &[&str]| {
            let mut known = names
                .iter()
                .copied()
                .chain(default_prompt_name.as_deref())
                .filter_map(|name| prompts.get(name));
            known.find(|prompt| !prompt.is_empty()).cloned().unwrap_or_default()
        };
        let query_prompt = prompt(&["query"]);
        let document_prompt = prompt(&["document", "passage", "corpus"]);

        let path = folder.join(pooling_folder).join("config.json");
        let settings: BTreeMap<String, Value> = read_json(&path)?;
        let has_prompt = !query_prompt.is_empty() || !document_prompt.is_empty();
        if has_prompt && settings.get("include_prompt") == Some(&Value::Bool(false)) {
            return Err(Error::unusable(&path)("vetmem cannot leave a prompt out of the pooling"));
        }
        Ok(Self {
            pooling: Pooling::of(&settings)
                .ok_or("vetmem pools in one way: mean, cls, lasttoken or max")
                .map_err(Error::unusable(&path))?,
            max_tokens: transformer.max_seq_length.unwrap_or(Self::default().max_tokens).max(8),
            is_lower_cased: transformer.do_lower_case,
            query_prompt,
            document_prompt,
        })
    }

    /// What it adds to the model's id, as vectors of two recipes do not compare.
    pub(crate) fn suffix(&self) -> String {
        if *self == Self::default() {
            return String::new();
        }
        let Self { pooling, max_tokens, is_lower_cased, query_prompt, document_prompt } = self;
        let pooling = match pooling {
            Pooling::Mean => "mean",
            Pooling::First => "cls",
            Pooling::Last => "last",
            Pooling::Max => "max",
        };
        let rest = Sha256::digest(format!("{is_lower_cased}\0{query_prompt}\0{document_prompt}"));
        format!("#{pooling}-{max_tokens}-{}", hex::encode(&rest[..4]))
    }
}

impl Pooling {
    /// Older folders have a switch for each way, and newer ones name it.
    fn of(settings: &BTreeMap<String, Value>) -> Option<Self> {
        let switched_on = settings.iter().filter(|(_, value)| **value == Value::Bool(true));
        let mut ways: Vec<&str> =
            switched_on.filter_map(|(name, _)| name.strip_prefix("pooling_mode_")).collect();
        if let Some(named) = settings.get("pooling_mode") {
            ways = vec![named.as_str()?];
        }
        match ways[..] {
            // Dividing by the root of the length changes no cosine.
            [] | ["mean" | "mean_tokens" | "mean_sqrt_len_tokens"] => Some(Self::Mean),
            ["cls" | "cls_token"] => Some(Self::First),
            ["lasttoken"] => Some(Self::Last),
            ["max" | "max_tokens"] => Some(Self::Max),
            _ => None,
        }
    }

    pub(crate) fn apply(self, rows: &Rows) -> Vec<f32> {
        let count = rows.count() as f32;
        let column = |at: usize| rows.iter().map(move |row| row[at]);
        let pooled = |at| match self {
            Self::Mean => column(at).fold(0.0, |sum, value| sum + value / count),
            Self::First => column(at).next().unwrap_or_default(),
            Self::Last => column(at).last().unwrap_or_default(),
            Self::Max => column(at).fold(f32::MIN, f32::max),
        };
        (0..rows.width).map(pooled).collect()
    }
}

/// A file that is absent says nothing.
fn read_json<T: DeserializeOwned + Default>(path: &Path) -> Result<T, Error> {
    match std::fs::read(path) {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(T::default()),
        read => serde_json::from_slice(&read.map_err(Error::unusable(path))?)
            .map_err(Error::unusable(path)),
    }
}
