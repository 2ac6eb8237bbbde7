"""Queries as the input, in DuckDB, SQLite and a real PostgreSQL; and queries on the result."""

import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_postgresql import dbapi
from harness import COMMAND, command, environment, read_csv

import bulkstep
from bulkstep.cli import command_line
from bulkstep.io.databases import rows_of
from bulkstep.io.query import Query

PASSWORD = "s3cr%2Ft-w0rd"  # as a URL spells it
CHAIN = "select i as source, i + 1 as target, i % 3 as kind, 'v' || i as name from range(150000) t(i)"


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def edges_of(graph):
    return [tuple(row.values()) for row in graph.edges().to_arrow().to_pylist()]


def answer_to(sql, database=None, **settings):
    return pa.concat_tables(rows_of(Query(sql, database, **settings))).to_pydict()


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], env=environment(), capture_output=True, text=True)


def read_like_a_file():
    options = {"columns": ("name", "target"), "weight": "kind", "where": ["kind>0"]}
    from_query, from_file = bulkstep.read_graph(sql=CHAIN, **options), bulkstep.read_graph("chain.parquet", **options)
    assert from_query.num_edges == 100_000 and from_query.report.dropped_rows == 50_000
    assert from_query.edges().to_arrow().equals(from_file.edges().to_arrow())
    assert bulkstep.link(sql=CHAIN, id="name", on="kind").summary["largest"] == 50_000
    with pytest.raises(bulkstep.InputError, match="the query, row 140001: "):
        bulkstep.read_graph(sql=f"select nullif(source, 140000) as source, target from ({CHAIN})")
    with pytest.raises(bulkstep.InputError, match=r"sql failed: .*lost"):
        bulkstep.read_graph(sql=f"select source, if(source < 149000, 1, error('lo' || 'st')) target from ({CHAIN})")
    assert bulkstep.read_graph(sql=f"{CHAIN} where false").num_vertices == 0

    degrees = bulkstep.degree(from_file)
    answer = degrees.then("select in_degree, count(*) as n, count(*) as n from result group by all order by all")
    assert answer.to_arrow().to_pydict() == {"in_degree": [0, 1], "n": [100_000] * 2, "n_2": [100_000] * 2}
    assert degrees.then("from result where false").columns == degrees.columns
    with pytest.raises(bulkstep.InputError, match=r"then failed: .*absent"):
        degrees.then("select absent from result")


def test_a_query_is_a_table_like_any_other_on_any_ranks(on_ranks):
    pq.write_table(duckdb.sql(CHAIN).to_arrow_table(), "chain.parquet")
    read_like_a_file()
    on_ranks(3, read_like_a_file)


@pytest.mark.parametrize("connect", [sqlite3.connect, duckdb.connect])
def test_a_database_file_is_read_and_never_written(connect):
    name = "a #1?.db"
    with closing(connect(name)) as database:
        database.execute("create table t as select 1 as source, 2 as target union all select 3, 2")
        database.commit()
    before = Path(name).read_bytes()
    assert edges_of(bulkstep.read_graph(sql="select * from t", db=name)) == [(1, 2), (3, 2)]
    with pytest.raises(bulkstep.InputError, match=r"read-?only"):
        bulkstep.read_graph(sql="delete from t returning *", db=name)
    assert Path(name).read_bytes() == before


def test_a_program_that_has_the_sqlite_file_open_loses_no_commit():
    # The last connection to close removes the log, and the lock is how it knows of the others.
    count = "import sqlite3; c = sqlite3.connect('a.db'); print(*c.execute('select count(*) from t')); c.close()"
    with closing(sqlite3.connect("a.db", isolation_level=None)) as own:
        own.executescript("pragma journal_mode = wal; create table t as select 1 as a")
        assert answer_to("select a from t", "a.db") == {"a": [1]}
        assert run_python(count).stdout == "(1,)\n"
        own.execute("insert into t values (2)")
        assert run_python(count).stdout == "(2,)\n"


def test_a_program_that_has_the_duckdb_file_open_keeps_its_lock():
    with duckdb.connect("a.db"):
        with pytest.raises(bulkstep.InputError, match=r"has a\.db open already"):
            answer_to("select 1", "a.db")
        assert "lock" in run_python("import duckdb; duckdb.connect('a.db')").stderr


