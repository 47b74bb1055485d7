-- TypeID, after version 0.3.0 of its specification: a prefix, an underscore, and a UUID as 26 digits of base 32.
-- The specification allows one spelling only, so nothing here forgives case or spaces.
-- Neither function calls another of ours, so a role needs no right on the schema to fill a generated column.

CREATE OR REPLACE FUNCTION api.uuid_to_typeid(id uuid, prefix text) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE @pinned@ AS $$
DECLARE
    digits CONSTANT text COLLATE "C" := '0123456789abcdefghjkmnpqrstvwxyz';
    bits CONSTANT varbit := B'00' || ('x' || encode(uuid_send(id), 'hex'))::bit(128);
    typeid text COLLATE "C" := CASE WHEN length(prefix) > 0 THEN left(prefix, 64) || '_' ELSE '' END;
BEGIN
    IF typeid !~ '^([a-z]([a-z_]{0,61}[a-z])?_)?$' THEN
        RAISE invalid_parameter_value USING MESSAGE = format('invalid TypeID prefix "%s"', left(prefix, 64)),
            HINT = 'Give up to 63 letters from a to z, with underscores only between them, or an empty prefix.';
    END IF;
    FOR place IN 0..25 LOOP
        typeid := typeid || substr(digits, substring(bits FROM 5 * place + 1 FOR 5)::integer + 1, 1);
    END LOOP;
    RETURN typeid;
END
$$;
COMMENT ON FUNCTION api.uuid_to_typeid(uuid, text) IS 'a UUID as a TypeID with this prefix, which may be empty';

CREATE OR REPLACE FUNCTION api.uuid_from_typeid(typeid text, prefix text DEFAULT NULL) RETURNS uuid
    LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE @pinned@ AS $$
DECLARE
    digits CONSTANT text COLLATE "C" := '0123456789abcdefghjkmnpqrstvwxyz';
    -- No TypeID has over 90 characters.
    head CONSTANT text COLLATE "C" := left(typeid, 91);
    bits varbit := B'';
BEGIN
    IF typeid IS NULL THEN
        RETURN NULL;
    ELSIF head !~ ('^([a-z]([a-z_]{0,61}[a-z])?_)?[0-7][' || digits || ']{25}$') THEN
        RAISE invalid_text_representation USING MESSAGE = format('invalid TypeID "%s"', head),
            HINT = 'A TypeID is in lower case, and looks like user_01h455vb4pex5vsknk084sn02q. Its last 26 characters begin with 0 to 7.';
    ELSIF left(head, -27) <> prefix COLLATE "C" THEN
        RAISE invalid_text_representation USING MESSAGE = format('TypeID "%s" does not have the prefix "%s"', head, left(prefix, 64)),
            HINT = 'It is the ID of another kind of thing. To accept any prefix, pass none.';
    END IF;
    FOR place IN length(head) - 25..length(head) LOOP
        bits := bits || (strpos(digits, substr(head, place, 1)) - 1)::bit(5);
    END LOOP;
    RETURN encode(int8send(substring(bits FROM 3 FOR 64)::bigint) || int8send(substring(bits FROM 67)::bigint), 'hex')::uuid;
END
$$;
COMMENT ON FUNCTION api.uuid_from_typeid(text, text) IS 'the UUID of a TypeID; with a prefix, it fails for any other';
