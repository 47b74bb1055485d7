//! The files of the install script, in order, for `cargo pgrx`. The Makefile joins the same ones.

use pgrx::extension_sql_file;

extension_sql_file!("../../sql/install/01_layout.sql", name = "layout");
extension_sql_file!("../../sql/install/02_issuing.sql", name = "issuing", requires = ["layout"]);
extension_sql_file!("../../sql/install/03_decoding.sql", name = "decoding", requires = ["issuing"]);
extension_sql_file!("../../sql/install/04_uuid.sql", name = "uuid", requires = ["decoding"]);
extension_sql_file!("../../sql/install/05_ulid.sql", name = "ulid", requires = ["uuid"]);
extension_sql_file!(
    "../../sql/install/06_ulid_operators.sql",
    name = "ulid_operators",
    requires = ["ulid"]
);
extension_sql_file!(
    "../../sql/install/07_shard_operators.sql",
    name = "shard_operators",
    requires = ["ulid_operators"]
);
extension_sql_file!(
    "../../sql/install/08_operating.sql",
    name = "operating",
    requires = ["shard_operators"]
);
extension_sql_file!("../../sql/install/09_health.sql", name = "health", requires = ["operating"]);
extension_sql_file!(
    "../../sql/install/10_partitions.sql",
    name = "partitions",
    requires = ["health"]
);
extension_sql_file!(
    "../../sql/install/11_backfill.sql",
    name = "backfill",
    requires = ["partitions"]
);
extension_sql_file!(
    "../../sql/install/12_migration_scope.sql",
    name = "migration_scope",
    requires = ["backfill"]
);
extension_sql_file!(
    "../../sql/install/13_migration_rebuild.sql",
    name = "migration_rebuild",
    requires = ["migration_scope"]
);
extension_sql_file!(
    "../../sql/install/14_migration_warnings.sql",
    name = "migration_warnings",
    requires = ["migration_rebuild"]
);
extension_sql_file!(
    "../../sql/install/15_migration.sql",
    name = "migration",
    requires = ["migration_warnings"]
);
