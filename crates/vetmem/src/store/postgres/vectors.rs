//! The readable copy of each record's vectors, which pgvector searches.

use tokio_postgres::types::Type;

use super::link::{Link, Typed, failure};
use crate::Result;
use crate::crypto::KeyedHash;
use crate::store::backend::{Neighbour, VectorIndex, VectorSearch};
use crate::store::ids::{Kind, Revision};
use crate::store::record::{Header, Record};
use crate::store::sql::Row;

/// The index is one graph for all tenants and subjects, in which a small one's rows are hard to
/// reach. Scanning this many is quick, and exact.
const MAX_SCANNED: usize = 5000;

/// The graph is asked for this many passages for each record that is wanted.
const PASSAGES_PER_RECORD: usize = 2;

/// The type as which vectors of this size are indexed. Wider ones are scanned.
fn indexed_type(dimensions: usize) -> Option<&'static str> {
    match dimensions {
        ..=2000 => Some("vector"),
        2001..=4000 => Some("halfvec"),
        _ => None,
    }
}

impl Link {
    /// Each record's nearest passage, among all of them or among those that the graph gives.
    fn search(&mut self, search: &VectorSearch, is_exact: bool) -> Result<Vec<Neighbour>> {
        let (dimensions, kind) = (search.vector.len(), search.kind.name());
        let in_scope = if search.scope.is_some() { "scope = $3" } else { "$3::text IS NULL" };
        let shared = if search.only_shared { "AND shared" } else { "" };
        // Without the cast the index does not apply.
        let (cast, nearest_only) = match indexed_type(dimensions).filter(|_| !is_exact) {
            None => (String::new(), String::new()),
            Some(indexed) => {
                let passages = search.limit * PASSAGES_PER_RECORD;
                (
                    format!("::{indexed}({dimensions})"),
                    format!("ORDER BY distance LIMIT {passages}"),
                )
            }
        };
        // The kind is spelt out, to match the partial index.
        let sql = format!(
            "SELECT revision, min(distance) AS least FROM (\
                 SELECT revision, embedding{cast} <#> $4::vector{cast} AS distance FROM passages \
                 WHERE tenant = $1 AND kind = '{kind}' AND subject = $2 AND {in_scope} {shared} \
                 AND vector_dims(embedding) = {dimensions} {nearest_only}\
             ) AS near GROUP BY revision ORDER BY least LIMIT $5"
        );
        let scope = search.scope.map(KeyedHash::as_str);
        let limit = i64::try_from(search.limit).unwrap_or(i64::MAX);
        let params: [Typed; _] = [
            (&search.tenant, Type::TEXT),
            (&search.partition.name(), Type::TEXT),
            (&scope, Type::TEXT),
            (&search.vector, Type::FLOAT4_ARRAY),
            (&limit, Type::INT8),
        ];
        let mut found = Vec::new();
        self.query(&sql, &params, |row| {
            let cosine = -row.try_get::<_, f64>("least").map_err(failure)? as f32;
            found.push(Neighbour { revision: row.revision("revision"), cosine });
            Ok(())
        })?;
        Ok(found)
    }
}

impl VectorIndex for Link {
    fn create(&mut self) -> Result<()> {
        self.run(include_str!("../schema/postgres_vectors.sql"))
    }

    fn prepare(&mut self, dimensions: usize) -> Result<()> {
        let Some(indexed) = indexed_type(dimensions) else { return Ok(()) };
        // A graph for each kind, so that a search for one need not wade through the others.
        Kind::CONTENT.map(Kind::name).into_iter().try_for_each(|kind| {
            self.run(&format!(
                "CREATE INDEX IF NOT EXISTS passages_{kind}_{dimensions} ON passages USING hnsw \
                 ((embedding::{indexed}({dimensions})) {indexed}_ip_ops) \
                 WHERE kind = '{kind}' AND vector_dims(embedding) = {dimensions}"
            ))
        })
    }

    fn add(&mut self, record: &Record) -> Result<()> {
        let Header { tenant, revision, kind, partition, scope, shared, .. } = &record.header;
        let sql = "INSERT INTO passages \
                   (tenant, revision, position, kind, subject, scope, shared, embedding) \
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8::vector)";
        let (kind, subject) = (kind.name(), partition.name());
        let scope = scope.as_ref().map(KeyedHash::as_str);
        for (vector, position) in record.vectors.iter().zip(0_i64..) {
            let row: [Typed; _] = [
                (tenant, Type::TEXT),
                (&revision.0, Type::INT8),
                (&position, Type::INT8),
                (&kind, Type::TEXT),
                (&subject, Type::TEXT),
                (&scope, Type::TEXT),
                (shared, Type::BOOL),
                (&vector, Type::FLOAT4_ARRAY),
            ];
            self.query(sql, &row, |_| Ok(()))?;
        }
        Ok(())
    }

    fn remove(&mut self, tenant: &str, revision: Revision) -> Result<()> {
        let sql = "DELETE FROM passages WHERE tenant = $1 AND revision = $2";
        self.query(sql, &[(&tenant, Type::TEXT), (&revision.0, Type::INT8)], |_| Ok(()))
    }

    fn holds(&mut self, record: &Record) -> Result<bool> {
        let sql = "SELECT kind, subject, scope, shared, embedding::real[] FROM passages \
                   WHERE tenant = $1 AND revision = $2 ORDER BY position";
        let header = &record.header;
        let mut expected = record.vectors.iter();
        let mut agrees = true;
        self.query(
            sql,
            &[(&header.tenant, Type::TEXT), (&header.revision.0, Type::INT8)],
            |row| {
                let vector = row.try_get::<_, Vec<f32>>("embedding").ok();
                agrees &= row.text("kind") == header.kind.name()
                    && row.text("subject") == header.partition.name()
                    && row.hash("scope") == header.scope
                    && row.try_get("shared").ok() == Some(header.shared)
                    && vector.as_deref() == expected.next();
                Ok(())
            },
        )?;
        Ok(agrees && expected.next().is_none())
    }

    fn nearest(&mut self, search: &VectorSearch) -> Result<Vec<Neighbour>> {
        if search.among > MAX_SCANNED && search.limit < MAX_SCANNED {
            let found = self.search(search, false)?;
            // A few long notes may have taken all the places, or the graph may have given up.
            if found.len() == search.limit {
                return Ok(found);
            }
        }
        self.search(search, true)
    }
}
