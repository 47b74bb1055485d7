-- From PostgreSQL 19 on, a publication of all tables can leave some out. Their shadows and logs must then be left out too.
-- It lists no partition, so a partition's shadow is listed only until it is attached.

-- The publications of all tables that leave this one out.
CREATE OR REPLACE FUNCTION tool.excepting(relation oid) RETURNS oid[]
    LANGUAGE plpgsql STABLE STRICT @reader@ AS $$
BEGIN
    RETURN ARRAY(SELECT p.oid FROM pg_publication p JOIN pg_publication_rel ON prpubid = p.oid
        WHERE puballtables AND prrelid = coalesce(pg_partition_root(relation), relation) ORDER BY 1);
END
$$;

-- Adds tables to what a publication leaves out, and removes others. PostgreSQL can only replace the whole list.
CREATE OR REPLACE FUNCTION tool.change_exceptions(publication oid, added oid[], removed oid[]) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
BEGIN
    -- This locks the publication, so that nobody else changes the list once we have read it.
    PERFORM pg_get_object_address('publication', ARRAY[pubname::text], '{}') FROM pg_publication WHERE oid = publication;
    EXECUTE (
        SELECT concat(format('ALTER PUBLICATION %I SET ALL TABLES', pubname), (
                SELECT ' EXCEPT (' || string_agg(format('TABLE ONLY %s', listed::regclass), ', ') || ')' FROM (
                    SELECT prrelid FROM pg_publication_rel WHERE prpubid = publication
                    UNION SELECT unnest(added) EXCEPT SELECT unnest(removed)) AS list (listed)),
            CASE WHEN tool.publishes_sequences(p.oid) THEN ', ALL SEQUENCES' END)
        FROM pg_publication p WHERE oid = publication);
END
$$;

-- Leaves a shadow and its log out of the publications that leave out their table.
CREATE OR REPLACE FUNCTION tool.keep_unpublished(shadow record.shadow) RETURNS void
    LANGUAGE plpgsql VOLATILE STRICT @path@ AS $$
BEGIN
    PERFORM tool.change_exceptions(publication, array_agg(coalesce(pg_partition_root(helper), helper)), '{}')
    FROM unnest(tool.excepting(shadow.tbl)) AS publication, unnest(ARRAY[shadow.copy, shadow.log]) AS helper
    WHERE publication <> ALL (tool.excepting(helper)) GROUP BY publication;
END
$$;

-- Takes a partition's shadow off those lists, to be attached in the same transaction.
CREATE OR REPLACE FUNCTION tool.unlist(copy oid) RETURNS void
    LANGUAGE sql VOLATILE STRICT @path@ AS $$
    SELECT tool.change_exceptions(unnest(tool.excepting(copy)), '{}', ARRAY[copy]);
$$;
