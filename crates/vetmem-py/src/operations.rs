//! What the Python classes ask of an open store, by name.

use serde::Deserialize;
use serde_json::{Value, json};
use vetmem::cache::Invalidation;
use vetmem::memory::{NoteFilter, Selection, Withheld};
use vetmem::{
    Actor, Error, Import, Imported, NewNote, Page, Query, Result, Timestamp, Vetmem, parse_request,
};

use crate::bridge::{json, request};
use crate::guard;

/// The fields of all the small requests.
#[derive(Deserialize)]
struct Which {
    id: Option<String>,
    subject: Option<String>,
    key: Option<String>,
    query: Option<String>,
    source_ref: Option<String>,
    writer: Option<String>,
    since: Option<Timestamp>,
    #[serde(default)]
    all: bool,
}

/// A request of the LangGraph adapter, over the namespaces that start with some labels.
#[derive(Deserialize)]
struct Within {
    namespace: Vec<String>,
    query: Option<Value>,
}

#[derive(Deserialize)]
struct Limit {
    limit: usize,
    filter: Value,
}

pub(crate) fn run(
    vetmem: &Vetmem,
    actor: &Actor,
    operation: &str,
    arguments: &str,
) -> Result<Value> {
    let (memory, cache) = (vetmem.memory(actor), vetmem.cache(actor));
    let id = || request(arguments).map(|which: Which| which.id.unwrap_or_default());
    let narrowed = |which: &Which| match &which.subject {
        Some(subject) => vetmem.narrow(actor, subject),
        None => Ok(actor.clone()),
    };
    Ok(match operation {
        "remember" => {
            store(vetmem, actor, arguments, |row| Ok(parse_request::<NewNote>(row)?.into()))?
        }
        "import" => store(vetmem, actor, arguments, Import::from_export)?,
        "scan" => json!(vetmem.scan(actor, request(arguments)?)?),
        "preview_rescan" => json!(vetmem.preview_rescan(actor)?),
        "rescan" => json!(vetmem.rescan(actor)?),
        "recall" => json!(memory.recall(request(arguments)?)?),
        "get" => json!(memory.get(&id()?)?),
        "history" => json!(memory.history(&id()?)?),
        "list" => json!(memory.list(&request(arguments)?, Page::all())?),
        "audit" => {
            let page = request::<Limit>(arguments)?;
            json!(vetmem.audit_where(
                actor,
                &parse_request(page.filter)?,
                Page::new(page.limit, None)
            )?)
        }
        "stats" => json!(memory.stats()?),
        "export" => collect(vetmem.export(&narrowed(&request(arguments)?)?)?)?,
        "forget" | "preview_forget" => {
            let which = request(arguments)?;
            let memory = vetmem.memory(&narrowed(&which)?);
            let selection = selection(which)?;
            json!(match operation {
                "forget" => memory.forget(&selection)?,
                _ => memory.preview_forget(&selection)?,
            })
        }
        "sweep" => json!(memory.sweep()?),
        "quarantine" => json!(memory.quarantine(Page::all())?),
        "release" => json!(memory.release(&id()?)?),
        "reject" => json!(memory.reject(&id()?)?),
        "renew" => json!(memory.renew(&id()?)?),
        "items" => items(&memory, request(arguments)?)?,
        "cache_put" => json!(cache.put(request(arguments)?)?),
        "cache_invalidate" => {
            let which = request(arguments)?;
            json!(vetmem.cache(&narrowed(&which)?).invalidate(&invalidation(which)?)?)
        }
        "cache_reject" => json!(cache.reject(request(arguments)?)?),
        "cache_list" => json!(vetmem.cache(&narrowed(&request(arguments)?)?).list(Page::all())?),
        "cache_export" => collect(vetmem.export_cache(&narrowed(&request(arguments)?)?)?)?,
        "cache_stats" => json!(cache.stats()?),
        "cache_entry" => guard::signed(
            vetmem.scanner().for_tenant(actor.tenant()).security(),
            request(arguments)?,
        )?,
        _ => return Err(Error::Invalid(format!("no operation {operation}"))),
    })
}

/// Each row's outcome, with the note as it is kept, or its error.
fn store(
    vetmem: &Vetmem,
    actor: &Actor,
    rows: &str,
    read: fn(Value) -> Result<Import>,
) -> Result<Value> {
    let Value::Array(rows) = json(rows)? else {
        return Err(Error::Invalid("expected a list".into()));
    };
    let outcomes = vetmem.import(actor, rows.into_iter().map(read).collect::<Result<_>>()?);
    let show = |outcome: Result<Imported>| match outcome {
        Ok(Imported::Note(remembered)) => {
            let mut shown = json!(remembered);
            let kept = remembered.id.and_then(|id| vetmem.memory(actor).inspect(&id).ok());
            shown["note"] = json!(kept);
            shown
        }
        Ok(entry) => json!(entry),
        Err(error) => json!({ "error": [error.code(), error.to_string()] }),
    };
    Ok(outcomes.into_iter().map(show).collect())
}

fn collect(exported: impl Iterator<Item = Result<Result<Value, Withheld>>>) -> Result<Value> {
    let mut rows = Vec::new();
    let mut withheld = Vec::new();
    for row in exported {
        match row? {
            Ok(row) => rows.push(row),
            Err(broken) => withheld.push(broken),
        }
    }
    Ok(json!({ "rows": rows, "withheld": withheld }))
}

fn items(memory: &vetmem::Memory, Within { namespace, query }: Within) -> Result<Value> {
    if let Some(query) = query {
        let mut query: Query = parse_request(query)?;
        query.namespace = Some(namespace);
        return Ok(json!(memory.recall(query)?));
    }
    let mut wanted = NoteFilter::default();
    wanted.namespace = Some(namespace);
    Ok(json!(memory.list(&wanted, Page::all())?))
}

fn selection(which: Which) -> Result<Selection> {
    let Which { id, subject, key, source_ref, writer, since, all, .. } = which;
    let mut given = Vec::from_iter(id.map(Selection::Id));
    given.extend(key.map(Selection::Key));
    given.extend(source_ref.map(Selection::SourceRef));
    given.extend(writer.map(|writer| Selection::Writer(writer, since)));
    given.extend((all || (given.is_empty() && subject.is_some())).then_some(Selection::All));
    match given.pop() {
        Some(only)
            if given.is_empty() && (since.is_none() || matches!(only, Selection::Writer(..))) =>
        {
            Ok(only)
        }
        _ => Err(Error::Invalid(
            "give subject, or one of note_id, source_ref, writer (with or without since) and all"
                .into(),
        )),
    }
}

fn invalidation(which: Which) -> Result<Invalidation> {
    match (which.id, which.query, which.all) {
        (Some(id), None, false) => Ok(Invalidation::Id(id)),
        (None, Some(query), false) => Ok(Invalidation::Query(query)),
        (None, None, true) => Ok(Invalidation::All),
        _ => Err(Error::Invalid("give one of query, entry_id and all".into())),
    }
}
