import json

import pytest

from harness import manual
from harness.system import run


@pytest.mark.parametrize(("shard", "pages"), [(5, True), (-1, False)])
def test_two_servers_page_only_for_a_real_shard(tmp_path, shard, pages):
    (tmp_path / "rules.yml").write_text(manual.named("docs/operations.md", "alerts"))
    values = {"snowflake_shard_id": f"{shard}+0x10", "snowflake_ids_issued_total": "0+100x10"}
    series = [{"series": f'{name}{{instance="{at}"}}', "values": it} for name, it in values.items() for at in "ab"]
    alerts = [{"exp_labels": {"severity": "page", "shard": str(shard)}}] if pages else []
    expected = {"eval_time": "8m", "alertname": "SnowflakeShardUsedTwice", "exp_alerts": alerts}
    test = {"interval": "1m", "input_series": series, "alert_rule_test": [expected]}
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": ["rules.yml"], "tests": [test]}))
    assert "SUCCESS" in run(["promtool", "test", "rules", tmp_path / "test.yml"])
