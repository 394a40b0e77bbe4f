-- PostgreSQL overwrites nothing in place, so a secret is no safer apart from its row.
CREATE TABLE records (
    tenant         TEXT   NOT NULL,
    revision       BIGINT NOT NULL,
    id             TEXT   NOT NULL,
    kind           TEXT   NOT NULL,
    subject        TEXT   NOT NULL,
    scope          TEXT   COLLATE "C",
    lookup         TEXT,
    source         TEXT,
    supersedes     TEXT,
    other_lookup   TEXT,
    writer         TEXT   NOT NULL,
    created_at     BIGINT NOT NULL,
    expires_at     BIGINT,
    shared         BIGINT NOT NULL,
    flagged        BIGINT NOT NULL,
    size           BIGINT NOT NULL,
    secret         BYTEA  NOT NULL,
    sealed_vectors BYTEA  NOT NULL,
    sealed_content BYTEA  NOT NULL,
    PRIMARY KEY (tenant, revision)
);

-- What search needs of each record, apart, so that an index loads without reading any text.
CREATE TABLE sketches (
    tenant        TEXT   NOT NULL,
    kind          TEXT   NOT NULL,
    subject       TEXT   NOT NULL,
    revision      BIGINT NOT NULL,
    secret        BYTEA  NOT NULL,
    sealed_sketch BYTEA  NOT NULL,
    PRIMARY KEY (tenant, kind, subject, revision)
);

-- The planner's samples of a column would outlive the rows that they came from.
ALTER TABLE records ALTER secret SET STATISTICS 0, ALTER sealed_vectors SET STATISTICS 0,
    ALTER sealed_content SET STATISTICS 0;
ALTER TABLE sketches ALTER secret SET STATISTICS 0, ALTER sealed_sketch SET STATISTICS 0;

CREATE TABLE audit_summaries (
    tenant       TEXT   NOT NULL,
    seq          BIGINT NOT NULL,
    last_mac     BYTEA  NOT NULL,
    fingerprints BYTEA  NOT NULL,
    effect       TEXT   NOT NULL,
    mac          BYTEA  NOT NULL,
    PRIMARY KEY (tenant, seq)
);
