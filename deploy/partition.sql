-- Partitions a store's large tables by tenant, into 16 each. Stop vetmem, make a backup, and run:
--   psql -v ON_ERROR_STOP=1 -f partition.sql URL
-- With store.schema set, first: export PGOPTIONS='-c search_path=SCHEMA,public'
-- It is one transaction, and needs room for a second copy of the tables.
DO $$
#variable_conflict use_variable
DECLARE
    parts CONSTANT int := 16;
    name text;
    indexes text[];
    primary_key text;
    definition text;
    unsampled text[];
BEGIN
    FOREACH name IN ARRAY ARRAY['records', 'sketches', 'passages', 'audit'] LOOP
        -- Only a store with `vectors: pgvector` has that table.
        CONTINUE WHEN name = 'passages'
            AND EXISTS (SELECT FROM meta WHERE meta.name = 'vectors' AND value = 'encrypted');
        IF (SELECT relkind FROM pg_class WHERE oid = name::regclass) = 'p' THEN
            RAISE EXCEPTION '% is already partitioned', name;
        END IF;
        indexes := ARRAY(SELECT pg_get_indexdef(indexrelid) FROM pg_index
                         WHERE indrelid = name::regclass AND NOT indisprimary);
        primary_key := (SELECT pg_get_constraintdef(oid) FROM pg_constraint
                        WHERE conrelid = name::regclass AND contype = 'p');
        -- The planner's samples of these would outlive an erasure.
        unsampled := ARRAY(SELECT attname FROM pg_attribute
                           WHERE attrelid = name::regclass AND attnum > 0 AND attstattarget = 0);

        EXECUTE format('ALTER TABLE %I RENAME TO unpartitioned', name);
        EXECUTE format('CREATE TABLE %I (LIKE unpartitioned) PARTITION BY HASH (tenant)', name);
        FOR part IN 0 .. parts - 1 LOOP
            EXECUTE format('CREATE TABLE %I PARTITION OF %I FOR VALUES WITH (MODULUS %s, REMAINDER %s)',
                           name || '_' || part, name, parts, part);
        END LOOP;
        FOREACH definition IN ARRAY unsampled LOOP
            EXECUTE format('ALTER TABLE %I ALTER %I SET STATISTICS 0', name, definition);
        END LOOP;
        EXECUTE format('INSERT INTO %I SELECT * FROM unpartitioned', name);
        DROP TABLE unpartitioned;

        EXECUTE format('ALTER TABLE %I ADD %s', name, primary_key);
        FOREACH definition IN ARRAY indexes LOOP
            EXECUTE definition;
        END LOOP;
        EXECUTE format('ANALYZE %I', name);
    END LOOP;
END $$;
