"""Tables that are not graphs, filters, and ids of several columns."""

import datetime
import decimal
import operator
import random
import uuid

import pyarrow as pa
import pytest
from pyarrow import parquet

from bulkstep.comm.group import Comm
from bulkstep.comm.world import world
from bulkstep.commands.safeguards import refuse_to_overwrite
from bulkstep.errors import InputError, OutputError
from bulkstep.io.batches import ReadReport
from bulkstep.io.detection.known_ids import KnownIds
from bulkstep.io.frames import record_ids
from bulkstep.io.options import ReadOptions
from bulkstep.io.reading import read_edges, read_vertices
from bulkstep.io.table_files import open_table
from bulkstep.io.vertex_files import open_vertices

LINKS = "Type,from,to,Status Code,Follow\nlink,a,b,200,True\nimage,a,c,200,False\nlink,b,d,404,true\nlink,d,e,,\n"


def rows_of(path, headings=None, comm=None, **options):
    with open_table(path, ReadOptions(**options), comm or Comm(), headings or ()) as table:
        return [row for batch in table.batches(headings) for row in batch.to_pylist()]


def test_text_cells_keep_their_spelling(tmp_path):
    (tmp_path / "t.csv").write_text('id,zip,,note\n1,007,x,"a,b"\nid,zip,,note\n2,1.0,y\n')
    assert rows_of(tmp_path / "t.csv") == [
        {"id": "1", "zip": "007", "column3": "x", "note": "a,b"},
        {"id": "2", "zip": "1.0", "column3": "y", "note": ""},
    ]
    assert rows_of(tmp_path / "t.csv", ["ZIP"], where=["id>1"]) == [{"zip": "1.0"}]


def test_named_columns_find_the_header(tmp_path):
    (tmp_path / "t.csv").write_text("cookie,email\nc,\n,e\n")
    assert rows_of(tmp_path / "t.csv", ["email"]) == [{"email": ""}, {"email": "e"}]


def read_typed_parts():
    rows = [row for own in world().allgather(rows_of("parts", ["n", "id", "day"], world())) for row in own]
    assert rows == [{"n": 1, "id": "a", "day": "1"}, {"n": 2**40, "id": "b", "day": "2"}]
    with open_table("parts", ReadOptions(), world()) as table:
        assert table.schema == pa.schema({"id": pa.string(), "n": pa.int64(), "day": pa.string()})
        names = [name for batch in table.vertices(id="day+id") for name in batch.names.to_pylist()]
    assert [name for own in world().allgather(names) for name in own] == ["1:a", "2:b"]


def test_typed_parts_are_matched_by_name_on_any_ranks(tmp_path, on_ranks):
    for day, table in enumerate([{"id": ["a"], "n": pa.array([1], pa.int32())}, {"n": [2**40], "id": ["b"]}], 1):
        (tmp_path / "parts" / f"day={day}").mkdir(parents=True)
        parquet.write_table(pa.table(table), tmp_path / "parts" / f"day={day}" / "part.parquet")
    on_ranks(3, read_typed_parts, cwd=tmp_path)


@pytest.mark.parametrize(
    ("conditions", "targets"),
    [
        (["Type=link"], "bde"),
        (["type == 'link'", "Status Code < 400"], "b"),
        (["Status Code=200.0"], "bc"),
        (["Status Code='200.0'"], ""),
        (["Status Code!=200"], "de"),
        (["Status Code="], "e"),
        (["4>=404"], "d"),
        (["Follow=true"], "bd"),
        (["to~^[cd]"], "cd"),
        (["to!~[cd]"], "be"),
        (["to>c"], "de"),
    ],
)
def test_where(read_file, conditions, targets):
    result = read_file(LINKS, where=conditions)
    assert "".join(target for _, target in result["edges"]) == targets
    assert result["vertices"] == sorted({end for edge in result["edges"] for end in edge})
    assert result["dropped_rows"] == 4 - len(targets)


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("Kind=link", "no column 'Kind' for --where; the columns are 'Type'"),
        ("Type", "COLUMN OP VALUE"),
        ("Type<3", "line 2: --where compares 'Type' with a number, not 'link'"),
        ("to~(", "--where 'to~('"),
        ("Type=link and to=b", "once for each"),
    ],
)
def test_a_condition_that_cannot_be_tested(read_file, condition, words):
    assert words in read_file(LINKS, where=[condition])["error"]


