CREATE TABLE records (
    tenant         TEXT    NOT NULL,
    revision       INTEGER NOT NULL,
    id             TEXT    NOT NULL,
    kind           TEXT    NOT NULL,
    subject        TEXT    NOT NULL,
    scope          TEXT,
    lookup         TEXT,
    source         TEXT,
    supersedes     TEXT,
    other_lookup   TEXT,
    writer         TEXT    NOT NULL,
    created_at     INTEGER NOT NULL,
    expires_at     INTEGER,
    shared         INTEGER NOT NULL,
    flagged        INTEGER NOT NULL,
    size           INTEGER NOT NULL,
    secret_slot    INTEGER NOT NULL,
    sealed_vectors BLOB    NOT NULL,
    sealed_content BLOB    NOT NULL,
    PRIMARY KEY (tenant, revision)
) STRICT;

-- What search needs of each record, apart, so that an index loads without reading any text.
CREATE TABLE sketches (
    tenant        TEXT    NOT NULL,
    kind          TEXT    NOT NULL,
    subject       TEXT    NOT NULL,
    revision      INTEGER NOT NULL,
    secret_slot   INTEGER NOT NULL,
    sealed_sketch BLOB    NOT NULL,
    PRIMARY KEY (tenant, kind, subject, revision)
) STRICT, WITHOUT ROWID;

-- Each record's secret. SQLite leaves copies of a row behind when it moves between pages, so these
-- must never move: rows are only appended, or overwritten at the same size, and never deleted.
CREATE TABLE secret_slots (slot INTEGER PRIMARY KEY, secret BLOB NOT NULL) STRICT;
CREATE TABLE free_slots (slot INTEGER PRIMARY KEY) STRICT;

CREATE TABLE audit_summaries (
    tenant       TEXT    NOT NULL,
    seq          INTEGER NOT NULL,
    last_mac     BLOB    NOT NULL,
    fingerprints BLOB    NOT NULL,
    effect       TEXT    NOT NULL,
    mac          BLOB    NOT NULL,
    PRIMARY KEY (tenant, seq)
) STRICT;
