//! The SQL functions, a file for each family. Their declarations and comments are in sql/.

mod adoption;
mod decode;
mod issue;
mod layout;
mod operating;
mod random;
mod shard_hash;
mod text_forms;
mod ulid;
mod uuids;
