-- A readable copy of each record's vectors, for pgvector, which is indexed once the model is known.
CREATE TABLE passages (
    tenant    TEXT    NOT NULL,
    revision  BIGINT  NOT NULL,
    position  BIGINT  NOT NULL,
    kind      TEXT    NOT NULL,
    subject   TEXT    NOT NULL,
    scope     TEXT,
    shared    BOOLEAN NOT NULL,
    embedding vector  NOT NULL,
    PRIMARY KEY (tenant, revision, position)
);
CREATE INDEX passages_by_subject ON passages (tenant, kind, subject, scope);

-- The planner's samples would outlive the rows that they came from.
ALTER TABLE passages ALTER embedding SET STATISTICS 0;
