\ir extension.sql
