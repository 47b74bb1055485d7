-- A partitioned table whose partitions differ from their parent in all that they can.
CREATE TABLE t (id serial, region text NOT NULL DEFAULT 'eu', n int, PRIMARY KEY (id, region),
    CONSTRAINT positive CHECK (id > 0)) PARTITION BY LIST (region);
CREATE TABLE eu PARTITION OF t FOR VALUES IN ('eu');
CREATE TABLE rest PARTITION OF t DEFAULT PARTITION BY LIST (region);
CREATE TABLE us PARTITION OF rest DEFAULT;
CREATE INDEX by_sum ON t ((id + n)) WITH (fillfactor = 80);
CREATE INDEX by_id ON t (id);
CREATE INDEX by_id_again ON t (id) WHERE n > 0;
ALTER INDEX eu_id_idx RENAME TO swap; ALTER INDEX eu_id_idx1 RENAME TO eu_id_idx; ALTER INDEX swap RENAME TO eu_id_idx1;
ALTER INDEX eu_pkey RENAME TO "Key of eu"; ALTER INDEX rest_pkey RENAME TO key_of_rest; ALTER INDEX us_pkey RENAME TO key_of_us;
ALTER TABLE eu REPLICA IDENTITY USING INDEX "Key of eu"; ALTER TABLE us REPLICA IDENTITY USING INDEX key_of_us;
ALTER TABLE eu CLUSTER ON "Key of eu"; ALTER TABLE us CLUSTER ON us_id_idx;
COMMENT ON INDEX "Key of eu" IS 'an index'; COMMENT ON INDEX key_of_rest IS 'a partitioned index'; COMMENT ON INDEX by_id IS 'top';
COMMENT ON CONSTRAINT t_pkey ON t IS 'the top key'; COMMENT ON CONSTRAINT positive ON t IS 'the top check';
COMMENT ON CONSTRAINT "Key of eu" ON eu IS 'a key'; COMMENT ON CONSTRAINT positive ON us IS 'a check';
ALTER INDEX eu_expr_idx SET (fillfactor = 55); ALTER INDEX us_expr_idx RESET (fillfactor);
ALTER INDEX by_sum ALTER 1 SET STATISTICS 11; ALTER INDEX us_expr_idx ALTER 1 SET STATISTICS 22;
ALTER TABLE eu ALTER id SET STATISTICS 33;
CREATE UNIQUE INDEX only_here ON us (id); COMMENT ON INDEX only_here IS 'local';
CREATE STATISTICS of_a_partition ON id, n FROM eu; ALTER STATISTICS of_a_partition SET STATISTICS 44;
ALTER STATISTICS of_a_partition OWNER TO {reader}; COMMENT ON STATISTICS of_a_partition IS 'statistics';
CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER watch AFTER UPDATE OF id ON t FOR EACH ROW EXECUTE FUNCTION pass();
COMMENT ON TRIGGER watch ON eu IS 'a copy';

CREATE TABLE log (t_id int, region text, CONSTRAINT known FOREIGN KEY (t_id, region) REFERENCES t) PARTITION BY LIST (region);
CREATE TABLE log_eu (t_id int, region text, CONSTRAINT own_name FOREIGN KEY (t_id, region) REFERENCES t);
ALTER TABLE log ATTACH PARTITION log_eu FOR VALUES IN ('eu'); COMMENT ON CONSTRAINT own_name ON log_eu IS 'a foreign key';
CREATE TABLE plain (t_id int NOT NULL, region text, FOREIGN KEY (t_id, region) REFERENCES t);
CREATE INDEX plain_twice ON plain ((t_id + t_id)); ALTER INDEX plain_twice ALTER 1 SET STATISTICS 55;
CREATE PUBLICATION feed FOR TABLE eu, us;
INSERT INTO t (region) VALUES ('eu'), ('us');
