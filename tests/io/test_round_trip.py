"""Seeded random graphs with awkward ids, written in every format and read back on any number of ranks."""

import csv
import gzip
import io
import random

import openpyxl
import pyarrow as pa
import pytest
from pyarrow import parquet

WORDS = [
    "0",
    "7",
    "007",
    "-0",
    "-3",
    "1e5",
    "NA",
    "null",
    "4294967296",
    str(2**63),
    "é",
    "語",
    "%C3%85",
    "/a#x",
    "=1+1",
]
PHRASES = [*WORDS, "a b", "a,b", "a;b", 'say "a"', '"', "#tag", "% off"]
PARAGRAPHS = [*PHRASES, " padded ", "a\nb", '\n"\n', "a\r\n# b\r\n", '",\n"', "1,2\n3,4\n" * 9]


def delimited(edges, rng, delimiter):
    text = io.StringIO(newline="")
    ending = rng.choice(["\n", "\r\n", "\r"])
    text.write(f'# a "comment{ending}')
    for row in [("Source", "Target", "Weight"), *edges]:
        careful = any(mark in f"{row[0]}{row[1]}" for mark in " \r\n") or rng.random() < 0.2
        quoting = csv.QUOTE_ALL if careful else csv.QUOTE_MINIMAL
        csv.writer(text, delimiter=delimiter, lineterminator=ending, quoting=quoting).writerow(row)
        text.write(ending * (rng.random() < 0.05))
    return text.getvalue().encode(rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"]))


def lines(rows, rng):
    ending, blank = rng.choice(["\n", "\r\n", "\r"]), rng.choice([" ", "\t", "  "])
    return "".join((row if isinstance(row, str) else blank.join(map(str, row))) + ending for row in rows).encode()


def neighbors(edges, vertex):
    return [edge[1:] for edge in edges if edge[0] == vertex]


def adjacency(edges, rng, counted):
    lists = {source: [target for target, _ in neighbors(edges, source)] for source, _, _ in edges}
    return lines([[source, *[len(targets)] * counted, *targets] for source, targets in lists.items()], rng)


def metis(edges, rng):
    rows = [[field for pair in neighbors(edges, str(vertex)) for field in pair] for vertex in range(1, 13)]
    rows.insert(rng.randrange(12), "% comment")
    return lines([[12, len(edges) // 2, 1], *rows], rng)


def columnar(edges, rng):
    file = io.BytesIO()
    table = pa.table(dict(zip(["src", "dst", "weight"], map(list, zip(*edges, strict=True)), strict=True)))
    parquet.write_table(table, file, row_group_size=rng.choice([3, 1000]))
    return file.getvalue()


def excel(edges, rng):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for row in [("from", "to", "weight"), *edges]:
        workbook.active.append(row)
    for cells in workbook.active.iter_rows(max_col=2):
        for cell in cells:
            cell.data_type = "s"
    workbook.save(file)
    return file.getvalue()


NUMBERED = [str(vertex) for vertex in range(1, 13)]
INTEGERS = [str(10**power + offset) for power in range(10) for offset in (-1, 0)]
MATRIX = "%%MatrixMarket matrix coordinate real general"
FORMATS = {
    "comma.csv": (PARAGRAPHS, lambda edges, rng: delimited(edges, rng, ",")),
    "semicolon.csv": (PARAGRAPHS, lambda edges, rng: delimited(edges, rng, ";")),
    "tab.tsv": (PHRASES, lambda edges, rng: delimited(edges, rng, "\t")),
    "words.txt": (WORDS, lines),
    "integers.txt": (INTEGERS, lines),
    "adjacency": (WORDS, lambda edges, rng: adjacency(edges, rng, counted=False)),
    "counted-adjacency": (WORDS, lambda edges, rng: adjacency(edges, rng, counted=True)),
    "matrix.mtx": (NUMBERED, lambda edges, rng: lines([MATRIX, [12, 12, len(edges)], *edges], rng)),
    "roads.gr": (NUMBERED, lambda edges, rng: lines([f"p sp 12 {len(edges)}", *[["a", *e] for e in edges]], rng)),
    "out.konect": (NUMBERED, lambda edges, rng: lines(["% asym positive", f"% {len(edges)} 12 12", *edges], rng)),
    "mesh.graph": (NUMBERED, metis),
    "table.parquet": (PARAGRAPHS, columnar),
    "book.xlsx": (PHRASES, excel),
}


def random_case(folder, name, rng):
    """How to read a random graph's files, and the edges and vertices that they hold."""
    names, write = FORMATS[name]
    folder.mkdir()
    edges = []
    for part in range(rng.choice([1, 1, 3])):
        own = [(*rng.choices(names, k=2), rng.choice([1, 20, 20, 0.25])) for _ in range(rng.randint(1, 40))]
        if write is metis:
            own = [edge for a, b, weight in own if a != b for edge in [(a, b, weight), (b, a, weight)]]
        content, packed = write(own, rng), write not in (columnar, excel) and rng.random() < 0.3
        (folder / f"{part}-{name}{'.gz' * packed}").write_bytes(gzip.compress(content) if packed else content)
        edges += own
    options = {"format": name} if "adjacency" in name else {"weighted": True}
    vertices = sorted(NUMBERED if names is NUMBERED else {end for edge in edges for end in edge[:2]})
    expected = sorted(list(edge[: 2 + ("weighted" in options)]) for edge in edges)
    return {"paths": [folder], "block": rng.choice([7, 50, 1000]), **options}, (expected, vertices)


@pytest.mark.parametrize("ranks", [1, 2, 3, 5])
def test_every_format_reads_back(ranks, tmp_path, outcome, read_on_ranks):
    rng = random.Random(ranks)
    made = [random_case(tmp_path / f"{turn}{name}", name, rng) for name in FORMATS for turn in range(6)]
    cases = [case for case, _ in made]
    results = read_on_ranks(ranks, cases) if ranks > 1 else [outcome(**case) for case in cases]
    for (case, expected), result in zip(made, results, strict=True):
        assert (result.get("edges"), result.get("vertices")) == expected, (case, result.get("error"))


def test_shares_are_equal_however_the_rows_are_stored(tmp_path, read_on_ranks):
    rows = [f"{number} {number + 1}\n".encode() for number in range(1000, 4000)]
    (tmp_path / "plain").write_bytes(b"".join(rows))
    (tmp_path / "packed").write_bytes(gzip.compress(b"".join(rows)))
    parquet.write_table(pa.table({"a": range(1000, 4000), "b": range(1001, 4001)}), tmp_path / "one-group")
    (tmp_path / "parts").mkdir()
    for part in range(300):
        (tmp_path / "parts" / f"{part}.gz").write_bytes(gzip.compress(b"".join(rows[part::300])))
    cases = [{"paths": [path], "block": 500} for path in ["plain", "packed", "one-group", "parts", "-"]]
    for result in read_on_ranks(3, cases, standard_input=gzip.compress(b"".join(rows))):
        assert result["edges"] == [row.decode().split() for row in rows]
        assert all(900 <= share <= 1100 for share in result["shares"])
