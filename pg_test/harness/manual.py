"""The code blocks of the README and docs/, which run as tests."""

import re
from dataclasses import dataclass

from .server import Server
from .system import REPOSITORY, run

_BLOCK = re.compile(r"(?:<!-- (?P<name>[\w-]+) -->\n *)?```(?P<language>\w+)\n(?P<code>.*?)```", re.S)


@dataclass(frozen=True)
class Block:
    language: str
    # From a comment on the line before. A test of its own runs a named block.
    name: str | None
    code: str


def pages() -> list[str]:
    return ["README.md", *sorted(f"docs/{page.name}" for page in (REPOSITORY / "docs").glob("*.md"))]


def blocks(page: str) -> list[Block]:
    return [Block(**match.groupdict()) for match in _BLOCK.finditer((REPOSITORY / page).read_text())]


def named(page: str, name: str) -> str:
    (code,) = [block.code for block in blocks(page) if block.name == name]
    return code


def edited(step: str, dump: str) -> str:
    """A dump after one of the changelog's steps."""
    return run(["sh", "-c", named("CHANGELOG.md", step).replace("old.sql >new.sql", "")], input=dump)


def sql_of(page: str) -> str:
    return "\n".join(block.code for block in blocks(page) if block.language == "sql" and not block.name)


def run_sql(server: Server, sql: str, database: str = "postgres") -> str:
    """Runs it in psql. A reload is asynchronous, so what follows one waits for it."""
    first, *later = sql.split("SELECT pg_reload_conf();")
    output = server.psql(first, database)
    for part in later:
        server.reload()
        output += "\n" + server.psql(part, database)
    return output
