-- A superuser may have made these casts by hand.
DROP CAST IF EXISTS (text AS api.snowflake_layout);
DROP CAST IF EXISTS (varchar AS api.snowflake_layout);
\ir core/native/once/layout_casts.sql
\ir core/native/once/backfill_plan.sql
\ir upgrades/0.3.0.sql
