//! The model that finds people, places and organisations, for the PII control.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use vetmem_guard::{BoxError, Entity, EntityMatch, PiiAction, PiiConfig, Recognizer};
use vetmem_models::tagger::Tagger;
use vetmem_models::{Hub, Name, NameFinder, catalog, find_in_cascade};

use crate::runtime::CORES;
use crate::{Error, Result};

/// A long text is read in windows of this much for each core, so that memory stays level and short
/// texts get their turn. Each starts a little before the last one ends, so that no name is only
/// ever seen in halves.
const WINDOW_BYTES_PER_CORE: usize = 1500;
const OVERLAP_BYTES: usize = 128;
const TAGGED_BYTES: usize = 64 * 1024;

const BUILT_IN: &str = "builtin";
/// ZettelForge's settings name spaCy's models, which stand for the default here.
const DEFAULT_NAMES: &str = "en_core_web_";

const FOUND_BY_MODEL: [Entity; 3] = [Entity::Person, Entity::Location, Entity::Organization];

/// The tagger that is in the binary.
struct BuiltIn;

/// Its files are fetched at start-up, and its weights loaded when there is text to read.
struct NameModel {
    name: String,
    folder: PathBuf,
    /// Whether it reads only where the built-in tagger is in doubt.
    is_in_cascade: bool,
    loaded: OnceLock<Result<NameFinder, String>>,
}

