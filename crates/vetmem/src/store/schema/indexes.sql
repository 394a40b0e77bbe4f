-- SQLite is told which of these to use, by name, in select.rs.
CREATE UNIQUE INDEX records_by_id ON records (tenant, id);
CREATE INDEX records_by_kind ON records (tenant, kind, revision, flagged, expires_at, size, scope);
CREATE INDEX records_by_subject ON records (tenant, subject, kind, revision, flagged, expires_at);
CREATE INDEX records_by_scope ON records (tenant, kind, scope, subject, revision, flagged, expires_at);
CREATE INDEX records_by_writer ON records (tenant, writer, kind, revision);
CREATE INDEX records_by_lookup ON records (tenant, lookup, subject, scope) WHERE lookup IS NOT NULL;
CREATE INDEX records_by_source ON records (tenant, source) WHERE source IS NOT NULL;
CREATE INDEX records_by_supersedes ON records (tenant, supersedes) WHERE supersedes IS NOT NULL;
CREATE INDEX records_by_other_lookup ON records (tenant, other_lookup) WHERE other_lookup IS NOT NULL;
CREATE INDEX records_by_expiry ON records (tenant, expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX sketches_by_revision ON sketches (tenant, revision);
CREATE INDEX records_in_quarantine ON records (tenant) WHERE kind = 'quarantined';
