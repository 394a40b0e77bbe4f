//! Lays the sources of settings over each other, a key at a time, so that every error and every
//! value can name its source.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use vetmem_guard::PiiAction;
use vetmem_models::catalog::MULTILINGUAL;

use super::tenants::{Problem, make_room_to_calibrate};
use super::{Config, TenantConfig, env};
use crate::{Error, Result};

/// Stands, among the defaults, for a key that the user chooses.
const ANY_NAME: &str = "*";

/// The defaults with that model. Each lets through as many pairs of texts as the usual default does
/// with the usual model.
const MULTILINGUAL_COSINES: [(&str, f64); 4] = [
    ("governance.memory_defense.flood_similarity", 0.83),
    ("governance.memory_defense.query_echo_similarity", 0.76),
    ("cache.similarity_threshold", 0.79),
    ("cache.consensus_similarity", 0.74),
];

/// Reads settings. From weakest to strongest: the defaults, the file, `ZETTELFORGE_*` and
/// `ZERDA_*` variables, `VETMEM_*` variables, and overrides.
#[must_use]
pub struct Loader {
    data_dir: PathBuf,
    file: Option<PathBuf>,
    variables: BTreeMap<String, String>,
    overrides: Value,
}

impl Loader {
    /// A loader that reads this process's environment, and `config.yaml` in `data_dir` unless
    /// `VETMEM_CONFIG` names another file.
    pub fn new(data_dir: impl Into<PathBuf>) -> Self {
        let text = |os: std::ffi::OsString| os.to_string_lossy().into_owned();
        let variables =
            std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect();
        Self { data_dir: data_dir.into(), file: None, variables, overrides: Value::Null }
    }

    /// Reads this file instead. It must exist.
    pub fn file(self, path: impl Into<PathBuf>) -> Self {
        Self { file: Some(path.into()), ..self }
    }

    /// Reads these variables instead of the process's.
    pub fn variables(self, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        Self { variables: variables.into_iter().collect(), ..self }
    }

    /// Settings shaped like the file's, which win over everything else.
    pub fn overrides(self, overrides: Value) -> Self {
        Self { overrides, ..self }
    }

    /// The settings, or an error that names the source, the key and what is allowed.
    pub fn load(mut self) -> Result<Loaded> {
        self.variables.retain(|_, value| !value.is_empty());
        let mut layers = Layers::new();
        self.refuse_near_misses(&layers.loaded)?;

        let named = self.file.or_else(|| self.variables.get("VETMEM_CONFIG").map(PathBuf::from));
        let usual = self.data_dir.join("config.yaml");
        if let Some(path) = named.or_else(|| usual.symlink_metadata().is_ok().then_some(usual)) {
            let source = Source { name: &path.display().to_string(), folder: path.parent() };
            layers.set(&[], read_yaml(&path)?, source)?;
        }

        let mut variables: Vec<_> =
            self.variables.keys().filter_map(|name| env::variable(name)).collect();
        variables.sort();
        for env::Variable { key, name, .. } in variables {
            let source = Source { name, folder: None };
            let value = env::parse(&self.variables[name], layers.default_at(&key, source)?);
            layers.set(&key, value.map_err(|problem| source.blame(&key, &problem))?, source)?;
        }

        layers.set(&[], self.overrides, Source { name: "overrides", folder: None })?;
        layers.finish()
    }

    /// A setting that was meant and is not read would leave a control off without a word.
    fn refuse_near_misses(&self, defaults: &Loaded) -> Result<()> {
        let settings = defaults.settings();
        for name in self.variables.keys().filter(|name| name.starts_with("VETMEM_")) {
            if let Some(right) = settings.iter().find_map(|known| env::correction(name, &known.key))
            {
                return Err(Error::Config(format!("{name} is not read; write {right}")));
            }
        }
        let is_named = self.file.is_some() || self.variables.contains_key("VETMEM_CONFIG");
        let [usual, near] = ["config.yaml", "config.yml"].map(|name| self.data_dir.join(name));
        if !is_named && near.exists() && !usual.exists() {
            return Err(Error::Config(format!("{}: rename it config.yaml", near.display())));
        }
        Ok(())
    }
}

/// The settings in force, with the source of each.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loaded {
    /// The settings.
    pub config: Config,
    sources: BTreeMap<String, String>,
}

