//! The shared store: PostgreSQL, with pgvector doing the vector search.

use std::borrow::Cow;
use std::error::Error as _;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use pgvector::Vector;
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::ToSql;
use postgres::{Client, Statement};
use r2d2::ManageConnection;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::backend::{
    Backend, Connection, Dialect, Lock, Neighbour, VectorIndex, VectorSearch, Visit,
};
use super::ids::{Kind, Revision};
use super::record::{Header, Record};
use super::sql::{Column, Param, Row};
use crate::config::StoreConfig;
use crate::keyring::KeyedHash;
use crate::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Our advisory locks: one on the whole store, and a space of them by tenant.
const LOCK_SPACE: i32 = i32::from_be_bytes(*b"vetm");

/// pgvector indexes no wider vectors. Those are scanned.
const MAX_INDEXED_DIMENSIONS: usize = 2000;

/// The index is one graph for all tenants and subjects, in which a small one's rows are hard to
/// reach. Scanning this many is quick, and exact.
const MAX_SCANNED: usize = 5000;

/// The graph is asked for this many passages for each record that is wanted.
const PASSAGES_PER_RECORD: usize = 2;

const DIALECT: Dialect = Dialect {
    audit_schema: include_str!("schema/postgres_audit.sql"),
    schema: concat!(include_str!("schema/postgres.sql"), include_str!("schema/indexes.sql")),
    set_aside_format_1: concat!(
        include_str!("schema/set_aside_format_1.sql"),
        "ALTER INDEX records_pkey RENAME TO old_records_pkey;",
        "ALTER INDEX sketches_pkey RENAME TO old_sketches_pkey;",
    ),
    secret: "secret",
    is_among: "= ANY ($2)",
    names_indexes: false,
};

const SETTINGS: &str = "
    SET hnsw.iterative_scan = relaxed_order;
    SET hnsw.ef_search = 200;
    SET lock_timeout = '60s';
    SET client_min_messages = warning;
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'";

pub(super) struct Postgres(r2d2::Pool<Connector>);

struct Connector {
    config: postgres::Config,
    tls: MakeRustlsConnect,
}

struct Link {
    client: Client,
    statements: HashMap<String, Statement>,
}

fn failure(error: postgres::Error) -> Error {
    let cause = match (error.as_db_error(), error.source()) {
        // Its detail may quote a row.
        (Some(refusal), _) => refusal.message().into(),
        (None, Some(source)) => format!("{error}: {source}"),
        (None, None) => error.to_string(),
    };
    let is_about_trust = cause.contains("UnknownIssuer") || cause.contains("sslrootcert");
    let advice = if is_about_trust { "; name its authority in store.ca_path" } else { "" };
    Error::Store(format!("PostgreSQL: {cause}{advice}"))
}

impl Postgres {
    pub(super) fn new(url: &str, settings: &StoreConfig) -> Result<Self> {
        // Certificates and host names are checked in every mode that uses TLS.
        let url = url.replace("sslmode=verify-full", "sslmode=require");
        let mut config: postgres::Config =
            url.parse().map_err(|error| Error::Config(format!("store.url: {}", failure(error))))?;
        config.connect_timeout(config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT));
        let tls = tls(settings.ca_path.as_deref())
            .map_err(|cause| Error::Config(format!("store.ca_path: {cause}")))?;
        let connector = Connector { config, tls };
        // The pool would retry a wrong password until its timeout.
        connector.connect()?;
        let pool = r2d2::Pool::builder().max_size(settings.pool_size).min_idle(Some(0));
        let pool = pool
            .connection_timeout(2 * CONNECT_TIMEOUT)
            .error_handler(Box::new(r2d2::NopErrorHandler));
        Ok(Self(pool.build_unchecked(connector)))
    }
}

fn tls(ca_path: Option<&Path>) -> Result<MakeRustlsConnect, vetmem_guard::BoxError> {
    let extra_roots = ca_path.map(CertificateDer::pem_file_iter).transpose()?.into_iter().flatten();
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let verifier = rustls_platform_verifier::Verifier::new_with_extra_roots(
        extra_roots.collect::<Result<Vec<_>, _>>()?,
        Arc::clone(&provider),
    )?;
    let builder = rustls::ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?;
    let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
    Ok(MakeRustlsConnect::new(builder.with_no_client_auth()))
}

impl ManageConnection for Connector {
    type Connection = Link;
    type Error = Error;

    fn connect(&self) -> Result<Link> {
        let mut client = self.config.connect(self.tls.clone()).map_err(failure)?;
        client.batch_execute(SETTINGS).map_err(failure)?;
        Ok(Link { client, statements: HashMap::default() })
    }

