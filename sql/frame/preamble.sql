\echo Use "CREATE EXTENSION snowflake_id" to load this file. \quit

-- A trusted extension's script runs as a superuser, in a schema that an ordinary role may have
-- filled with look-alikes. So that schema is left out of the path, and everything of ours is
-- qualified and called with exactly its argument types. Names that begin with _ are internal.
SET LOCAL search_path = pg_catalog, pg_temp;
