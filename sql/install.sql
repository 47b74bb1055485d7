-- A first installation of the extension.

\ir frame/preamble.sql
\ir frame/library.sql
\ir core/native/once/types.sql
\ir core/native/once/backfill_plan.sql
\ir extension.sql
\ir core/native/once/layout_operators.sql
\ir core/native/once/layout_casts.sql
\ir core/native/once/ulid_casts.sql
\ir core/native/once/ulid_operators.sql
\ir core/native/once/shard_operators.sql
\ir core/native/once/views.sql
\ir core/native/once/rights.sql
\ir frame/internal_rights.sql
\ir frame/comments.sql