    fn is_valid(&self, link: &mut Link) -> Result<()> {
        link.client.is_valid(CONNECT_TIMEOUT).map_err(failure)
    }

    fn has_broken(&self, link: &mut Link) -> bool {
        link.client.is_closed()
    }
}

impl Backend for Postgres {
    fn connect(&self) -> Result<Box<dyn Connection + '_>> {
        let link = self
            .0
            .get()
            .map_err(|cause| Error::Store(format!("no connection to PostgreSQL: {cause}")))?;
        Ok(Box::new(Pooled { link, is_in_transaction: false }))
    }

    /// The server's files and log are its administrator's to clear.
    fn erase_deleted(&self) -> Result<()> {
        Ok(())
    }

    /// A dropped table's files are deleted, but the planner's samples of its text are dead rows.
    /// For a role that does not own the database, PostgreSQL skips this with a warning.
    fn erase_dropped(&self) -> Result<()> {
        self.connect()?.run("VACUUM FULL pg_catalog.pg_statistic")
    }

    fn back_up(&self, _: &Path) -> Result<()> {
        Err(Error::Invalid("this store is in PostgreSQL; back it up with pg_dump".into()))
    }
}

struct Pooled {
    link: r2d2::PooledConnection<Connector>,
    is_in_transaction: bool,
}

impl Pooled {
    fn query(
        &mut self,
        sql: &str,
        params: &[&(dyn ToSql + Sync)],
        mut visit: impl FnMut(&postgres::Row) -> Result<()>,
    ) -> Result<()> {
        let Link { client, statements } = &mut *self.link;
        if !statements.contains_key(sql) {
            statements.insert(sql.into(), client.prepare(sql).map_err(failure)?);
        }
        let mut rows =
            client.query_raw(&statements[sql], params.iter().copied()).map_err(failure)?;
        while let Some(row) = rows.next().map_err(failure)? {
            visit(&row)?;
        }
        Ok(())
    }

    /// Each record's nearest passage, among all of them or among those that the graph gives.
    fn search(&mut self, search: &VectorSearch, is_exact: bool) -> Result<Vec<Neighbour>> {
        let (dimensions, kind) = (search.vector.len(), search.kind.name());
        let in_scope = if search.scope.is_some() { "scope = $3" } else { "$3::text IS NULL" };
        let shared = if search.only_shared { "AND shared" } else { "" };
        // Without the cast the index does not apply.
        let (cast, nearest_only) = match is_exact {
            true => (String::new(), String::new()),
            false => {
                let passages = search.limit * PASSAGES_PER_RECORD;
                (format!("::vector({dimensions})"), format!("ORDER BY distance LIMIT {passages}"))
            }
        };
        // The kind is spelt out, as a prepared plan cannot match a parameter to a partial index.
        let sql = format!(
            "SELECT revision, min(distance) AS least FROM (\
                 SELECT revision, embedding{cast} <#> $4 AS distance FROM passages \
                 WHERE tenant = $1 AND kind = '{kind}' AND subject = $2 AND {in_scope} {shared} \
                 AND vector_dims(embedding) = {dimensions} {nearest_only}\
             ) AS near GROUP BY revision ORDER BY least LIMIT $5"
        );
        let scope = search.scope.map(KeyedHash::as_str);
        let vector = Vector::from(search.vector.to_vec());
        let limit = i64::try_from(search.limit).unwrap_or(i64::MAX);
        let params: [&(dyn ToSql + Sync); _] =
            [&search.tenant, &search.partition.name(), &scope, &vector, &limit];
        let mut found = Vec::new();
        self.query(&sql, &params, |row| {
            let cosine = -row.try_get::<_, f64>("least").map_err(failure)? as f32;
            found.push(Neighbour { revision: row.revision("revision"), cosine });
            Ok(())
        })?;
        Ok(found)
    }
}

impl Drop for Pooled {
    fn drop(&mut self) {
        if self.is_in_transaction {
            // It fails only if the server is gone, and then the pool drops the connection.
            let _ = self.run("ROLLBACK");
        }
    }
}

impl Connection for Pooled {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn begin(&mut self, lock: Lock) -> Result<()> {
        // A writer must see what the holder of the lock before it committed.
        const WRITE: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";
        self.is_in_transaction = true;
        match lock {
            Lock::Snapshot => self.run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"),
            Lock::Store => {
                self.run(&format!("{WRITE}; SELECT pg_advisory_xact_lock({LOCK_SPACE})"))
            }
            Lock::Tenant(tenant) => {
                self.run(&format!("{WRITE}; SELECT pg_advisory_xact_lock_shared({LOCK_SPACE})"))?;
                self.query(
                    "SELECT pg_advisory_xact_lock($1, hashtext($2))",
                    &[&LOCK_SPACE, &tenant],
                    |_| Ok(()),
                )
            }
        }
    }

