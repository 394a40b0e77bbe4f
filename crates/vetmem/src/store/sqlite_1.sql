CREATE TABLE records (
    tenant     TEXT    NOT NULL,
    revision   INTEGER NOT NULL,
    id         TEXT    NOT NULL,
    kind       TEXT    NOT NULL,
    scope      TEXT    NOT NULL,
    lookup     TEXT    NOT NULL,
    source     TEXT    NOT NULL,
    writer     TEXT    NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    shared     INTEGER NOT NULL,
    flagged    INTEGER NOT NULL,
    size       INTEGER NOT NULL,
    policy     TEXT    NOT NULL,
    decision   TEXT    NOT NULL,
    body       TEXT    NOT NULL,
    vectors    BLOB    NOT NULL,
    seal       BLOB    NOT NULL,
    PRIMARY KEY (tenant, revision)
) STRICT;
CREATE UNIQUE INDEX records_by_id ON records (tenant, id);
CREATE INDEX records_by_lookup ON records (tenant, lookup);
CREATE INDEX records_by_kind ON records (tenant, kind, revision, flagged, expires_at, size);
CREATE INDEX records_by_scope ON records (tenant, kind, scope, revision, flagged);

-- What search needs of each record, apart, so that an index loads without reading any text.
CREATE TABLE sketches (
    tenant   TEXT    NOT NULL,
    kind     TEXT    NOT NULL,
    revision INTEGER NOT NULL,
    sketch   BLOB    NOT NULL,
    PRIMARY KEY (tenant, kind, revision)
) STRICT, WITHOUT ROWID;

CREATE TABLE audit (
    tenant  TEXT    NOT NULL,
    seq     INTEGER NOT NULL,
    at      INTEGER NOT NULL,
    action  TEXT    NOT NULL,
    actor   TEXT    NOT NULL,
    id      TEXT    NOT NULL,
    creates INTEGER NOT NULL,
    retires INTEGER NOT NULL,
    detail  TEXT    NOT NULL,
    mac     BLOB    NOT NULL,
    PRIMARY KEY (tenant, seq)
) STRICT, WITHOUT ROWID;
