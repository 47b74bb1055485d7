-- An online migration that 0.2.0 began must end first, while the calls that can end it are still there. It has a check
-- ~snowflake_state on each table. Before the cut-over there is also a column _snowflake_new_<n> for column number n;
-- after it, the check's comment lists the constraints to validate.
DO $$
DECLARE
    tables text;
    aborts text;
    clean_up text;
BEGIN
    WITH migrated AS MATERIALIZED (
        SELECT notes.oid AS notes, conrelid::regclass AS tbl, (
            SELECT string_agg(format('SELECT %s(%L, %L);', 'api.snowflake_online_abort', conrelid::regclass, key.attname), ' ')
            FROM pg_attribute key JOIN pg_attribute shadow USING (attrelid)
            WHERE attrelid = conrelid AND shadow.attname = '_snowflake_new_' || key.attnum
        ) AS abort
        FROM pg_constraint notes WHERE conname = '~snowflake_state' AND conrelid <> 0 AND '@former@' <> ''
    )
    SELECT string_agg(tbl::text, ', ' ORDER BY tbl::text), string_agg(abort, ' ' ORDER BY tbl::oid),
        string_agg(format('ALTER TABLE %s %s DROP CONSTRAINT "~snowflake_state";', tbl, validation), ' ')
    INTO tables, aborts, clean_up
    FROM migrated, LATERAL (
        SELECT string_agg(format('VALIDATE CONSTRAINT %I; ALTER TABLE %s', conname, tbl), ' ') FROM pg_constraint
        WHERE conrelid = tbl AND NOT convalidated AND obj_description(notes, 'pg_constraint')::jsonb -> 'validate' ? conname::text
    ) AS left_over (validation);
    IF tables IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'an online migration that 0.2.0 began is under way on ' || tables,
            HINT = coalesce('Abort it, upgrade, and then begin it again. As the owner of the tables, run: ' || aborts,
                'It has been cut over. Finish it, and then upgrade. As the owner of the tables, run: ' || clean_up);
    END IF;
END
$$;