    fn commit(&mut self) -> Result<()> {
        self.run("COMMIT")?;
        self.is_in_transaction = false;
        Ok(())
    }

    fn run(&mut self, sql: &str) -> Result<()> {
        self.link.client.batch_execute(sql).map_err(failure)
    }

    fn each(&mut self, sql: &str, params: &[Param], visit: &mut Visit) -> Result<()> {
        let params = params.iter().map(|param| -> &(dyn ToSql + Sync) {
            match param {
                Param::Int(number) => number,
                Param::Text(text) => text,
                Param::Bytes(bytes) => bytes,
                Param::List(numbers) => numbers,
            }
        });
        self.query(sql, &params.collect::<Vec<_>>(), |row| visit(row))
    }

    fn keep_secret<'s>(&mut self, secret: &'s [u8]) -> Result<Column<'s>> {
        Ok(("secret", Param::Bytes(secret)))
    }

    /// It goes with its rows.
    fn destroy_secret(&mut self, _: &str, _: Revision) -> Result<()> {
        Ok(())
    }

    fn destroy_stray_secrets(&mut self) -> Result<()> {
        Ok(())
    }

    fn vector_index(&mut self) -> Option<&mut dyn VectorIndex> {
        Some(self)
    }
}

impl VectorIndex for Pooled {
    fn prepare(&mut self, dimensions: usize) -> Result<()> {
        if dimensions > MAX_INDEXED_DIMENSIONS {
            return Ok(());
        }
        // A graph for each kind, so that a search for one need not wade through the others.
        Kind::CONTENT.map(Kind::name).into_iter().try_for_each(|kind| {
            self.run(&format!(
                "CREATE INDEX IF NOT EXISTS passages_{kind}_{dimensions} ON passages USING hnsw \
                 ((embedding::vector({dimensions})) vector_ip_ops) \
                 WHERE kind = '{kind}' AND vector_dims(embedding) = {dimensions}"
            ))
        })
    }

    /// Until it has statistics, the planner passes the graph over.
    fn analyse(&mut self) -> Result<()> {
        self.run("ANALYZE records, sketches, audit, passages")
    }

    fn add(&mut self, record: &Record) -> Result<()> {
        let Header { tenant, revision, kind, partition, scope, shared, .. } = &record.header;
        let sql = "INSERT INTO passages \
                   (tenant, revision, position, kind, subject, scope, shared, embedding) \
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8)";
        let (kind, subject) = (kind.name(), partition.name());
        let scope = scope.as_ref().map(KeyedHash::as_str);
        for (vector, position) in record.vectors.iter().zip(0_i64..) {
            let vector = Vector::from(vector.to_vec());
            let row: [&(dyn ToSql + Sync); _] =
                [tenant, &revision.0, &position, &kind, &subject, &scope, shared, &vector];
            self.query(sql, &row, |_| Ok(()))?;
        }
        Ok(())
    }

    fn remove(&mut self, tenant: &str, revision: Revision) -> Result<()> {
        let sql = "DELETE FROM passages WHERE tenant = $1 AND revision = $2";
        self.execute(sql, &[Param::text(tenant), Param::revision(revision)])
    }

    fn holds(&mut self, record: &Record) -> Result<bool> {
        let sql = "SELECT * FROM passages WHERE tenant = $1 AND revision = $2 ORDER BY position";
        let header = &record.header;
        let (mut expected, mut agrees) = (record.vectors.iter(), true);
        self.query(sql, &[&header.tenant, &header.revision.0], |row| {
            let vector = row.try_get::<_, Vector>("embedding").ok();
            agrees &= row.text("kind") == header.kind.name()
                && row.text("subject") == header.partition.name()
                && row.hash("scope") == header.scope
                && row.try_get("shared").ok() == Some(header.shared)
                && vector.as_ref().map(Vector::as_slice) == expected.next();
            Ok(())
        })?;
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

impl Row for postgres::Row {
    fn optional_int(&self, column: &str) -> Option<i64> {
        self.try_get(column).ok()
    }

    fn optional_text(&self, column: &str) -> Option<Cow<'_, str>> {
        self.try_get(column).ok().map(Cow::Borrowed)
    }

    fn bytes(&self, column: &str) -> &[u8] {
        self.try_get(column).unwrap_or_default()
    }
}
