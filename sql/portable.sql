-- The SQL edition's files, in order. scripts/join-sql puts all of common/ in the place of its line.

\ir portable/guard.sql
\ir portable/types.sql
\ir portable/layout.sql
\ir portable/decoding.sql
\ir portable/uuid.sql
\ir portable/state.sql
\ir portable/status.sql
\ir portable/operating.sql
\ir portable/defaults.sql
\ir portable/stored_keys.sql
\ir portable/ledger.sql
\ir portable/rights.sql
\ir portable/edition.sql
\ir portable/leaving.sql
\ir common/
-- These come last, so that common/settings.sql adds no settings to them: each would slow every call.
\ir portable/fence.sql
\ir portable/generator.sql
\ir portable/issuing.sql
