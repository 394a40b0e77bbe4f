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

use super::sql::{Backend, Connection, Lock, Nearest, Param, Row, VectorIndex};
use super::{Kind, Record};
use crate::config::StoreConfig;
use crate::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Our advisory locks: one on the whole store, and a space of them by tenant.
const LOCK_SPACE: i32 = i32::from_be_bytes(*b"vetm");

/// pgvector indexes no wider vectors. Those are scanned.
const MAX_INDEXED_DIMENSIONS: usize = 2000;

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
            url.parse().map_err(|it| Error::Config(format!("store.url: {}", failure(it))))?;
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
        Ok(Box::new(Pooled(link)))
    }

    fn migrations(&self) -> &'static [&'static str] {
        &[include_str!("postgres_1.sql")]
    }

    /// The server's files and log are its administrator's to clear.
    fn erase_deleted(&self) -> Result<()> {
        Ok(())
    }

    fn back_up(&self, _: &Path) -> Result<()> {
        Err(Error::Invalid("this store is in PostgreSQL; back it up with pg_dump".into()))
    }
}

struct Pooled(r2d2::PooledConnection<Connector>);

impl Pooled {
    fn query(
        &mut self,
        sql: &str,
        params: &[&(dyn ToSql + Sync)],
        mut visit: impl FnMut(&postgres::Row),
    ) -> Result<()> {
        let Link { client, statements } = &mut *self.0;
        if !statements.contains_key(sql) {
            statements.insert(sql.into(), client.prepare(sql).map_err(failure)?);
        }
        let mut rows =
            client.query_raw(&statements[sql], params.iter().copied()).map_err(failure)?;
        while let Some(row) = rows.next().map_err(failure)? {
            visit(&row);
        }
        Ok(())
    }
}

impl Connection for Pooled {
    fn begin(&mut self, lock: Lock) -> Result<()> {
        // A writer must see what the holder of the lock before it committed.
        const WRITE: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";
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
                    |_| (),
                )
            }
        }
    }

    fn run(&mut self, sql: &str) -> Result<()> {
        self.0.client.batch_execute(sql).map_err(failure)
    }

    fn execute(&mut self, sql: &str, params: &[Param]) -> Result<()> {
        self.each(sql, params, &mut |_| ())
    }

    fn each(&mut self, sql: &str, params: &[Param], visit: &mut dyn FnMut(&dyn Row)) -> Result<()> {
        let params = params.iter().map(|param| -> &(dyn ToSql + Sync) {
            match param {
                Param::Int(number) => number,
                Param::Text(text) => text,
                Param::Bytes(bytes) => bytes,
            }
        });
        self.query(sql, &params.collect::<Vec<_>>(), |row| visit(row))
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
        Kind::EMBEDDED.map(Kind::name).into_iter().try_for_each(|kind| {
            self.run(&format!(
                "CREATE INDEX IF NOT EXISTS passages_{kind}_{dimensions} ON passages USING hnsw \
                 ((embedding::vector({dimensions})) vector_ip_ops) \
                 WHERE kind = '{kind}' AND vector_dims(embedding) = {dimensions}"
            ))
        })
    }

    fn add(&mut self, record: &Record) -> Result<()> {
        let Record { tenant, revision, kind, scope, shared, .. } = record;
        for (vector, position) in record.vectors.iter().zip(0_i64..) {
            let row: [&(dyn ToSql + Sync); _] = [
                tenant,
                revision,
                &position,
                &kind.name(),
                scope,
                shared,
                &Vector::from(vector.to_vec()),
            ];
            self.query("INSERT INTO passages VALUES ($1, $2, $3, $4, $5, $6, $7)", &row, |_| ())?;
        }
        Ok(())
    }

    fn remove(&mut self, tenant: &str, revision: i64) -> Result<()> {
        self.query(
            "DELETE FROM passages WHERE tenant = $1 AND revision = $2",
            &[&tenant, &revision],
            |_| (),
        )
    }

    fn holds(&mut self, record: &Record) -> Result<bool> {
        let sql = "SELECT kind = $3 AND scope = $4 AND shared = $5, embedding FROM passages \
                   WHERE tenant = $1 AND revision = $2 ORDER BY position";
        let Record { tenant, revision, kind, scope, shared, .. } = record;
        let (mut expected, mut agrees) = (record.vectors.iter(), true);
        self.query(sql, &[tenant, revision, &kind.name(), scope, shared], |row| {
            let vector = row.try_get::<_, Vector>(1).ok();
            agrees &= row.try_get(0).unwrap_or(false)
                && vector.as_ref().map(Vector::as_slice) == expected.next();
        })?;
        Ok(agrees && expected.next().is_none())
    }

    fn nearest(&mut self, search: Nearest, vector: &[f32]) -> Result<Vec<(i64, f32)>> {
        let (dimensions, Nearest { tenant, within, limit, .. }) = (vector.len(), search);
        // Without the cast the index does not apply, and the tenant's rows are scanned exactly.
        let cast = if search.exact { String::new() } else { format!("::vector({dimensions})") };
        let in_scope = if within.scope.is_some() { "scope = $2" } else { "$2::text IS NULL" };
        let shared = if within.only_shared { "AND shared" } else { "" };
        // The kind is spelt out, as a prepared plan cannot match a parameter to a partial index.
        let kind = within.kind.name();
        let sql = format!(
            "SELECT revision, embedding{cast} <#> $3 AS distance FROM passages WHERE tenant = $1 \
             AND kind = '{kind}' AND {in_scope} {shared} AND vector_dims(embedding) = {dimensions} \
             ORDER BY distance LIMIT {limit}"
        );
        let mut found = Vec::new();
        self.query(&sql, &[&tenant, &within.scope, &Vector::from(vector.to_vec())], |row| {
            found.push((row.int(0), -row.try_get::<_, f64>(1).unwrap_or(1.0) as f32));
        })?;
        Ok(found)
    }
}

impl Row for postgres::Row {
    fn int(&self, column: usize) -> i64 {
        self.try_get(column).unwrap_or_default()
    }

    fn text(&self, column: usize) -> Cow<'_, str> {
        Cow::Borrowed(self.try_get(column).unwrap_or_default())
    }

    fn bytes(&self, column: usize) -> &[u8] {
        self.try_get(column).unwrap_or_default()
    }
}
