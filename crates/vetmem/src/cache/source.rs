//! The sets of entries that a request may be answered from.

use serde_json::Value;

use super::Cache;
use super::identity::Context;
use crate::Result;
use crate::crypto::{Hasher, KeyedHash, Partition, Partitions};
use crate::store::{Header, Kind, Scope, Select, Session};

pub(super) struct Source<'a> {
    pub(super) hasher: Hasher<'a>,
    pub(super) partition: Partition,
    /// The request's context.
    pub(super) scope: KeyedHash,
    /// Another tenant's private entries are never read, so they cannot even colour a miss.
    pub(super) only_shared: bool,
}

impl Cache {
    /// The subject's entries, then the tenant's common ones, then those that others share.
    pub(super) fn sources(&self, subject: &Partitions, context: Option<&Value>) -> Vec<Source<'_>> {
        let context = Context::new(context);
        let mut sources = Vec::new();
        let own = subject.and_common().into_iter().map(|own| (self.tenant(), own));
        for (tenant, partition) in own.chain(self.sharers().map(|other| (other, Partition::Common)))
        {
            let hasher = self.engine.hasher(tenant);
            let only_shared = tenant != self.tenant();
            let source =
                |scope| Source { hasher, partition: partition.clone(), scope, only_shared };
            sources.extend(context.scopes(hasher, &partition).into_iter().map(source));
        }
        sources
    }
}

impl Source<'_> {
    pub(super) fn has(&self, header: &Header) -> bool {
        header.kind == Kind::Cache
            && header.partition == self.partition
            && header.scope.as_ref() == Some(&self.scope)
            && (header.shared || !self.only_shared)
    }

    pub(super) fn select(&self) -> Select<'_> {
        Select {
            partition: Some(&self.partition),
            scope: Some(Scope::Is(&self.scope)),
            shared: self.only_shared.then_some(true),
            ..Select::kind(Kind::Cache)
        }
    }

    pub(super) fn is_empty(&self, session: &mut Session) -> Result<bool> {
        Ok(session.revisions(self.hasher.tenant, self.select(), 1)?.is_empty())
    }
}
