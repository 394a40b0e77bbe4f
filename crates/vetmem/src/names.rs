//! The model that finds people, places and organisations, for the PII control.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use vetmem_guard::{BoxError, Entity, EntityMatch, PiiAction, PiiConfig, Recognizer};
use vetmem_models::{Hub, NameFinder, catalog};

use crate::{Error, Result};

/// Some tens of seconds of work. A longer note is refused.
const MAX_BYTES: usize = 256 * 1024;

const FOUND_BY_MODEL: [Entity; 3] = [Entity::Person, Entity::Location, Entity::Organization];

/// Its files are fetched at start-up, and its weights loaded when there is text to read.
struct Names {
    name: String,
    folder: PathBuf,
    loaded: OnceLock<Result<NameFinder, String>>,
}

/// The recogniser that the settings ask for, if any.
pub(crate) fn recognizer(config: &PiiConfig, hub: &Hub) -> Result<Option<Arc<dyn Recognizer>>> {
    match locate(config, hub, Hub::fetch) {
        Ok(folder) => Ok(folder.map(|folder| {
            let name = format!("ner:{}", folder.file_name().unwrap_or_default().display());
            Arc::new(Names { name, folder, loaded: OnceLock::new() }) as _
        })),
        Err(Error::Model(cause)) if config.action == PiiAction::Log => {
            tracing::warn!(cause, "names will not be detected");
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

/// The model's folder, if a wanted entity needs one.
pub(crate) fn locate(
    config: &PiiConfig,
    hub: &Hub,
    fetch: fn(&Hub, &catalog::Model) -> Result<PathBuf, vetmem_models::Error>,
) -> Result<Option<PathBuf>> {
    let name = config.nlp_model.as_str();
    let mut wanted = FOUND_BY_MODEL.into_iter().filter(|&entity| config.wants(entity)).peekable();
    let is_hub_name = |part: &str| {
        part.starts_with(char::is_alphanumeric) && !part.contains(['/', '\\', '?', '#'])
    };
    let folder = match name {
        _ if wanted.peek().is_none() => return Ok(None),
        "none" => {
            return match wanted.find(|entity| config.entities.contains(entity)) {
                None => Ok(None),
                Some(entity) => Err(Error::Config(format!(
                    "governance.pii.nlp_model: {} is among the entities, and needs a model",
                    entity.name()
                ))),
            };
        }
        _ if name.starts_with("en_core_web_") || name == catalog::BERT_NER.name => {
            fetch(hub, &catalog::BERT_NER)
        }
        _ if !Path::new(name).is_dir()
            && name.split_once('/').is_some_and(|(a, b)| is_hub_name(a) && is_hub_name(b)) =>
        {
            hub.fetch_unpinned(name, &NameFinder::FILES)
        }
        _ => Ok(name.into()),
    };
    let folder = folder.map_err(Error::model)?;
    match NameFinder::FILES.map(|file| folder.join(file)).iter().find(|path| !path.is_file()) {
        None => Ok(Some(folder)),
        Some(path) => Err(Error::Model(format!(
            "governance.pii.nlp_model takes a hub name, a folder or `none`, and {} is missing",
            path.display()
        ))),
    }
}

fn entity(label: &str) -> Option<Entity> {
    match label {
        "PER" | "PERSON" => Some(Entity::Person),
        "LOC" | "GPE" | "LOCATION" => Some(Entity::Location),
        "ORG" | "ORGANIZATION" => Some(Entity::Organization),
        _ => None,
    }
}

impl Names {
    fn load(&self) -> Result<NameFinder, String> {
        let finder = NameFinder::load(&self.folder).map_err(|error| error.to_string())?;
        let finds_names = finder
            .labels()
            .iter()
            .any(|it| it.split_once('-').and_then(|it| entity(it.1)).is_some());
        if finds_names { Ok(finder) } else { Err("it has no label such as B-PER".into()) }
    }
}

impl Recognizer for Names {
    fn name(&self) -> &str {
        &self.name
    }

    fn recognize(&self, text: &str) -> Result<Vec<EntityMatch>, BoxError> {
        if !text.contains(char::is_alphabetic) {
            return Ok(Vec::new());
        }
        // Loading is parallel, and a pool thread that waits for it may pick up another text and
        // come back here. On a thread of its own it cannot.
        let load = || std::thread::scope(|scope| scope.spawn(|| self.load()).join());
        let finder = self
            .loaded
            .get_or_init(|| load().unwrap_or_else(|_| Err("it could not be loaded".into())));
        let names = finder.as_ref().map_err(String::as_str)?.find(text)?.into_iter();
        let has_letters = |name: &vetmem_models::Name| {
            text.get(name.span.clone()).is_some_and(|it| it.contains(char::is_alphabetic))
        };
        Ok(names
            .filter(has_letters)
            .filter_map(|it| Some(EntityMatch::new(entity(&it.label)?, it.span, it.score)))
            .collect())
    }

    fn max_bytes(&self) -> usize {
        MAX_BYTES
    }
}
