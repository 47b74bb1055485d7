-- What takes a release of the extension straight to this one. @former@ is that release.
--
-- Its file in this folder says what is particular to it, and includes the next release's. The last includes extension.sql,
-- so a changed function needs no line here. What is in core/native/once/ does, and so does a function of the core whose
-- arguments or result have changed.

\ir frame/preamble.sql
\ir frame/library.sql
\ir upgrades/members.sql
\ir upgrades/in_flight.sql
\ir core/native/routines.sql
\ir upgrades/former_tools.sql
\ir upgrades/@former@.sql
\ir frame/internal_rights.sql
\ir frame/comments.sql
\ir upgrades/layouts_before_0.4.0.sql
\ir upgrades/partitions.sql
