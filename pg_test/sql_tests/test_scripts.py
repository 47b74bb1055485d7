import re

from harness.system import REPOSITORY

SQL = REPOSITORY / "sql"


def test_no_template_of_format_holds_the_schemas_name():
    """A percent sign in that name would break it."""
    template = re.compile(r"\bformat\((?:\s*'(?:[^']|'')*')+")
    templates = [it for file in SQL.glob("*/**/*.sql") for it in template.findall(file.read_text())]
    assert len(templates) > 100 and [it for it in templates if re.search(r"\b(our|api)\.\w|@extschema@", it)] == []
