-- What takes a release of the extension straight to this one. @former@ is that release.
--
-- Its file in this folder says what is particular to it, and includes the next release's. The last includes every
-- statement of the install script that can run again, so a changed function needs no line here. A new type,
-- operator or grant does, and so does a function whose arguments or result have changed.

\ir preamble.sql
\ir native/library.sql
\ir upgrades/members.sql
\ir upgrades/in_flight.sql
\ir native/routines.sql
\ir upgrades/former_routines.sql
\ir upgrades/@former@.sql
\ir upgrades/layouts_before_0.4.0.sql
\ir upgrades/partitions.sql