/// The recogniser that the settings ask for, if any.
pub(crate) fn recognizer(config: &PiiConfig, hub: &Hub) -> Result<Option<Arc<dyn Recognizer>>> {
    let is_only_logged = |entity: Entity| {
        !config.wants(entity) || config.action_for(entity.name()) == PiiAction::Log
    };
    match locate(config, hub, Hub::fetch) {
        Ok(Some(folder)) => {
            let is_in_cascade = config.nlp_model.starts_with(DEFAULT_NAMES);
            let first = if is_in_cascade { "builtin+" } else { "" };
            let name = format!("ner:{first}{}", folder.file_name().unwrap_or_default().display());
            Ok(Some(Arc::new(NameModel { name, folder, is_in_cascade, loaded: OnceLock::new() })))
        }
        Ok(None)
            if config.nlp_model == BUILT_IN
                && FOUND_BY_MODEL.into_iter().any(|entity| config.wants(entity)) =>
        {
            Ok(Some(Arc::new(BuiltIn)))
        }
        Ok(None) => Ok(None),
        Err(Error::Model(cause)) if FOUND_BY_MODEL.into_iter().all(is_only_logged) => {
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
        _ if name == BUILT_IN
            || name.starts_with(DEFAULT_NAMES)
            || name == catalog::BERT_NER.name =>
        {
            let language = config.language.split(['-', '_']).next().unwrap_or_default();
            if !language.eq_ignore_ascii_case("en") {
                return Err(Error::Model(format!(
                    "governance.pii.nlp_model: {name} reads English, and pii.language is `{}`; name \
                     a model for that language, or `none` to use the patterns alone",
                    config.language
                )));
            }
            if name == BUILT_IN {
                return Ok(None);
            }
            fetch(hub, &catalog::BERT_NER)
        }
        _ if !Path::new(name).is_dir() && Hub::is_name(name) => {
            hub.fetch_unpinned(name, &NameFinder::FILES)
        }
        _ => Ok(name.into()),
    };
    let folder = folder.map_err(Error::model)?;
    match NameFinder::FILES.map(|file| folder.join(file)).iter().find(|path| !path.is_file()) {
        None => Ok(Some(folder)),
        Some(path) => Err(Error::Model(format!(
            "governance.pii.nlp_model takes a hub name, a folder, `builtin` or `none`, and {} is missing",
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

impl NameModel {
    fn load(&self) -> Result<NameFinder, String> {
        let finder = NameFinder::load(&self.folder).map_err(|error| error.to_string())?;
        let finds_names = finder
            .labels()
            .iter()
            .any(|label| label.split_once('-').and_then(|(_, kind)| entity(kind)).is_some());
        if finds_names { Ok(finder) } else { Err("it has no label such as B-PER".into()) }
    }
}

impl Recognizer for NameModel {
    fn name(&self) -> &str {
        &self.name
    }

    fn recognize(&self, text: &str) -> Result<Vec<EntityMatch>, BoxError> {
        if !text.contains(char::is_alphabetic) {
            return Ok(Vec::new());
        }
        let windows = windows(text, WINDOW_BYTES_PER_CORE * CORES.capacity());
        // The guard knows no tenants, so short texts share one line and long ones another.
        let (line, cores) =
            if windows.len() == 1 { ("\0short", 1) } else { ("\0long", CORES.capacity()) };
        let ask = |text: &str| -> Result<_, BoxError> {
            let load = || {
                off_the_pool(|| self.load()).unwrap_or_else(|| Err("it could not be loaded".into()))
            };
            let finder = self.loaded.get_or_init(load).as_ref().map_err(String::as_str)?;
            let find = || {
                let _turn = CORES.take(line, cores);
                finder.find(text)
            };
            Ok(off_the_pool(find).ok_or("it panicked")??)
        };
        matches_in(text, windows, |part| match self.is_in_cascade {
            true => find_in_cascade(Tagger::built_in(), part, ask),
            false => ask(part),
        })
    }
}

impl Recognizer for BuiltIn {
    fn name(&self) -> &str {
        "ner:builtin"
    }

    fn recognize(&self, text: &str) -> Result<Vec<EntityMatch>, BoxError> {
        matches_in(text, windows(text, TAGGED_BYTES), |part| Ok(Tagger::built_in().find(part)))
    }
}

fn matches_in(
    text: &str,
    windows: Vec<Range<usize>>,
    find: impl Fn(&str) -> Result<Vec<Name>, BoxError>,
) -> Result<Vec<EntityMatch>, BoxError> {
    let mut matches = Vec::new();
    for window in windows {
        let part = text.get(window.clone()).unwrap_or_default();
        for Name { label, span, score } in find(part)? {
            let has_letters =
                part.get(span.clone()).unwrap_or_default().contains(char::is_alphabetic);
            let span = window.start + span.start..window.start + span.end;
            let entity = entity(&label).filter(|_| has_letters);
            matches.extend(entity.map(|entity| EntityMatch::new(entity, span, score)));
        }
    }
    Ok(matches)
}

/// A pool thread that waits for parallel work may pick up another text meanwhile, and then wait
/// for what it holds itself. On a thread of its own it cannot.
fn off_the_pool<T: Send>(work: impl FnOnce() -> T + Send) -> Option<T> {
    std::thread::scope(|scope| scope.spawn(work).join().ok())
}

/// They start and end between words, where there are any.
fn windows(text: &str, length: usize) -> Vec<Range<usize>> {
    let cut_before = |at: usize| {
        let mut near = text.as_bytes()[..at].iter().rev().take(OVERLAP_BYTES);
        near.position(u8::is_ascii_whitespace)
            .map_or(text.floor_char_boundary(at), |back| at - back)
    };
    let mut windows = Vec::new();
    let mut start = 0;
    while start + length < text.len() {
        let end = cut_before(start + length);
        windows.push(start..end);
        start = cut_before(end - OVERLAP_BYTES);
    }
    windows.push(start..text.len());
    windows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_is_whole_in_some_window() {
        for text in ["Zoë Okafor called. ".repeat(20_000), "東京".repeat(60_000)] {
            let windows = windows(&text, 3000);
            assert_eq!((windows[0].start, windows[windows.len() - 1].end), (0, text.len()));
            assert!(windows.iter().all(|one| one.len() <= 3000 && text.get(one.clone()).is_some()));
            assert!(windows.windows(2).all(|pair| pair[1].start + OVERLAP_BYTES <= pair[0].end));
        }
    }
}
