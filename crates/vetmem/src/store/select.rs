//! Which of a tenant's records to read, as SQL.

use jiff::Timestamp;

use super::ids::{Kind, Revision};
use super::session::Session;
use super::sql::Param;
use crate::crypto::{KeyedHash, Partition, Partitions};

/// Every condition that is set must hold.
#[derive(Clone, Copy, Default)]
pub(crate) struct Select<'a> {
    pub(crate) kind: Option<Kind>,
    pub(crate) partition: Option<&'a Partition>,
    /// In any of one subject's partitions.
    pub(crate) within: Option<&'a Partitions>,
    pub(crate) id: Option<&'a str>,
    pub(crate) scope: Option<Scope<'a>>,
    pub(crate) lookup: Option<&'a KeyedHash>,
    pub(crate) source: Option<&'a KeyedHash>,
    pub(crate) supersedes: Option<&'a str>,
    pub(crate) other_lookup: Option<&'a KeyedHash>,
    pub(crate) writer: Option<&'a str>,
    pub(crate) since: Option<Timestamp>,
    pub(crate) flagged: Option<bool>,
    pub(crate) shared: Option<bool>,
    pub(crate) expiry: Option<Expiry>,
    pub(crate) below: Option<Revision>,
}

#[derive(Clone, Copy)]
pub(crate) enum Scope<'a> {
    Is(&'a KeyedHash),
    StartsWith(&'a KeyedHash),
}

#[derive(Clone, Copy)]
pub(crate) enum Expiry {
    LiveAt(Timestamp),
    ExpiredBy(Timestamp),
}

/// The part of a statement from `FROM` to the end of its `WHERE`.
pub(super) struct Clause<'a> {
    pub(super) sql: String,
    pub(super) params: Vec<Param<'a>>,
}

impl<'a> Clause<'a> {
    /// Adds `test`, in which `$` stands for `value`, if there is a value.
    pub(super) fn require(&mut self, test: &str, value: Option<Param<'a>>) {
        if let Some(value) = value {
            self.params.push(value);
            self.sql += " AND ";
            self.sql += &test.replace('$', &format!("${}", self.params.len()));
        }
    }

    fn require_any(&mut self, column: &str, values: impl Iterator<Item = Param<'a>>) {
        let first = self.params.len() + 1;
        self.params.extend(values);
        let places: Vec<String> = (first..=self.params.len()).map(|at| format!("${at}")).collect();
        self.sql += &format!(" AND {column} IN ({})", places.join(", "));
    }
}

impl<'a> Select<'a> {
    pub(crate) fn kind(kind: Kind) -> Self {
        Self { kind: Some(kind), ..Self::default() }
    }

    pub(super) fn clause(self, tenant: &'a str, session: &Session) -> Clause<'a> {
        let index = self.index().filter(|_| session.db.dialect().names_indexes);
        let index = index.map(|name| format!("INDEXED BY records_by_{name}")).unwrap_or_default();
        let sql = format!("FROM records {index} WHERE tenant = $1 AND {}", session.visible());
        let mut clause = Clause { sql, params: vec![Param::text(tenant)] };

        let hash = |hash: &'a KeyedHash| Param::text(hash.as_str());
        clause.require("kind = $", self.kind.map(Kind::name).map(Param::text));
        clause.require("subject = $", self.partition.map(Partition::name).map(Param::text));
        if let Some(subject) = self.within {
            clause.require_any("subject", subject.iter().map(Partition::name).map(Param::text));
        }
        clause.require("id = $", self.id.map(Param::text));
        clause.require("lookup = $", self.lookup.map(hash));
        clause.require("source = $", self.source.map(hash));
        clause.require("supersedes = $", self.supersedes.map(Param::text));
        clause.require("other_lookup = $", self.other_lookup.map(hash));
        clause.require("writer = $", self.writer.map(Param::text));
        clause.require("created_at >= $", self.since.map(Param::time));
        clause.require("flagged = $", self.flagged.map(Param::int));
        clause.require("shared = $", self.shared.map(Param::int));
        clause.require("revision < $", self.below.map(Param::revision));
        match self.scope {
            Some(Scope::Is(scope)) => clause.require("scope = $", Some(hash(scope))),
            // A scope is hex, and `g` follows every digit of that.
            Some(Scope::StartsWith(start)) => {
                clause.require("scope >= $ AND scope < $ || 'g'", Some(hash(start)));
            }
            None => {}
        }
        match self.expiry {
            Some(Expiry::LiveAt(now)) => {
                clause.require("(expires_at IS NULL OR expires_at > $)", Some(Param::time(now)));
            }
            Some(Expiry::ExpiredBy(now)) => {
                clause.require("expires_at <= $", Some(Param::time(now)));
            }
            None => {}
        }
        clause
    }

    /// The index that narrows it most.
    fn index(self) -> Option<&'static str> {
        let by_preference = [
            ("id", self.id.is_some()),
            ("lookup", self.lookup.is_some()),
            ("supersedes", self.supersedes.is_some()),
            ("other_lookup", self.other_lookup.is_some()),
            ("source", self.source.is_some()),
            ("scope", self.scope.is_some() && self.kind.is_some()),
            ("subject", self.partition.is_some() || self.within.is_some()),
            ("expiry", matches!(self.expiry, Some(Expiry::ExpiredBy(_)))),
            ("writer", self.writer.is_some()),
            ("kind", self.kind.is_some()),
        ];
        by_preference.into_iter().find_map(|(name, applies)| applies.then_some(name))
    }
}
