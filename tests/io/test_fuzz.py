"""Damaged files give an answer or an InputError, and the same one however they are cut and whichever reader runs."""

import random

import pytest

from bulkstep.io.formats import delimited

SAMPLES = {
    "integers.txt": b"# c\n1 2 3\n10 200 3\n12345678 4294967295 0\n7 123456789 1\n",
    "integers.csv": b"1,2,3,x\r\n10,200,3,y z\r\n99999999,5,6,z\r\n",
    "quotes.csv": b'Title\nfrom,to,weight\n"a,""b""",c,1\n"d\ne",f,2.5\n#g,h,3\nc,f,4\n',
    "words.tsv": b'a b\tc\t1\n"d"\t%C3\t0,5\ne\tf\t2\n',
    "networkx.txt": b"a b {}\nb c {'weight': 1, 'x': 2}\n",
    "lists.adj": b"1 2 3\n2\n3 1 2 4\n",
    "sparse.mtx": b"%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 5\n3 3 1\n",
    "dense.mtx": b"%%MatrixMarket matrix array real skew-symmetric\n3 3\n1\n0\n2\n",
    "mesh.graph": b"3 2 11\n1 2 5\n% c\n1 1 5 3 6\n1 2 6\n",
    "roads.gr": b"c x\np sp 3 2\na 1 2 5\na 2 3 6\n",
    "out.konect": b"% bip positive\n% 2 2 3\n1 3 1\n2 1 4\n",
}
PIECES = [*(bytes([byte]) for byte in b'\n\n\r\t ,,;""#%{}\'-.0019ac\0\xff'), b"\xef\xbb\xbf", "é".encode(), b"9" * 19]
OPTIONS = [
    {"weighted": True},
    {"weighted": True, "negative_weights": True},
    {"skip_bad_rows": True},
    {"bipartite": True},
    {"header": True},
    {"columns": ("3", "2")},
    {"comments": "a"},
    {"format": "counted-adjacency"},
    {"format": "metis"},
    {"format": "matrix-market"},
    {"format": "dimacs"},
]


def damaged(content, rng):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = rng.randrange(len(content) + 1)
        content[at : at + rng.choice([0, 0, 1, 1, 4, 99])] = b"".join(rng.choices(PIECES, k=rng.randrange(3)))
    return content


@pytest.mark.slow
@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_files(name, tmp_path, outcome, monkeypatch):
    rng, path, answers = random.Random(name), tmp_path / name, 0
    for _ in range(120):
        path.write_bytes(content := damaged(SAMPLES[name], rng))
        options = {key: value for chosen in rng.sample(OPTIONS, rng.randrange(3)) for key, value in chosen.items()}
        whole = outcome([path], **options)
        assert outcome([path], block=rng.randint(1, 20), **options) == whole, (content, options)
        with monkeypatch.context() as patch:
            patch.setattr(delimited, "integer_columns", lambda *_: None)
            patch.setattr(delimited, "regular_columns", lambda *_: None)
            assert outcome([path], **options) == whole, (content, options)
        answers += "error" not in whole
    assert answers
