-- A superuser may have made these casts by hand.
DROP CAST IF EXISTS (text AS api.snowflake_layout);
DROP CAST IF EXISTS (varchar AS api.snowflake_layout);
\ir native/layout_casts.sql
\ir native/backfill_plan.sql
\ir upgrades/0.3.0.sql
