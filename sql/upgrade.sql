-- What takes 0.1.0's declarations to this version's. scripts/join-sql appends all of common/.

\ir preamble.sql
