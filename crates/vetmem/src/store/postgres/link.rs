//! One connection, on which no call waits for ever: a server that is frozen or cut off enforces
//! none of its own timeouts.

use std::error::Error as _;
use std::time::Duration;

use futures_util::TryStreamExt;
use r2d2::ManageConnection;
use tokio::runtime::{self, Runtime};
use tokio::task::JoinHandle;
use tokio_postgres::config::{Host, LoadBalanceHosts, SslMode};
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, Row};

use super::conninfo::Conninfo;
use super::tls::Tls;
use crate::config::StoreConfig;
use crate::{Error, Result};

pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// How much longer than the server's own timeout a call waits, so that the server's error is seen.
const GRACE: Duration = Duration::from_secs(2);

/// With its type, a statement needs no preparing, and so no connection of its own behind a pooler.
pub(super) type Typed<'a> = (&'a (dyn ToSql + Sync), Type);

pub(super) struct Connector {
    hosts: Vec<Config>,
    tls: Tls,
    timeout: Duration,
}

pub(super) struct Link {
    /// It is gone once a call has timed out, as the server may still answer that one.
    client: Option<Client>,
    runtime: Runtime,
    driver: JoinHandle<Result<(), tokio_postgres::Error>>,
    pub(super) patience: Duration,
}

pub(super) fn failure(error: tokio_postgres::Error) -> Error {
    let cause = match (error.as_db_error(), error.source()) {
        // Its detail may quote a row.
        (Some(refusal), _) => refusal.message().into(),
        (None, Some(source)) => format!("{error}: {source}"),
        (None, None) => error.to_string(),
    };
    let advice = match &cause {
        cause if cause.contains("not valid for name") => {
            "; to accept any name, use sslmode=verify-ca"
        }
        cause if cause.contains("invalid peer certificate") => {
            "; name its authority, or its own certificate, in sslrootcert or store.ca_path"
        }
        cause if cause.contains("statement timeout") => "; see store.timeout_s",
        _ => "",
    };
    Error::Store(format!("PostgreSQL: {cause}{advice}"))
}

fn silence(waited: Duration) -> Error {
    Error::Store(format!("PostgreSQL has not answered for {} seconds", waited.as_secs()))
}

impl Connector {
    pub(super) fn new(url: &str, settings: &StoreConfig) -> Result<Self> {
        let conninfo = Conninfo::parse(url, |name| std::env::var(name).ok());
        let mut conninfo = conninfo.map_err(|why| Error::Config(format!("store.url: {why}")))?;
        let tls =
            Tls::take_from(&mut conninfo, settings.ca_path.as_deref()).map_err(Error::Config)?;
        let hosts = conninfo.into_configs();
        let hosts =
            hosts.map_err(|error| Error::Config(format!("store.url: {}", failure(error))))?;
        let timeout = Duration::from_secs_f64(settings.timeout_s);
        Ok(Self { hosts, tls, timeout })
    }

    fn open(&self, host: &Config, mode: SslMode) -> Result<Link> {
        let runtime =
            runtime::Builder::new_current_thread().enable_all().build().map_err(Error::store)?;
        let mut config = host.clone();
        let limit = config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        let is_tcp = config.get_hosts().iter().any(|host| matches!(host, Host::Tcp(_)));
        let mode = if is_tcp { mode } else { SslMode::Disable };
        let connecting = config.ssl_mode(mode).connect(self.tls.connector.clone());
        let connected = runtime.block_on(async { tokio::time::timeout(limit, connecting).await });
        let (client, driver) = connected.map_err(|_| silence(limit))?.map_err(failure)?;
        Ok(Link {
            client: Some(client),
            driver: runtime.spawn(driver),
            runtime,
            patience: self.timeout + GRACE,
        })
    }
}

impl ManageConnection for Connector {
    type Connection = Link;
    type Error = Error;

    fn connect(&self) -> Result<Link> {
        let mut opened = Err(Error::store("no sslmode"));
        let is_balanced =
            self.hosts.iter().any(|host| host.get_load_balance_hosts() == LoadBalanceHosts::Random);
        let first = if is_balanced {
            getrandom::u32().unwrap_or_default() as usize % self.hosts.len()
        } else {
            0
        };
        for host in self.hosts.iter().cycle().skip(first).take(self.hosts.len()) {
            for &mode in self.tls.modes {
                opened = opened.or_else(|_| self.open(host, mode));
            }
        }
        opened
    }

    fn is_valid(&self, link: &mut Link) -> Result<()> {
        link.patience = CONNECT_TIMEOUT;
        let answered = link.run("");
        link.patience = self.timeout + GRACE;
        answered
    }

    fn has_broken(&self, link: &mut Link) -> bool {
        link.client.as_ref().is_none_or(Client::is_closed)
    }
}

impl Link {
    pub(super) fn run(&mut self, sql: &str) -> Result<()> {
        let client = self.client.take().ok_or_else(|| silence(self.patience))?;
        let done = self.wait(client.batch_execute(sql))?;
        self.client = Some(client);
        done.map_err(failure)
    }

    pub(super) fn query(
        &mut self,
        sql: &str,
        params: &[Typed],
        visit: impl FnMut(&Row) -> Result<()>,
    ) -> Result<()> {
        let client = self.client.take().ok_or_else(|| silence(self.patience))?;
        let done = self.query_on(&client, sql, params, visit)?;
        self.client = Some(client);
        done
    }

    /// The outer error is a timeout.
    fn query_on(
        &mut self,
        client: &Client,
        sql: &str,
        params: &[Typed],
        mut visit: impl FnMut(&Row) -> Result<()>,
    ) -> Result<Result<()>> {
        let mut rows = match self.wait(client.query_typed_raw(sql, params.iter().cloned()))? {
            Ok(rows) => Box::pin(rows),
            Err(error) => return Ok(Err(failure(error))),
        };
        while let Some(row) = self.wait(rows.try_next())?.transpose() {
            if let Err(error) = row.map_err(failure).and_then(|row| visit(&row)) {
                return Ok(Err(error));
            }
        }
        Ok(Ok(()))
    }

    fn wait<T>(&self, call: impl Future<Output = T>) -> Result<T> {
        let answer =
            self.runtime.block_on(async { tokio::time::timeout(self.patience, call).await });
        answer.map_err(|_| silence(self.patience))
    }
}

impl Drop for Link {
    /// Says goodbye, if the server is listening.
    fn drop(&mut self) {
        const FAREWELL: Duration = Duration::from_millis(100);
        if self.client.take().is_some() {
            let driver = &mut self.driver;
            let _ = self.runtime.block_on(async { tokio::time::timeout(FAREWELL, driver).await });
        }
    }
}
