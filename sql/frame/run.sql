    DECLARE
        -- Read, not called: it may be anybody's.
        installed CONSTANT text := (
            SELECT substring(pg_get_function_sqlbody(oid) FROM '\d+\.\d+\.\d+') FROM pg_proc
            WHERE proname = '_snowflake_sql_edition' ORDER BY oid LIMIT 1);
        detail text;
        hint text;
        context text;
        triggers text[];
    BEGIN
        EXECUTE replace(source, '@' || 'former@', coalesce(installed, ''));
    EXCEPTION WHEN OTHERS THEN
        -- The original would quote the whole source.
        GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT, context = PG_EXCEPTION_CONTEXT;
        triggers := ARRAY(
            SELECT quote_ident(evtname) FROM pg_event_trigger JOIN pg_proc p ON p.oid = evtfoid,
                unnest(ARRAY[p.oid::regprocedure::text, quote_ident(proname) || '()']) AS signature
            WHERE evtenabled <> 'D' AND strpos(context, 'function ' || signature) > 0 GROUP BY 1 ORDER BY 1);
        IF triggers <> '{}' THEN
            RAISE USING ERRCODE = SQLSTATE,
                MESSAGE = format('the event trigger %s failed within the script: %s', array_to_string(triggers, ' or '), SQLERRM),
                HINT = format('Nothing was changed. Disable it until the script has ended. As its owner, run: '
                    'ALTER EVENT TRIGGER %s DISABLE;', array_to_string(triggers, ' DISABLE; ALTER EVENT TRIGGER '));
        END IF;
        RAISE USING ERRCODE = SQLSTATE, MESSAGE = concat_ws(': ', SQLERRM, nullif(detail, '')),
            HINT = coalesce(nullif(hint, ''), 'Nothing was changed.'
                || CASE SQLSTATE WHEN '42501' THEN ' The script needs the right to create in that schema.' ELSE '' END);
    END;