def test_a_filter_that_keeps_nothing_says_what_it_saw(read_file):
    said = read_file(LINKS, where="Type=Link")["descriptions"]
    assert "--where kept no row. Among the first values, 'Type' has 'link', 'image'" in said


@pytest.mark.slow
def test_times_compare_as_in_python(read_file):
    rng = random.Random(0)
    zones = [None, datetime.UTC, datetime.timezone(datetime.timedelta(hours=-5, minutes=-30))]
    noon = datetime.datetime(2024, 2, 29, 12)
    times = [
        (noon + datetime.timedelta(hours=rng.randint(-14, 14))).replace(tzinfo=rng.choice(zones)) for _ in range(60)
    ]
    texts = [time.isoformat(rng.choice("T "), rng.choice(["minutes", "auto", "microseconds"])) for time in times]
    content = "from,to,ts\n0,0,\n" + "".join(f"{n},0,{text}\n" for n, text in enumerate(texts))
    for zone in zones:
        bound = noon.replace(tzinfo=zone)
        comparable = [time if zone and time.tzinfo else time.replace(tzinfo=zone) for time in times]
        for sign, compare in ("<", operator.lt), (">=", operator.ge), ("=", operator.eq):
            kept = sorted(int(source) for source, _ in read_file(content, where=f"ts{sign}{bound}")["edges"])
            assert kept == [n for n, time in enumerate(comparable) if compare(time, bound)]


@pytest.mark.parametrize("cell", ["1289241912", "01/02/2024", "2023-02-29", "2024-01-01T25:00"])
def test_what_is_no_time_is_a_bad_row(read_file, cell):
    content = f"from,to,ts\np,q,2010-11-08 18:45:11.123456789 UTC\nq,r,{cell}\n"
    assert "line 3: --where compares 'ts' with a time" in read_file(content, where="ts<'2013-01-01'")["error"]
    assert read_file(content, where="ts<2013-01-01", skip_bad_rows=True)["edges"] == [["p", "q"]]


def test_where_on_uuids_and_dates(tmp_path):
    keys = [uuid.UUID(int=0xABC), None, uuid.UUID(int=0xABD)]
    table = {"id": [0, 1, 2], "key": pa.array([key and key.bytes for key in keys], pa.uuid())}
    parquet.write_table(
        pa.table(table | {"day": [datetime.date(2024, 1, n) for n in (1, 2, 3)]}), tmp_path / "t.parquet"
    )
    key = str(keys[0]).upper()
    expected = {f"key={key}": [0], f"key!={key}": [1, 2], "key=": [1], "key~d$": [2], "day>2024-01-02 06:00": [2]}
    for condition, ids in expected.items():
        assert [row["id"] for row in rows_of(tmp_path / "t.parquet", ["id"], where=condition)] == ids


def test_a_dropped_row_has_no_faults(read_file):
    result = read_file("from,to,kind,weight\na,b,x,1\na,,y,none\n", where="kind=x", weighted=True)
    assert result["edges"] == [["a", "b", 1]]


def test_conditions_agree_with_python_in_text_and_parquet(tmp_path):
    rng = random.Random(0)
    kinds = {
        "small": [-1, 0, 7],
        "large": [2**60, 2**60 + 1, 2**60 + 2],
        "real": [0.1, 0.9, 2.5],
        "money": [decimal.Decimal(text) for text in ("0.10", "2.00", "10.25")],
        "day": [datetime.date(2020, month, 1) for month in (1, 2, 11)],
    }
    columns = {"id": list(range(40))} | {name: rng.choices([*own, None], k=40) for name, own in kinds.items()}
    table = pa.table(columns)
    parquet.write_table(table.set_column(3, "real", table["real"].cast(pa.float32())), tmp_path / "t.parquet")
    lines = [",".join("" if cell is None else str(cell) for cell in row) for row in zip(*columns.values(), strict=True)]
    (tmp_path / "t.csv").write_text("\n".join([",".join(columns), *lines]))
    signs = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, ">=": operator.ge}
    for name, (_, bound, _) in kinds.items():
        for sign, compare in signs.items():
            passes = [sign == "!=" if value is None else compare(value, bound) for value in columns[name]]
            for file in "t.csv", "t.parquet":
                rows = rows_of(tmp_path / file, ["id"], where=[f"{name}{sign}{bound}"])
                assert [int(row["id"]) for row in rows] == [n for n in range(40) if passes[n]], (file, name, sign)


