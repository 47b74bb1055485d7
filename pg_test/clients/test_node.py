import json
import os

import pytest

from harness.system import REPOSITORY, run

MODULES = REPOSITORY / "target/node/node_modules"
# Three keys in one tick, which a JavaScript number cannot tell apart.
ORDERS = "INSERT INTO orders (id, user_id) SELECT (1::bigint << 60) + n, id FROM users, generate_series(1, 3) n"
KEYS = [str(2**60 + n) for n in (1, 2, 3)]


@pytest.fixture
def tool(tmp_path):
    """Runs a program in a project that has the packages."""
    (tmp_path / "node_modules").symlink_to(MODULES)
    path = f"{MODULES}/.bin:{run([REPOSITORY / 'scripts/find-node'])}:{os.environ['PATH']}"
    environment = {"PATH": path, "HOME": str(tmp_path), "CHECKPOINT_DISABLE": "1"}
    return lambda *command, **options: run(command, cwd=tmp_path, env=environment, **options)


@pytest.fixture
def node(tool):
    prelude = "BigInt.prototype.toJSON = function () { return String(this); };"
    return lambda script: json.loads(tool("node", "--input-type=module", input=prelude + script))


def test_node_postgres(node, db, place, recipe):
    # The counter's low bits are those that a JavaScript number loses.
    db.run("CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_nextval() | 1, item text)")
    order, lossy, small = node(f"""
        import pg from "pg";
        {recipe("node")}
        const client = new pg.Client({json.dumps(place)});
        await client.connect();
        const one = async (sql) => (await client.query(sql)).rows[0];
        console.log(JSON.stringify([
            await addOrder(client, "tea"),
            await one("SELECT to_json(id) AS number FROM orders"),
            await one("SELECT id, to_json(id) AS number FROM snowflake_nextval_for(15, 'js53') id"),
        ]));
        await client.end();""")
    stored = db.value("SELECT id FROM orders")
    assert order == {"id": str(stored), "body": {"id": str(stored), "item": "tea"}}
    assert lossy["number"] != stored and small["number"] == int(small["id"])


@pytest.mark.parametrize("length", [16, 24, 32])
def test_a_stock_ff1_library_inverts_the_scramble(node, db, recipe, length):
    key, ids = bytes(range(length)), [0, 1, 1541815603606036480, 2**63 - 1]
    hidden = db.column("SELECT snowflake_scramble(unnest($1::bigint[]), $2)::text", ids, key)
    call = f"console.log(JSON.stringify({json.dumps(hidden)}.map((id) => unscramble(id, new Uint8Array({list(key)})))))"
    assert node(recipe("node-unscramble") + call) == [str(one) for one in ids]


@pytest.fixture
def drizzle(tool, node, tmp_path, place, recipe):
    """Pushes the recipe's schema, and gives a way to run queries on it."""

    def push(layout=""):
        schema = recipe("drizzle").replace("gen_snowflake()", f"gen_snowflake({layout})")
        (tmp_path / "schema.mjs").write_text(schema)
        config = {"dialect": "postgresql", "schema": "./schema.mjs", "dbCredentials": place | {"ssl": False}}
        (tmp_path / "drizzle.config.json").write_text(json.dumps(config))
        return tool("drizzle-kit", "push", "--force")

    def ask(expression):
        return node(f"""
            import {{ drizzle }} from "drizzle-orm/node-postgres"; import {{ eq }} from "drizzle-orm";
            import * as schema from "./schema.mjs";
            const db = drizzle({{ connection: {json.dumps(place)}, schema }}), {{ users, orders }} = schema;
            console.log(JSON.stringify(await {expression})); await db.$client.end();""")

    return push, ask


def test_drizzle_is_exact_but_for_nested_rows(drizzle, own_schema, db):
    push, ask = drizzle
    own_schema()
    assert "Changes applied" in push()
    assert ask("db.insert(users).values({}).returning()") == [{"id": db.value("SELECT id::text FROM users")}]
    db.run(ORDERS)
    joined = (
        "db.select({ id: orders.id }).from(users).innerJoin(orders, eq(orders.userId, users.id)).orderBy(orders.id)"
    )
    assert ask(joined) == [{"id": key} for key in KEYS]
    nested = ask("db.query.users.findFirst({ with: { orders: true } })")["orders"]
    assert len(nested) == 3 and len({order["id"] for order in nested}) == 1


def test_drizzle_nests_js53_keys_exactly(drizzle, own_schema, db):
    push, ask = drizzle
    own_schema()
    db.run(f"ALTER DATABASE {db.database} SET snowflake_id.shard_id = 31; SET snowflake_id.shard_id = 31")
    push("'js53'")
    db.run("INSERT INTO users DEFAULT VALUES; INSERT INTO orders (user_id) SELECT id FROM users, generate_series(1, 3)")
    nested = ask("db.query.users.findFirst({ with: { orders: true } })")["orders"]
    assert sorted(order["id"] for order in nested) == db.column("SELECT id::text FROM orders ORDER BY 1")