/// One setting, for display. A secret's value is masked.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Setting {
    /// Its dotted path.
    pub key: String,
    /// Its value.
    pub value: Value,
    /// A file's path, a variable's name, `overrides` or `default`.
    pub source: String,
}

impl Loaded {
    /// Every setting, in the order of the documentation.
    pub fn settings(&self) -> Vec<Setting> {
        let mut settings = Vec::new();
        let mut pending = vec![(String::new(), serde_json::json!(self.config))];
        while let Some((key, value)) = pending.pop() {
            if let Value::Object(block) = value {
                let below = |name| if key.is_empty() { name } else { format!("{key}.{name}") };
                pending.extend(block.into_iter().rev().map(|(name, value)| (below(name), value)));
            } else {
                settings.push(Setting { source: self.source_of(&key).into(), key, value });
            }
        }
        settings
    }

    fn source_of(&self, key: &str) -> &str {
        self.sources.get(key).map_or("default", String::as_str)
    }
}

#[derive(Clone, Copy)]
struct Source<'a> {
    name: &'a str,
    /// What its relative paths start from, if not the working directory.
    folder: Option<&'a Path>,
}

impl Source<'_> {
    fn blame(self, key: &[String], problem: &str) -> Error {
        let key = if key.is_empty() { "the top level".into() } else { key.join(".") };
        Error::Config(format!("{}: {key}: {problem}", self.name))
    }
}

struct Layers {
    /// Shows which keys there are, and of what types.
    defaults: Value,
    chosen: Value,
    loaded: Loaded,
}

impl Layers {
    fn new() -> Self {
        let loaded = Loaded { config: Config::default(), sources: BTreeMap::new() };
        let mut defaults = serde_json::json!(loaded.config);
        let max_entries = Some(0);
        let memory_quota_mb = Some(0.0);
        let request_quota_rpm = Some(0);
        let tenant = TenantConfig {
            max_entries,
            memory_quota_mb,
            request_quota_rpm,
            ..TenantConfig::default()
        };
        defaults["governance"]["pii"]["actions"][ANY_NAME] = "log".into();
        defaults["governance"]["tool_calls"]["trust"][ANY_NAME] = "untrusted".into();
        defaults["tenants"][ANY_NAME] = serde_json::json!(tenant);
        for block in ["governance", "security", "cache"] {
            defaults["tenants"][ANY_NAME][block] = defaults[block].clone();
        }
        Self { defaults, chosen: serde_json::json!({}), loaded }
    }

    fn default_at(&self, key: &[String], source: Source) -> Result<&Value> {
        key.iter().try_fold(&self.defaults, |block, name| {
            let default = block.get(name).or_else(|| block.get(ANY_NAME));
            default.ok_or_else(|| source.blame(key, &unknown_key(name, block)))
        })
    }

    fn set(&mut self, key: &[String], value: Value, source: Source) -> Result<()> {
        let default = self.default_at(key, source)?;
        let is_placeholder = key.last().is_some_and(|name| name == "redact_placeholder");
        let value = match (default, value) {
            (_, Value::Null) => return Ok(()),
            // An empty placeholder is a choice. Anywhere else, nothing was chosen.
            (_, Value::String(text)) if text.is_empty() && !is_placeholder => return Ok(()),
            (Value::Object(_), Value::Object(block)) => {
                let set_below = |(name, value)| self.set(&[key, &[name]].concat(), value, source);
                return block.into_iter().try_for_each(set_below);
            }
            (Value::Object(_), _) => return Err(source.blame(key, "must be a block of keys")),
            (Value::String(_) | Value::Null, Value::String(text)) => anchor(key, text, source),
            // The value is left out, as it may be a secret.
            (Value::String(_) | Value::Null, _) => {
                return Err(source.blame(key, "must be text; put it in quotes"));
            }
            // A number, a switch or a list in quotes, as templates write them.
            (default, Value::String(text)) => {
                env::parse(&text, default).map_err(|problem| source.blame(key, &problem))?
            }
            (default @ Value::Bool(_), Value::Number(number)) => {
                env::parse(&number.to_string(), default)
                    .map_err(|problem| source.blame(key, &problem))?
            }
            (_, value) => value,
        };
        // Checked alone, as reading all that was chosen for each key would be quadratic.
        let mut alone = Value::Null;
        *place_of(key, &mut alone) = value.clone();
        Config::deserialize(alone).map_err(|error| source.blame(key, &error.to_string()))?;
        *place_of(key, &mut self.chosen) = value;
        self.loaded.sources.insert(key.join("."), source.name.into());
        Ok(())
    }

