CREATE EXTENSION IF NOT EXISTS vector;

CREATE TABLE records (
    tenant     TEXT    NOT NULL,
    revision   BIGINT  NOT NULL,
    id         TEXT    NOT NULL,
    kind       TEXT    NOT NULL,
    scope      TEXT    NOT NULL,
    lookup     TEXT    NOT NULL,
    source     TEXT    NOT NULL,
    writer     TEXT    NOT NULL,
    created_at BIGINT  NOT NULL,
    expires_at BIGINT  NOT NULL,
    shared     BIGINT  NOT NULL,
    flagged    BIGINT  NOT NULL,
    size       BIGINT  NOT NULL,
    policy     TEXT    NOT NULL,
    decision   TEXT    NOT NULL,
    body       TEXT    NOT NULL,
    vectors    BYTEA   NOT NULL,
    seal       BYTEA   NOT NULL,
    PRIMARY KEY (tenant, revision)
);
CREATE UNIQUE INDEX records_by_id ON records (tenant, id);
CREATE INDEX records_by_lookup ON records (tenant, lookup);
CREATE INDEX records_by_kind ON records (tenant, kind, revision, flagged, expires_at, size);
CREATE INDEX records_by_scope ON records (tenant, kind, scope, revision, flagged);

-- What search needs of each record, apart, so that an index loads without reading any text.
CREATE TABLE sketches (
    tenant   TEXT    NOT NULL,
    kind     TEXT    NOT NULL,
    revision BIGINT  NOT NULL,
    sketch   BYTEA   NOT NULL,
    PRIMARY KEY (tenant, kind, revision)
);

CREATE TABLE audit (
    tenant  TEXT    NOT NULL,
    seq     BIGINT  NOT NULL,
    at      BIGINT  NOT NULL,
    action  TEXT    NOT NULL,
    actor   TEXT    NOT NULL,
    id      TEXT    NOT NULL,
    creates BIGINT  NOT NULL,
    retires BIGINT  NOT NULL,
    detail  TEXT    NOT NULL,
    mac     BYTEA   NOT NULL,
    PRIMARY KEY (tenant, seq)
);

-- A copy of each record's vectors, for pgvector. Its indexes are made once the model is known.
CREATE TABLE passages (
    tenant    TEXT    NOT NULL,
    revision  BIGINT  NOT NULL,
    position  BIGINT  NOT NULL,
    kind      TEXT    NOT NULL,
    scope     TEXT    NOT NULL,
    shared    BOOLEAN NOT NULL,
    embedding vector  NOT NULL,
    PRIMARY KEY (tenant, revision, position)
);
CREATE INDEX passages_by_scope ON passages (tenant, kind, scope);