def test_ids_of_several_columns_never_merge(read_file):
    parts = ["", ":", "\\", "a", "\\:", ":\\"]
    pairs = [(f"x{first}", f"{second}y") for first in parts for second in parts]
    names, _ = record_ids(list(zip(*pairs, strict=True)), ReadOptions(), Comm())
    assert len(set(names.to_pylist())) == len(pairs)
    result = read_file("a,b,c,d\nx:y,z,k,1\nx,y:z,k,2\n", columns=("a+b", "3+4"))
    assert result["edges"] == [["x:y\\:z", "k:2"], ["x\\:y:z", "k:1"]]
    assert read_file("a+b,c\n1,2\n", columns=("a+b", "c"))["edges"] == [["1", "2"]]


def test_edge_columns_travel_with_the_rows_that_are_kept(tmp_path):
    (tmp_path / "g.csv").write_text(LINKS)
    options = ReadOptions(edge_columns=["status code"], where=["Type=link"])
    (edges,) = read_edges(tmp_path / "g.csv", options, Comm(), ReadReport())
    assert edges.columns.to_pydict() == {"status code": ["200", "404", ""]}


def vertices_beside(folder, edges, *locations, bipartite=False, **options):
    (folder / "g.csv").write_text(edges)
    known = KnownIds(report=(report := ReadReport()))
    list(known.watching(read_edges(folder / "g.csv", ReadOptions(bipartite=bipartite), Comm(), report)))
    batches = read_vertices(locations, ReadOptions(**options), Comm(), known)
    return [str(name) for batch in batches for name in batch.names.tolist()]


LINKED = "source_dataset_l,source_dataset_r,unique_id_l,unique_id_r\ncrm,shop,1,2\n"


def chain_of(first, last):
    return "".join(f"{number},{number + 1}\n" for number in range(first, last))


@pytest.mark.parametrize(
    ("edges", "table", "names"),
    [
        ("source,target\nc-1,s-2\n", "unique_id,id\n1,c-1\n2,s-2\n3,s-3\n", ["c-1", "s-2", "s-3"]),
        ("10,20\n", "row,code,age\n1,10,20\n2,20,30\n3,30,40\n", ["10", "20", "30"]),
        ("/a,/b\n", "Address,Title\n/a,Home\n/b,B\n/c,C\n", ["/a", "/b", "/c"]),
        ("p,q\n", "1,p\n2,q\n3,r\n", ["p", "q", "r"]),
        ("1,2\n", "9\n", ["9"]),
        ("clerk,boss,n\np,r,1\nq,r,1\n", "login,boss,n\np,r,1\nq,r,1\nz,r,1\n", ["p", "q", "z"]),
        ("1,2\n2,3\n", '"","id"\n"1",3\n"2",1\n"3",8\n', ["3", "1", "8"]),
        ("21,22\n22,23\n", "id,floor\n21,23\n70,21\n71,22\n", ["21", "70", "71"]),
        ("pin,pin2\n5,7\n", "code,pin\n5,9\n7,5\n", ["9", "5"]),
        ("0,1\n", ",name,height\n0,Ann,1.6\n1,Bo,1.8\n", ["0", "1"]),
        ("1,2\n2,3\n", "person,partner\n1,3\n2,9\n3,1\n", ["1", "2", "3"]),
        ("New York,San Jose\n", "New York\nSan Jose\nLas Vegas\n", ["New York", "San Jose", "Las Vegas"]),
        ("id,name\nname,x\n", "name\nx\nz\n", ["name", "x", "z"]),
        (LINKED, "unique_id,source_dataset\n1,crm\n1,shop\n", ["crm:1", "shop:1"]),
        ("unique_id_l,unique_id_r\n1,2\n", "unique_id,source_dataset\n1,crm\n3,crm\n", ["1", "3"]),
    ],
)
def test_the_id_column_is_the_one_that_matches_the_edges(tmp_path, edges, table, names):
    (tmp_path / "v.csv").write_text(table)
    assert vertices_beside(tmp_path, edges, tmp_path / "v.csv") == names


