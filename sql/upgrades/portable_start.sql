-- This release's generator is another than those before 0.4.0, and a mix could repeat IDs. Other sessions never see
-- one, but an event trigger runs between the statements of this script.
DO $$
DECLARE
    signature text;
BEGIN
    FOREACH signature IN ARRAY ARRAY['core.next_twitter()', 'core.next(spec core.spec)'] LOOP
        EXIT WHEN '@former@' NOT IN ('0.2.0', '0.3.0');
        EXECUTE format('CREATE OR REPLACE FUNCTION %s RETURNS bigint LANGUAGE plpgsql AS %L', signature,
            $body$BEGIN RAISE object_not_in_prerequisite_state USING MESSAGE = 'no ID can be issued within this upgrade'; END$body$);
    END LOOP;
END
$$;