@pytest.fixture
def typeorm(node, place, recipe):
    options = json.dumps({"type": "postgres", "username": "postgres", **place})
    return lambda body: node(f"""
        import {{ DataSource }} from "typeorm"; {recipe("typeorm")}
        const source = await new DataSource({{ ...{options}, entities: [Order] }}).initialize();
        const orders = source.getRepository(Order);
        const work = async () => {{ {body} }};
        try {{ console.log(JSON.stringify(await work())); }} finally {{ await source.destroy(); }}""")


def test_typeorm_is_exact_with_strings_and_not_with_numbers(typeorm, db):
    saved, changes = typeorm("""
        await source.synchronize();
        const saved = await orders.save([{ item: "a" }, { item: "b" }]);
        await orders.save({ ...saved[1], item: "c" });
        return [saved, (await source.driver.createSchemaBuilder().log()).upQueries];""")
    assert db.rows("SELECT id::text, item FROM orders ORDER BY id") == [(saved[0]["id"], "a"), (saved[1]["id"], "c")]
    assert changes == []
    db.run(f"TRUNCATE orders; INSERT INTO orders VALUES ({KEYS[0]}, 'a')")
    typeorm(f'return orders.save({{ id: Number("{KEYS[0]}"), item: "b" }})')
    assert db.value("SELECT count(*) FROM orders") == 2


def test_typeorm_drops_all_once_the_extension_has_its_own_schema(typeorm, own_schema, db):
    reset = "await source.synchronize(true); return orders.save({ item: 'a' })"
    with pytest.raises(RuntimeError, match="cannot drop view"):
        typeorm(reset)
    own_schema()
    for _ in range(2):
        assert typeorm(reset)["id"] == db.value("SELECT id::text FROM orders")


@pytest.fixture
def prisma(tool, node, tmp_path, place):
    """Gives a way to run a command on the database, and one to run a function's body that has a client."""
    header = 'datasource db {\nprovider = "postgresql"\n}\n'
    header += 'generator client {\nprovider = "prisma-client-js"\noutput = "client"\n}\n'
    url = "postgresql://{user}@localhost:{port}/{database}?host={host}".format(**place)

    def ask(body):
        return node(f"""
            import {{ PrismaPg }} from "@prisma/adapter-pg"; import client from "./client/index.js";
            const prisma = new client.PrismaClient({{ adapter: new PrismaPg({json.dumps(place)}) }});
            console.log(JSON.stringify(await (async () => {{ {body} }})()));
            await prisma.$disconnect();""")

    def generate(models):
        (tmp_path / "schema.prisma").write_text(header + models)
        tool("prisma", "generate")
        return lambda *command: tool("prisma", "db", *command, "--url", url), ask

    return generate


def test_prisma(prisma, recipe, db):
    command, ask = prisma(recipe("prisma") + recipe("prisma-uuid"))
    command("push")
    assert "already in sync" in command("push")
    text, error, event = ask(f"""
        delete BigInt.prototype.toJSON;
        {recipe("prisma-json")}
        const create = {json.dumps(KEYS)}.map((id) => ({{ id: BigInt(id) }}));
        await prisma.user.create({{ data: {{ orders: {{ create }} }} }});
        const user = await prisma.user.findFirst({{ include: {{ orders: true }} }});
        let error;
        try {{ JSON.stringify(user); }} catch (thrown) {{ error = thrown.message; }}
        return [toJson(user), error, await prisma.event.create({{ data: {{}} }})];""")
    user = json.loads(text)
    assert user["id"] == db.value('SELECT id::text FROM "User"') and int(user["id"]) > 2**53
    assert sorted(order["id"] for order in user["orders"]) == KEYS
    assert error == "Do not know how to serialize a BigInt"
    assert db.row('SELECT id::text, pg_typeof(id)::text FROM "Event"') == (event["id"], "uuid")


def test_prisma_takes_a_ulid_as_a_string_but_would_migrate_it(prisma, recipe, db):
    db.run('CREATE TABLE "Event" (id ulid PRIMARY KEY DEFAULT gen_ulid())')
    command, ask = prisma(recipe("prisma-ulid"))
    old = "01ARZ3NDEKTSV4RRFFQ69G5FAV"
    made, found, later = ask(f"""
        await prisma.event.create({{ data: {{ id: "{old}" }} }});
        return [
            await prisma.event.create({{ data: {{}} }}),
            await prisma.event.findUnique({{ where: {{ id: "{old}" }} }}),
            await prisma.event.findMany({{ where: {{ id: {{ gt: "{old}" }} }} }}),
        ];""")
    assert db.column('SELECT id::text FROM "Event" ORDER BY 1') == [old, made["id"]]
    assert (found, later) == ({"id": old}, [made])
    assert 'Unsupported("ulid")' in command("pull", "--print")
    with pytest.raises(RuntimeError, match="cast from `ulid` to `Text`"):
        command("push")


@pytest.mark.both_editions
def test_postgraphile_starts(node, db, place):
    db.run("CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT gen_snowflake())")
    fields = node(f"""
        import pg from "pg"; import graphile from "postgraphile";
        const pool = new pg.Pool({json.dumps(place)});
        const schema = await graphile.createPostGraphileSchema(pool, "public");
        console.log(JSON.stringify(Object.keys(schema.getQueryType().getFields())));
        await pool.end();""")
    assert "allOrders" in fields
