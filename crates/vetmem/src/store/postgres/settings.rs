//! What each transaction sets for itself. Behind a pooler, the next may have another connection.

use tokio_postgres::types::Type;

use super::LOCK_SPACE;
use super::link::Link;
use crate::Result;
use crate::config::{StoreConfig, VectorMode};
use crate::store::meta;
use crate::store::sql::Row;

/// Statements, each with its semicolon.
pub(super) struct Settings {
    pub(super) for_all: String,
    /// Whether a lone query finds its tables without them.
    pub(super) is_path_usual: bool,
}

pub(super) const FOR_WRITING: &str = "SET LOCAL lock_timeout = '60s'; SET LOCAL client_min_messages = warning; \
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';";

impl Settings {
    /// Makes the schema and the extension that `store` asks for, if they are missing.
    pub(super) fn prepare(link: &mut Link, store: &StoreConfig) -> Result<Self> {
        let milliseconds = (store.timeout_s * 1000.0).max(1.0) as u64;
        let mut for_all = format!("SET LOCAL statement_timeout = {milliseconds};");
        store.schema.iter().try_for_each(|schema| make_schema(link, schema))?;
        let mut path = store.schema.as_ref().map(|schema| format!("\"{schema}\""));
        let is_path_usual = path.is_none();
        if store.vectors == VectorMode::Pgvector {
            let (usual, of_extension) = extension_path(link)?;
            path = Some(format!("{}, {of_extension}", path.unwrap_or(usual)));
            for_all +=
                "SET LOCAL hnsw.iterative_scan = relaxed_order; SET LOCAL hnsw.ef_search = 200;";
        }
        for_all.extend(path.map(|path| format!("SET LOCAL search_path TO {path};")));
        Ok(Self { for_all, is_path_usual })
    }
}

pub(super) fn has_store(link: &mut Link, schema: Option<&str>) -> Result<bool> {
    let table = schema.map_or("meta".into(), |schema| format!("\"{schema}\".meta"));
    let mut is_there = false;
    link.query("SELECT 1 WHERE to_regclass($1) IS NOT NULL", &[(&table, Type::TEXT)], |_| {
        is_there = true;
        Ok(())
    })?;
    Ok(is_there)
}

/// The extension's schema may be on the search path too, and hold another store. With a `meta` of
/// its own, this one is never taken for that.
fn make_schema(link: &mut Link, schema: &str) -> Result<()> {
    link.run(&format!(
        "DO $$ BEGIN IF to_regclass('\"{schema}\".meta') IS NULL THEN
            PERFORM pg_advisory_xact_lock({LOCK_SPACE});
            IF to_regnamespace('\"{schema}\"') IS NULL THEN CREATE SCHEMA \"{schema}\"; END IF;
            SET LOCAL search_path TO \"{schema}\";
            {};
        END IF; END $$",
        meta::SCHEMA
    ))
}

/// The role's own search path, and the schema of pgvector, which hosted providers keep apart.
fn extension_path(link: &mut Link) -> Result<(String, String)> {
    link.run(&format!(
        "DO $$ BEGIN IF NOT EXISTS (SELECT FROM pg_extension WHERE extname = 'vector') THEN
            PERFORM pg_advisory_xact_lock({LOCK_SPACE});
            CREATE EXTENSION IF NOT EXISTS vector;
        END IF; END $$"
    ))?;
    let sql = "SELECT current_setting('search_path') AS usual, extnamespace::regnamespace::text AS own \
               FROM pg_extension WHERE extname = 'vector'";
    let mut paths = Default::default();
    link.query(sql, &[], |row| {
        paths = (row.text("usual"), row.text("own"));
        Ok(())
    })?;
    Ok(paths)
}
