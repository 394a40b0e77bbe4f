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
