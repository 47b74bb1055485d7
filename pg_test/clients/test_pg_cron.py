from harness import manual
from harness.system import eventually


def test_the_jobs_keep_partitions_in_utc(new_server):
    config = {"shared_preload_libraries": "pg_cron", "cron.use_background_workers": "on", "timezone": "Asia/Kathmandu"}
    server = new_server(config=config)
    server.psql(f"""
        CREATE EXTENSION pg_cron; CREATE TABLE events (id bigint DEFAULT gen_snowflake()) PARTITION BY RANGE (id);
        SELECT snowflake_create_partitions('events', '2025-01-01 00:00Z', '2025-01-02 00:00Z', '1 day');
        {manual.named("docs/time-queries.md", "pg-cron")}
        SELECT cron.alter_job(jobid, '@reboot') FROM cron.job""")
    server.restart()
    eventually(lambda: server.ask("SELECT count(*) = 2 FROM cron.job_run_details WHERE status = 'succeeded'"))
    starts = "SELECT array_agg((from_time AT TIME ZONE 'UTC')::time::text) FROM snowflake_partitions('events')"
    # A job is shown to have succeeded after its first statement.
    assert eventually(lambda: server.ask(starts) == ["00:00:00"] * 7)