def test_sqlite_keeps_every_digit_of_a_column_that_mixes_types_or_asks_for_a_cast():
    with closing(sqlite3.connect("a.db")) as database:
        database.execute("create table t (a)")

    def column(*values):
        return answer_to(" union all ".join(f"select {value} as a" for value in values), "a.db")["a"]

    def last_of_many(early, last):
        numbers = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 70000)"
        values = answer_to(f"{numbers} select iif(i < 70000, {early}, {last}) as a from n", "a.db")["a"]
        assert len(values) == 70_000
        return values[-1]

    assert column(12345678, 1234567.891, 2.0, "null", "'x'") == ["12345678", "1234567.891", "2", None, "x"]
    assert column(1, 2.5) == [1, 2.5] and column(1, "'a'", "x'ff'") == [b"1", b"a", b"\xff"]
    assert last_of_many("null", "'x'") == "x" and last_of_many("'x'", 7) == "7" and last_of_many(0.5, 7) == 7
    assert answer_to("select a from t; -- It is empty.", "a.db") == {"a": []}
    for early, last in ("i", 2.5), ("i", "'x'"), (0.5, 2**53 + 1):
        with pytest.raises(bulkstep.InputError, match="column a mixes types"):
            last_of_many(early, last)
    with pytest.raises(bulkstep.InputError, match="integer overflow"):
        last_of_many("i", f"abs(i - 70000 - {2**63 - 1} - 1)")
    with pytest.raises(bulkstep.InputError, match="one statement"):
        answer_to("select 1; select 2", "a.db")


def test_duckdb_starts_no_more_threads_than_its_memory_can_serve():
    threads = "select current_setting('threads') as threads"
    assert answer_to(threads, memory=200 << 20) == {"threads": [1]}
    assert answer_to(threads, memory=1 << 40) == answer_to(threads)


def test_duckdb_draws_no_progress_bar_in_a_programs_output():
    sql = "select 1 as source, current_setting('enable_progress_bar')::int as target"
    code = f"import bulkstep; print(bulkstep.read_graph(sql={sql!r}).edges().to_arrow()['target'][0])"
    assert run_python(code).stdout == "0\n"


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({}, "either the input's files or a query"),
        ({"graphs": "g.csv", "sql": "select 1, 2"}, "not both"),
        ({"graphs": "g.csv", "db": "a.db"}, "--db is only for --sql"),
        ({"sql": "select 1, 2", "delimiter": ";"}, "--delimiter is for files"),
        ({"sql": "select 1 as a, 2 as a"}, "same name"),
        ({"sql": "select 1, 2", "db": "absent.db"}, "absent.db: no such file"),
        (
            {"sql": "select 1, 2", "db": "mysql://ann:secret@host/shop"},
            "^the query: --db takes a DuckDB or SQLite file",
        ),
        ({"sql": "select 1, 2, interval 1 day as wait"}, "wait is of the type interval"),
        ({"sql": "select 1, 2, [interval 1 day] as waits"}, "waits is of the type interval"),
        ({"sql": "select md5_number('a') as source, 2 as target"}, "source is of the type uhugeint"),
        ({"sql": "select 1 as source, ['101'::bit] as target"}, "target is of the type bit"),
        ({"sql": "select 1, 2", "db": __file__}, "is no database"),
        ({"sql": "from query"}, "--sql failed"),
    ],
)
def test_a_query_that_cannot_be_run_is_refused(keywords, words):
    with pytest.raises(bulkstep.InputError, match=words):
        bulkstep.read_graph(**keywords)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("sql", ["from g.csv", "-- Ann's edges\nfrom 'g.csv'", "from '~/g.csv'", "from '*.csv'"])
