ALTER TABLE records RENAME TO old_records;
ALTER TABLE sketches RENAME TO old_sketches;
DROP INDEX records_by_id;
DROP INDEX records_by_lookup;
DROP INDEX records_by_kind;
DROP INDEX records_by_scope;
DROP TABLE IF EXISTS passages;