    /// Whoever asks for redaction, and forgets to switch the control on, believes that it is on.
    fn refuse_idle_pii_action(&self) -> Result<()> {
        let is_stated = |settings: &Value| !settings["governance"]["pii"]["enabled"].is_null();
        if is_stated(&self.chosen) {
            return Ok(());
        }
        let tenants = self.chosen["tenants"].as_object().into_iter().flatten();
        let tenants = tenants.map(|(name, settings)| (format!("tenants.{name}."), settings));
        for (prefix, settings) in [(String::new(), &self.chosen)].into_iter().chain(tenants) {
            let pii = &settings["governance"]["pii"];
            let by_entity = pii["actions"].as_object().into_iter().flatten();
            let by_entity = by_entity.map(|(entity, action)| (format!("actions.{entity}"), action));
            let mut actions = [("action".into(), &pii["action"])].into_iter().chain(by_entity);
            let protects = |action: &Value| {
                PiiAction::deserialize(action).is_ok_and(|action| action != PiiAction::Log)
            };
            if let Some((name, _)) =
                actions.find(|(_, action)| protects(action)).filter(|_| !is_stated(settings))
            {
                let key = format!("{prefix}governance.pii.{name}");
                return Err(Error::Config(format!(
                    "{}: {key}: it does nothing while the control is off; set {prefix}governance.pii.enabled \
                     to true, or to false if you mean that",
                    self.loaded.source_of(&key)
                )));
            }
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Loaded> {
        if self.chosen["models"]["embedder"] == MULTILINGUAL.name {
            for (key, cosine) in MULTILINGUAL_COSINES {
                if !self.loaded.sources.contains_key(key) {
                    let key: Vec<String> = key.split('.').map(String::from).collect();
                    self.set(
                        &key,
                        cosine.into(),
                        Source { name: "models.embedder", folder: None },
                    )?;
                }
            }
        }
        self.refuse_idle_pii_action()?;
        let config = Config::deserialize(&self.chosen);
        self.loaded.config = config.map_err(|error| Error::Config(error.to_string()))?;
        if !self.loaded.sources.contains_key("governance.memory_defense.max_reference_notes") {
            make_room_to_calibrate(&mut self.loaded.config.governance);
        }
        match self.loaded.config.check() {
            Ok(()) => Ok(self.loaded),
            Err(Problem { key, what }) => {
                Err(Error::Config(format!("{}: {key}: {what}", self.loaded.source_of(&key))))
            }
        }
    }
}

fn place_of<'a>(key: &[String], settings: &'a mut Value) -> &'a mut Value {
    key.iter().fold(settings, |block, name| &mut block[name])
}

/// A relative path in a file is relative to that file, wherever the program was started.
fn anchor(key: &[String], text: String, source: Source) -> Value {
    let is_path = match key.last().map_or("", String::as_str) {
        "embedder" | "nlp_model" => text.starts_with('.'),
        name => !text.is_empty() && (name == "dir" || name.ends_with("_path")),
    };
    let home = text.strip_prefix("~/").and_then(|rest| Some(dirs::home_dir()?.join(rest)));
    match home.or_else(|| source.folder.filter(|_| is_path).map(|folder| folder.join(&text))) {
        Some(path) if is_path => path.display().to_string().into(),
        _ => text.into(),
    }
}

fn unknown_key(name: &str, block: &Value) -> String {
    let known: Vec<&str> = block.as_object().into_iter().flatten().map(|(key, _)| &**key).collect();
    match known.iter().min_by_key(|known| strsim::damerau_levenshtein(name, known)) {
        Some(nearest) => {
            format!(
                "unknown key `{name}`; the nearest is `{nearest}`; allowed: {}",
                known.join(", ")
            )
        }
        None => format!("unknown key `{name}`; the key before it takes a value"),
    }
}

fn read_yaml(path: &Path) -> Result<Value> {
    let failed = |cause: String| Error::Config(format!("{}: {cause}", path.display()));
    let text = vetmem_guard::read_text(path).map_err(|error| failed(error.to_string()))?;
    // A snippet of the file could show a secret.
    let options = serde_saphyr::options! { with_snippet: false };
    serde_saphyr::from_str_with_options(&text, options).map_err(|error| failed(error.to_string()))
}