def test_no_output_replaces_a_file_that_a_query_reads(sql, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("g.csv").write_text("source,target\n1,2\n")
    with pytest.raises(bulkstep.OutputError, match="would replace the input"):
        command_line()(["degree", "--sql", sql, "--stats", "g.csv"], standalone_mode=False)
    assert Path("g.csv").read_text() == "source,target\n1,2\n"


PARTS = "'*/Ann''s (*'"


def write_in_parts(kind, first, last, suffix=""):
    """The last row lies beyond what DuckDB looks at: far into a file of text, or in a second Parquet file."""
    Path("day=1").mkdir()
    if kind == "parquet":
        for part, row in enumerate([first, last]):
            pq.write_table(pa.Table.from_pylist([row]), f"day=1/Ann's ({part}){suffix}")
        return
    spelled = json.dumps if kind == "json" else lambda row: " ".join(map(str, row.values()))
    header = [" ".join(first)] if kind == "csv" else []
    Path(f"day=1/Ann's (0){suffix}").write_text("\n".join([*header, *[spelled(first)] * 30_000, spelled(last), ""]))


@pytest.mark.parametrize(
    ("kind", "source", "weight"),
    [("csv", "007", 1), ("csv", "0x1F", 0.6), ("csv", 7, 1e-7), ("json", "007", 1.5), ("parquet", "-07", 0.6)],
)
def test_a_value_that_duckdb_would_change_is_refused_with_an_option_that_keeps_it(kind, source, weight):
    last = {"source": source, "target": 0, "a.b": weight}
    write_in_parts(kind, {"source": 1, "target": -2, "a.b": 1}, last)
    call = f"from read_{kind}({PARTS}" + (", delim = ' ' /* ) */, nullstr = '(none'" if kind == "csv" else "")
    with pytest.raises(bulkstep.InputError, match="would change its") as raised:
        answer_to(f"{call})")
    answer = answer_to(f"{call}, {str(raised.value).partition('the option ')[2]})")
    assert {column: cells[-1] for column, cells in answer.items()} == last | {"day": 1}


@pytest.mark.parametrize("kind", ["csv", "json", "parquet"])
def test_a_later_value_that_is_a_whole_number_all_the_same_passes(kind):
    write_in_parts(kind, {"source": 1, "weight": 1}, {"source": 2**53 + 1, "weight": -2.0})
    answer = answer_to(f"from read_{kind}({PARTS}" + (", delim = ' ')" if kind == "csv" else ")"))
    assert (answer["source"][-1], answer["weight"][-1]) == (2**53 + 1, -2)


def test_each_guess_at_a_file_is_checked_and_no_other_mention_of_it():
    Path("g.csv").write_text("a,b\n" + "1,1\n" * 30_000 + "007,0.6\n")
    for sql in [
        "FROM g.csv",
        'select * from range(1) r, "g.csv" g',
        "from range(1) join (select * from 'g.csv') on true",
        "create temp table g as from read_csv(['g.csv']); from g",
        "from read_csv('g.csv', types = {'a': 'varchar'})",
    ]:
        with pytest.raises(bulkstep.InputError, match=r"in 'g\.csv', DuckDB takes the column"):
            answer_to(sql)
    for sql in [
        "select b, 'g.csv' from read_csv('g.csv', all_varchar = true) -- from 'g.csv'",
        "select b from read_csv('g.csv', sample_size = -1) where 'g.csv' in ('', 'g.csv')",
        "create temp table g(a varchar, b double); copy g(a, b) from 'g.csv'; select b from g",
    ]:
        assert float(answer_to(sql)["b"][-1]) == 0.6


def test_no_part_of_a_password_in_a_query_is_quoted():
    sql = "select 'host=127.0.0.1 user=ann password=Sup3rSecretLongPassword123 dbname=warehouse_production', 1 frm x y"
    with pytest.raises(bulkstep.InputError, match="--sql failed") as raised:
        bulkstep.read_graph(sql=sql)
    assert "Password123" not in str(raised.value)


@pytest.mark.parametrize(
    "template",
    [
        "create secret (type s3, key_id 'ann', secret '{}')",
        "create secret (type http, bearer_token '{}')",
        "create secret (type postgres, password '{0} {0}')",
        "create secret (type s3 key_id 'ann' secret '{}')",
        "set s3_secret_access_key = '{}'",
        "attach 'a.db' (encryption_key '{}')",
        "attach 'user=ann password={0},{0} dbname=shop'",
        "attach 'user=ann password=''{0} {0}'' dbname=shop'",
        "attach 'postgresql://ann:{0}@{0}@127.0.0.1/shop?password={0}2'",
        "from 'https://127.0.0.1/a.csv?expires=1&signature={}'",
    ],
)
def test_every_kind_of_login_in_a_query_is_masked(template):
    sql = template.format("Hush")
    masked = Query(sql).without_password(sql)
    assert "Hush" not in masked and masked.startswith(template[:6])


def test_a_query_without_a_login_is_quoted_as_it_is():
    sql = "select token, password from 's3://logs/day?.csv' where token = 'e' and password is null"
    assert Query(sql).without_password(sql) == sql


class Server(NamedTuple):
    url: str
    process: subprocess.Popen

    def ask(self, sql):
        with dbapi.connect(self.url, autocommit=True) as connection, connection.cursor() as cursor:
            cursor.execute(sql)
            return cursor.fetchall()


@pytest.fixture
def server():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    if not found[-1] and not os.environ.get("CI"):
        pytest.skip("PostgreSQL is not installed")
    programs = Path(found[-1]).parent
    as_user = {"user": "nobody"} if os.geteuid() == 0 else {}  # It refuses to run as root.
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD.replace("%2F", "/"))
        if as_user:
            shutil.chown(folder, **as_user)
        setup = ["-D", "data", "-U", "ann", "--pwfile", "password", "--auth", "scram-sha-256", "--no-sync"]
        subprocess.run([programs / "initdb", *setup], cwd=folder, check=True, capture_output=True, **as_user)
        words = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        with subprocess.Popen(words, cwd=folder, stderr=subprocess.DEVNULL, **as_user) as process:
            is_ready = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
            wait_until(lambda: subprocess.run(is_ready).returncode == 0)
            yield Server(f"postgresql://ann:{PASSWORD}@127.0.0.1:{port}/postgres", process)
            process.send_signal(signal.SIGQUIT)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_postgresql_gives_the_values_that_it_holds(server):
    for ending in ";;", "; /* a note */", "; -- Ann's", "\n;\n":
        assert answer_to(f"select 1 as a{ending}", server.url) == {"a": [1]}
    for text in "';--'", "$$;--$$", "$x$;--$x$", "substr(E'\\';--', 2)":
        assert answer_to(f'select {text} as ";--";', server.url) == {";--": [";--"]}
    assert answer_to("select 4000000000::oid as a, -1 as b", server.url) == {"a": [4_000_000_000], "b": [-1]}
    with pytest.raises(bulkstep.InputError, match="target is of the type inet"):
        bulkstep.read_graph(sql="select 1 as source, array['127.0.0.1'::inet] as target", db=server.url)

    ends = "(values (1, '-infinity'), (2, '2020-01-01'), (3, '2030-01-01'), (4, 'infinity')) t(source, until)"
    for kind in "date", "timestamp", "timestamptz":
        sql = f"select source, 0 as target, until::{kind} from {ends}"
        assert edges_of(bulkstep.read_graph(sql=sql, db=server.url, where=["until>2024-01-01"])) == [(3, 0), (4, 0)]

    with dbapi.connect(server.url, autocommit=True) as connection, connection.cursor() as cursor:
        cursor.execute("create database western encoding 'LATIN1' locale 'C' template template0")
    western = server.url.removesuffix("postgres") + "western"
    assert answer_to("select chr(233) as a, length('é') as b", western) == {"a": ["é"], "b": [1]}