@pytest.mark.parametrize(
    ("edges", "table", "words"),
    [
        ("source,target\nc-1,s-2\n", "id,city\n1,Oslo\n", "--vertex-column"),
        (LINKED, "unique_id\n1\n", "as in crm="),
        (LINKED, "unique_id\n1\n2\n", "as in NAME=.*where NAME is crm or shop"),
        ("1,2\n2,3\n", ",code\n1,3\n2,8\n3,9\n", "Ids may be in column 1, 'code'. Say --vertex-column COLUMN"),
        ("1,2\n2,3\n", ",id\n1,7\n2,8\n3,9\n", "only number the rows"),
        ("1,2\n2,3\n", "row,code\n1,3\n2,1\n3,9\n", "only number the rows"),
        ("pin,pin2\n1,2\n2,3\n", "id,pin\n1,3\n2,1\n3,9\n", "only number the rows"),
        ("21,22\n", "id,age\n7,21\n9,22\n", "none of its columns"),
        (chain_of(100, 130), "case,account\n7,103\n2,120\n", "not clear.*'case', 'account'"),
        (chain_of(1, 30), "case,account\n7,13\n52,20\n", "not clear.*'case', 'account'"),
        pytest.param(chain_of(1000, 9000), "case,account\n707,8998\n202,8990\n", "'case', 'account'", id="unsampled"),
        ("TP53,MDM2\n", "gene\nTP53\nMDM2\n", "--vertex-column gene"),
    ],
)
def test_a_table_that_matches_no_edge_is_refused(tmp_path, edges, table, words):
    (tmp_path / "v.csv").write_text(table)
    with pytest.raises(InputError, match=words):
        vertices_beside(tmp_path, edges, tmp_path / "v.csv")


@pytest.mark.parametrize(
    ("edges", "table"),
    [
        ("userId,itemId\n1,1\n1,2\n", "title,item_id\nDawn,1\nDusk,3\n"),
        (":START_ID(User),:END_ID(Film)\n1,1\n1,2\n", "film:ID(Film),title\n1,Dawn\n3,Dusk\n"),
    ],
)
def test_a_heading_tells_the_side(tmp_path, edges, table):
    (tmp_path / "v.csv").write_text(table)
    assert vertices_beside(tmp_path, edges, tmp_path / "v.csv", bipartite=True) == ["2:1", "2:3"]


def test_a_key_that_comes_late_is_not_lost_in_silence(tmp_path):
    (tmp_path / "v.jsonl").write_text('{"id": 1, "kind": "shop"}\n' * 150 + '{"id": 2, "city": "Oslo"}\n')
    with open_vertices(tmp_path / "v.jsonl", ReadOptions(), Comm(), headings=["kind"]) as table:
        assert sum(len(batch.names) for batch in table.vertices(["kind"])) == 151
    late = pytest.raises(InputError, match="line 151: the key 'city'")
    with open_vertices(tmp_path / "v.jsonl", ReadOptions(), Comm()) as table, late:
        list(table.vertices(["kind"]))


def test_a_name_before_the_file_is_the_first_part_of_its_ids(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "crm.csv").write_text("city,unique_id\nOslo,1\nLima,a:b\n")
    (tmp_path / "year=1").mkdir()
    (tmp_path / "year=1" / "v.csv").write_text("shop:2\n")
    assert vertices_beside(tmp_path, LINKED, "crm=crm.csv", "year=1") == ["shop:2", "crm:1", "crm:a\\:b"]
    with open_vertices("crm=crm.csv", ReadOptions(), Comm()) as table:
        assert (table.schema.names, table.id_headings) == (["city", "unique_id"], ["unique_id"])
        (batch,) = table.vertices(["city"])
    assert batch.columns.to_pydict() == {"city": ["Oslo", "Lima"]}
    with pytest.raises(OutputError, match="replace the input crm"):
        refuse_to_overwrite(["crm=crm.csv"], ["crm.csv"], Comm())


def test_a_table_of_a_few_vertices_may_miss_every_known_id(tmp_path):
    known = KnownIds(pa.array([f"G{number}" for number in range(0, 20_000)]))
    (tmp_path / "v.csv").write_text("Gene,Note\nG1,x\nG3,y\n")
    assert next(read_vertices(tmp_path / "v.csv", ReadOptions(), Comm(), known)).names.to_pylist() == ["G1", "G3"]


def test_the_report_of_a_named_table_counts_its_attributes_as_used(tmp_path):
    (tmp_path / "v.csv").write_text("id,name,age\n1,Ann,30\n")
    with open_vertices([f"crm={tmp_path}/v.csv"], ReadOptions(), Comm()) as table:
        list(table.vertices(["name"]))
    assert table.report.descriptions[0].endswith("'id' ('age' not used)")
