-- The SQL edition's files, in order. portable/script.sql and portable/pg_tle.sql each put a frame around them.
-- They run again in an upgrade. @former@ is then the version that was installed, and otherwise empty.

\ir portable/guard.sql
\ir upgrades/in_flight.sql
\ir upgrades/portable_start.sql
\ir upgrades/former_routines.sql
\ir portable/layout.sql
\ir portable/decoding.sql
\ir portable/uuid.sql
\ir portable/identity.sql
\ir portable/state.sql
\ir portable/status.sql
\ir portable/operating.sql
\ir portable/stored_keys.sql
\ir portable/ledger.sql
\ir common.sql
\ir portable/defaults.sql
\ir portable/omitted_layout.sql
\ir portable/rights.sql
\ir portable/edition.sql
\ir portable/citus.sql
\ir portable/leaving.sql
\ir portable/latest.sql
\ir common/settings.sql
-- These come last, so that common/settings.sql adds no settings to them: each would slow every call.
\ir portable/fence.sql
\ir portable/flush.sql
\ir portable/generator.sql
\ir portable/issuing.sql
\ir common/wide_count.sql
\ir portable/paths.sql
\ir common/internal_rights.sql
\ir common/comments.sql
\ir upgrades/layouts_before_0.4.0.sql
\ir upgrades/portable_end.sql
\ir upgrades/partitions.sql
