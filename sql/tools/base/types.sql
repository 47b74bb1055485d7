-- The records that tools pass to each other. pg_catalog takes no such type, so the extension's lie in the user's schema.

DO $$
BEGIN
    -- A type has no OR REPLACE, and the SQL edition's script may run twice. An upgrade has dropped them.
    IF '@tools@' <> 'pg_catalog' AND to_regtype('record.swap') IS NOT NULL THEN
        RETURN;
    END IF;

    CREATE TYPE record.column AS (relation oid, number smallint);

    -- A column as a user names it. Its number may change while we wait for a lock.
    CREATE TYPE record.named_column AS (tbl regclass, col name);

    -- One try at a set of locks: see locks.sql.
    CREATE TYPE record.attempt AS (
        number integer,
        mode text,
        longest interval,
        timeouts integer,       -- how many attempts have waited that long
        began timestamptz,
        relations oid[],
        contested oid,          -- the lock that this attempt did not get
        lost_last oid,          -- and the attempt before it
        callers_timeout text,
        rests_until timestamptz,    -- when the time is made up for that failed attempts have taken from others
        give_up_at timestamptz,
        force_at timestamptz,
        advise_at timestamptz,  -- when the client is next told what it can do
        tell_at timestamptz     -- when the client is next told who is in the way
    );

    -- The key by whose ranges a table is partitioned. A layout is NULL if it is not known.
    CREATE TYPE record.range_key AS (
        tbl regclass,
        number smallint,
        col name,
        key_type text,                  -- bigint, uuid or ulid
        stated api.snowflake_layout,    -- what the caller passed
        declared api.snowflake_layout   -- what the column's default says
    );

    -- What a migration is asked to do.
    CREATE TYPE record.request AS (
        keys record.named_column[],
        layout api.snowflake_layout,    -- NULL keeps each column's own
        adopts boolean                  -- or else it only widens
    );

    -- All that a request touches.
    CREATE TYPE record.scope AS (
        subject text,           -- the request in words
        layout api.snowflake_layout,
        keys record.column[],
        new_keys record.column[],  -- the keys whose default is to be set
        replaced record.column[],  -- those, with their partitions and children
        adopted record.column[],   -- all keys that are adopted, now or earlier, with their partitions and children
        linked record.column[],    -- every column that must hold the keys' values
        narrow record.column[],    -- those of them that are to be widened
        views oid[],            -- the views that read those, in an order to create them in
        relations oid[]         -- all that is to be locked, in the order in which a query would
    );

    -- A row of a plan.
    CREATE TYPE record.step AS (sql text, lock text, rewrites boolean, warning text);

    -- A row of any catalog.
    CREATE TYPE record.object AS (catalog regclass, object oid);

    -- A table that is being migrated online: see online/state.sql. All from name on are the stored notes.
    CREATE TYPE record.shadow AS (
        tbl oid,
        copy oid,               -- the shadow itself
        log oid,
        schema oid,             -- and owner, of both
        owner oid,
        name name,              -- the table's, when the shadow was made
        key record.column,         -- whose migration this is
        wide name[],            -- the columns that are widened
        row_key name[],
        definition text,
        file oid,               -- NULL for a partitioned table
        next_page bigint,
        end_page bigint,
        is_counted boolean,
        successor oid,          -- the new table, after the cut-over
        unproved oid[]          -- and its foreign keys that are then still to be validated
    );

    -- The size of a copy's next batch, when it next tells and saves how far it is, and where and when this call began.
    CREATE TYPE record.pace AS (pages bigint, tell_at timestamptz, save_at timestamptz, first_page bigint, began timestamptz);

    -- The transactions that started a migration's mirrors, and one below which its logs hold no writer.
    CREATE TYPE record.readiness AS (mirrors xid[], horizon xid8);

    -- All that a cut-over touches.
    CREATE TYPE record.swap AS (
        scope record.scope,
        shadows record.shadow[],
        objects record.object[],
        relations oid[],
        -- The rest is worked out before the locks are taken, and holds for as long as the version does.
        watched record.object[],
        version text,
        description jsonb,
        replacing text[],
        adopting text[]
    );
END
$$;
