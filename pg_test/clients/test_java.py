import pytest

from harness.system import run

JARS = """postgresql hibernate-core hibernate-commons-annotations geronimo-jpa_2.0_spec
    geronimo-jta-1.2-spec dom4j antlr commons-collections3 javassist slf4j-api slf4j-nop"""
ORDERS = "CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT gen_snowflake(), item text, code ulid)"


@pytest.fixture
def java(new_server, tmp_path):
    """Runs statements that have a `url` and a `connection`, and prints what they print."""
    server = new_server(start=False)
    password = server.start_on_loopback()
    server.psql(f"CREATE EXTENSION snowflake_id; {ORDERS}")
    url = f"jdbc:postgresql://127.0.0.1:{server.port}/postgres?user=postgres&password={password}"
    path = ":".join([str(tmp_path), *(f"/usr/share/java/{jar}.jar" for jar in JARS.split())])

    def execute(statements, classes=""):
        (tmp_path / "Main.java").write_text(f"""
            import java.sql.*; import javax.persistence.*;
            {classes}
            public class Main {{ public static void main(String[] arguments) throws Exception {{
                String url = "{url}"; Connection connection = DriverManager.getConnection(url);
                {statements}
            }} }}""")
        run(["javac", "-proc:none", "-cp", path, tmp_path / "Main.java"])
        return run(["java", "--add-opens=java.base/java.lang=ALL-UNNAMED", "-cp", path, "Main"])

    return execute, server.connect()


def test_jdbc_returns_generated_keys(java, recipe):
    execute, session = java
    printed = execute(f'String item = "tea"; {recipe("jdbc")} System.out.print(id);')
    assert int(printed) == session.value("SELECT id FROM orders")


def test_jdbc_sends_a_ulid(java, recipe):
    execute, session = java
    code = "01ARZ3NDEKTSV4RRFFQ69G5FAV"
    insert = f'var insert = connection.prepareStatement("INSERT INTO orders (code) VALUES (?)"); var code = "{code}";'
    with pytest.raises(RuntimeError, match="is of type ulid but expression is of type character varying"):
        execute(f"{insert} insert.setString(1, code); insert.execute();")
    execute(f"{insert} {recipe('jdbc-ulid')} insert.execute();")
    assert session.value("SELECT code::text FROM orders") == code


def test_hibernate_takes_each_key_from_the_insert(java, recipe):
    execute, session = java
    printed = execute(
        """
        var factory = new org.hibernate.cfg.Configuration().addAnnotatedClass(Order.class)
            .setProperty("hibernate.connection.url", url)
            .setProperty("hibernate.dialect", "org.hibernate.dialect.PostgreSQLDialect").buildSessionFactory();
        var work = factory.openSession();
        work.beginTransaction();
        for (int n = 0; n < 60; n++) { var order = new Order(); work.persist(order); System.out.println(order.id); }
        work.getTransaction().commit();""",
        recipe("hibernate"),
    )
    assert [int(line) for line in printed.split()] == session.column("SELECT id FROM orders ORDER BY id")
    assert session.row("SELECT count(*), max(snowflake_shard(id)) FROM orders") == (60, 1)