@pytest.mark.ranks
def test_postgresql_gives_its_rows_and_a_server_that_dies_midway_spoils_nothing(server):
    key = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    typed = f"select '{key}'::uuid as source, 7::numeric as target, 1.5::numeric as weight -- a note"
    assert edges_of(bulkstep.read_graph(sql=typed, db=server.url, weighted=True)) == [(key, "7", 1.5)]
    assert edges_of(bulkstep.read_graph(sql="select 1 as source, 2 as target;", db=server.url)) == [(1, 2)]
    with pytest.raises(bulkstep.InputError, match="target is of the type inet"):
        bulkstep.read_graph(sql="select 1 as source, '10.0.0.1'::inet as target", db=server.url)
    with pytest.raises(bulkstep.InputError, match="read-only"):
        bulkstep.read_graph(sql="create table t as select 1, 2", db=server.url)
    for url in server.url.replace("ann:", "bo:"), server.url.replace("w0rd", "w0rd%zz"):
        with pytest.raises(bulkstep.InputError, match="--sql failed") as raised:
            bulkstep.read_graph(sql="select 1, 2", db=url)
        assert "s3cr" not in str(raised.value) and "w0rd" not in str(raised.value)

    degree = ["degree", "--db", server.url, "-o", "out.csv", "--stats", "stats.json", "--ranks", "2", "--sql"]
    command(*degree, "select 1 as source, 2 as target")
    earlier = Path("out.csv").read_text()
    assert [row["in_degree"] for row in read_csv("out.csv")] == ["0", "1"]
    assert json.loads(Path("stats.json").read_text())["rows"] == {"read": 1, "dropped": 0, "skipped": 0}

    # Several batches of rows have come by the time that it stalls.
    stalling = "select i as source, i as target, pg_sleep(case i when 3000000 then 100 else 0 end)::text"
    words = [*COMMAND, *degree, f"{stalling} from generate_series(1, 3000001) i"]
    with subprocess.Popen(words, env=environment(), stderr=subprocess.PIPE, text=True) as run:
        sleepers = "select pid from pg_stat_activity where wait_event = 'PgSleep'"
        wait_until(lambda: server.ask(sleepers))
        os.kill(server.ask(sleepers)[0][0], signal.SIGKILL)
        server.process.send_signal(signal.SIGQUIT)
        said = run.stderr.read()
    error = json.loads(Path("stats.json").read_text())["error"]
    assert run.returncode == 1 and error["kind"] == "InputError" and f"bulkstep: {error['message']}" in said
    assert "--sql failed" in said and "s3cr" not in said and Path("out.csv").read_text() == earlier
