"""Ends and headers are chosen by evidence. Where there is too little, following the refusal's hint gives the graph."""

import re
import shlex
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import pytest

from bulkstep.io.detection import ends, header

PQR = [["p", "q"], ["q", "r"]]
NUMBERS = [["1", "2"], ["2", "3"]]
SOLD = [["p", "1"], ["p", "2"]]
PATH = [[str(number), str(number + 1)] for number in range(10, 30)]


def lines(rows):
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)


READ = {
    "a knowledge graph's names": ("subject\tpredicate\tobject\np\tis\tq\nq\tis\tr\n", PQR),
    "Neptune's names": ("~id,~from,~to,~label\n7,1,2,x\n8,2,3,x\n", NUMBERS),
    "Neo4j's names": (":TYPE,:END_ID(User),:START_ID(User)\nx,q,p\nx,r,q\n", PQR),
    "a title above integers": ("Links of 2020,\n1,2\n2,3\n2,3\n", [*NUMBERS, ["2", "3"]]),
    "names of ids without rows": ("userId,movieId\n", []),
    "names of ids below a title": ("Who,,What\nuserId,movieId,stars\n1,2,5\n3,4,5\n", [["1", "2"], ["3", "4"]]),
    "one pair spelled twice": ("to_id,from_id,to_name,from_name\n2,1,q,p\n3,2,r,q\n", NUMBERS),
    "two kinds that share no number": ("userId,movieId\n1,2\n3,4\n", [["1", "2"], ["3", "4"]]),
    "two kinds and their details": ("user_id,item_id,city,item_name\np,1,Ulm,Mug\np,2,Ulm,Hat\n", SOLD),
    "two kinds and a flag's id": ("user_id,item_id,status_id\n" + "p,1,7\np,2,7\n" * 2, sorted(SOLD * 2)),
    "one noun in two roles": ("payer_id,payee_id\n1,2\n2,3\n", NUMBERS),
    "Neo4j's two sides": (":START_ID(Person),:END_ID(Film)\n1,1\n", [["1:1", "2:1"]]),
    "one stem over few ids": ("pin2,pin1,n\n" + "2,1,5\n3,2,5\n" * 5, sorted(NUMBERS * 5)),
    "words in two columns named like attributes": ("class,layer,note,more\np,q,1,x\nq,r,2,y\n", PQR),
    "versions before a kind": ("1.1,1.2,x\n1.2,1.3,y\n", [["1.1", "1.2"], ["1.2", "1.3"]]),
    "three numbers": (
        lines([n, *edge] for n, edge in enumerate(PATH)),
        sorted([str(n), e[0]] for n, e in enumerate(PATH)),
    ),
    "a list of targets": ('{"id": 1, "knows": [2]}\n{"id": 2, "knows": [3]}\n{"id": 3, "knows": []}\n', NUMBERS),
    "one stem": ("gene1,gene2\np,q\nq,r\n", PQR),
    "one stem, further on": ("Year,Team B,Team A\n1990,q,p\n1991,r,q\n", PQR),
    "one stem with directions": ("start_time,end_time,to_dock,from_dock\n5,6,q,p\n7,8,r,q\n", PQR),
    "one stem above ids of its shape": ("Gene1,Gene2\nTrp53,Mdm2\n", [["Trp53", "Mdm2"]]),
    "ids with one stem": ("user1,user2\nuser3,user4\n", [["user1", "user2"], ["user3", "user4"]]),
    "ids like usual names": ("node1,node2\nnode2,node3\n", [["node1", "node2"], ["node2", "node3"]]),
    "genes with one stem": ("BRCA1,BRCA2\nATM,MYC\n", [["ATM", "MYC"], ["BRCA1", "BRCA2"]]),
    "attributes with one stem": ("a,b,score1,score2\np,q,1,2\nq,r,3,4\n", PQR),
    "R's default names": ('"V1","V2"\nATL,JFK\n', [["ATL", "JFK"]]),
    "pandas' default names": (",0,1\n0,p,q\n1,q,r\n", PQR),
    "an edge between the header's names": ("p,q,w\np,q,1\np,q,w\nq,r,2\n", PQR),
    "names of ids": ("owner_id,itemId\np,q\nq,r\n", PQR),
    "names over dates": ("a,b,c\np,q,2020-01-01\nq,r,2020-01-02 10:00:00\n", PQR),
    "an odd weight in the first row": ("pp qq ?x\nqq pp 1\n", [["pp", "qq"], ["qq", "pp"]]),
    "a header behind a mark": ("#Entry\tGene A\tGene B\n8\t1\t2\n9\t2\t3\n", NUMBERS),
    "head and tail behind a mark": ("#tail\thead\tn\np\tq\t1\nq\tr\t2\n", PQR),
    "a header in a comment": ("# time, target, source\n5,2,1\n6,3,2\n", NUMBERS),
    "a mark before the header": ("~ tail head ;\n1 2 ;\n2 3 ;\n", NUMBERS),
    "an index saved twice": (",Unnamed: 0,a,b\n0,0,1,2\n1,1,2,3\n", NUMBERS),
    "R's row names": ('"a" "b" "w"\n"1" "p" "q" 1\n"2" "q" "r" 2\n', PQR),
    "a path with weights": (lines([*edge, 5 + n % 9] for n, edge in enumerate(PATH)), PATH),
    "a path with weights and times": (lines([*edge, 1, 900 + n] for n, edge in enumerate(PATH)), PATH),
    "a table of parents": ("id,boss,name\n1,2,Ann\n2,3,Bo\n", NUMBERS),
    "ratings": ("user,genre,rating\n1,x,2\n2,x,1\n3,y,3\n", [["1", "x"], ["2", "x"], ["3", "y"]]),
    "words that start other formats": ("graph theory\ndl n\n", [["dl", "n"], ["graph", "theory"]]),
    "a kind after the ends": ("p q x\nq r x\n", PQR),
    "pipes": ("Person.id|Person.id|since\n1|2|2001\n2|3|2002\n", NUMBERS),
    "pipes before other delimiters": ("1|2|a, b\n2|3|c, d\n", NUMBERS),
    "pipes inside ids": ("sp|1|a sp|2|b\n", [["sp|1|a", "sp|2|b"]]),
    "pipes between names with spaces": ("p a|q b\nq b|r c\n", [["p a", "q b"], ["q b", "r c"]]),
    "pipes between names with commas": ("p, a|q, b\nq, b|r, c\n", [["p, a", "q, b"], ["q, b", "r, c"]]),
    "pipes inside ids that meet": ("p|q q|r\nq|r r|p\n", [["p|q", "q|r"], ["q|r", "r|p"]]),
    "pipes inside one end": ("p sp|Q1|a\nq sp|Q2|b\n", [["p", "sp|Q1|a"], ["q", "sp|Q2|b"]]),
    "pipes after the ends": ("p q x|y\nr s x|z\n", [["p", "q"], ["r", "s"]]),
    "a loop among negative ids": ("1 -2\n-1 -1\n", [["-1", "-1"], ["1", "-2"]]),
    "words that touch no other": (
        "ann bob\ncy di\ndi ed\ned cy\n",
        [["ann", "bob"], ["cy", "di"], ["di", "ed"], ["ed", "cy"]],
    ),
    "an odd weight under a header": ("from,to,km\nx,y,far\np,q,1\nq,r,2\n", [*PQR, ["x", "y"]]),
    "names in German": ("Nach;Von\nBonn;Ulm\n", [["Ulm", "Bonn"]]),
    "names in Chinese": ("起点,终点\n北京,上海\n", [["北京", "上海"]]),
    "names in single quotes": ("'from','to'\n'p','q'\n", [["'p'", "'q'"]]),
    "Markdown": ("| from | to |\n|:---|---|\n| p | q |\n| q | r |\n", PQR),
    "a rule under unknown names": ("one  two\n---  ---\np    q\nq    r\n", PQR),
    "coordinates": ('"[0, 0]","[0, 1]"\n"[0, 1]","[0, 0]"\n', [["[0, 0]", "[0, 1]"], ["[0, 1]", "[0, 0]"]]),
    "ids with thousands separators": ("1\t2\n2\t1,000\n", [["1", "2"], ["2", "1,000"]]),
    "double colons": ("1::2::5::978\n2::3::4::979\n", NUMBERS),
    "double colons around text": ('a:b::"c::d"\n', [["a:b", "c::d"]]),
    "double colons inside ids": ("std::a std::b\n", [["std::a", "std::b"]]),
    "an empty last field": ("p,q,\nq,r,x\n", PQR),
    "exponents with all their digits": ("1E+00,2.00e+00\n2,1.2345678e+07\n", [["1", "2"], ["2", "12345678"]]),
    "R's short numbers": ("1e+05,p\n2,1e+05\np,1e5\n", [["1e+05", "p"], ["2", "1e+05"], ["p", "1e5"]]),
    "three zeros on every id": ("1.000,2.000\n2.000,3.000\n", NUMBERS),
    "a thousand with a point": ("3,2\n2,1.000\n", [["2", "1.000"], ["3", "2"]]),
    "whole numbers": ("1,2.0\n2,3.00\n", NUMBERS),
    "NumPy's whole numbers": (f"{1:.18e} {2:.18e}\n{2:.18e} {3:.18e}\n", NUMBERS),
    "versions": ("1.0,1.1\n2.0,1.0\n", [["1.0", "1.1"], ["2.0", "1.0"]]),
    "Namibia": ("NA,US\nUS,None\n", [["NA", "US"], ["US", "None"]]),
    "counts on two lines": ("3\n2\n1 2\n2 3\n", NUMBERS),
    "counts on one line": ("3 2\n1 2 5\n2 3 5\n", NUMBERS),
    "counts as wide as the rows": ("3 6\n" + "1 2\n2 3\n" * 3, sorted(NUMBERS * 3)),
    "an edge that is no counts": ("3 7\n" + "1 2\n2 3\n" * 3, sorted([*NUMBERS * 3, ["3", "7"]])),
    "an edge that matches by chance": ("3 2\n1 2\n2 3\n", [*NUMBERS, ["3", "2"]]),
    "a labelled matrix": (",p,q,r\np,0,1,0\nq,0,,2.5\nr,0,NA,0.0\n", PQR),
    "a matrix with a named corner": ("who,r,q,p\np,0,1,0\nq,1,0,0\nr,0,0,0\n", PQR),
    "a matrix without its empty rows": ("who\tq\tr\tz\nq\t\t1\t\nr\t\t\t\np\t1\t\t\n", PQR),
    "a matrix below a title": ("Links of 2020\n\n,p,q,r\np,0,1,0\nq,0,0,1\nr,0,0,0\n", PQR),
    "R's matrix": ('"1" "2" "3"\n"1" 0 1 0\n"2" 0 0 1\n"3" 0 0 0\n', NUMBERS),
    "a matrix of two sides": (",x,y,z\np,1,0,0\nq,0,0,1\n", [["1:p", "2:x"], ["1:q", "2:z"]]),
}

# The content, a phrase of the refusal, and the edges that its first hint gives.
# Where the hint has only placeholders, the user's answer follows.
ASKED = {
    "a relation": ("p\tis\tq\nq\tis\tr\n", "share no id", PQR),
    "a relation between strangers": (
        lines([f"Al_{a}", "livesIn", f"Los_{b}"] for a, b in ["AB", "CD"]),
        "holds words",
        [["Al_A", "Los_B"], ["Al_C", "Los_D"]],
        "1,3",
    ),
    "a name for each edge": ("1 red 2\n2 blue 3\n3 pink 1\n", "share no id", [*NUMBERS, ["3", "1"]]),
    "row numbers": ("1,p,q\n2,q,r\n", "numbers the rows", PQR),
    "numbered edges": ("edge,one,other\n0,1,2\n1,2,3\n", "numbers the rows", NUMBERS),
    "numbered roads": (lines([n, *edge, 0.5] for n, edge in enumerate(PATH)), "numbers the rows", PATH),
    "a time first": ("2020-01-01,p,q\n2020-01-02,q,r\n", "column 1 does not seem", PQR),
    "an arrow": ("1 -> 2\n", "column 2 does not seem", NUMBERS[:1], "1,3"),
    "a tag first": (lines(["e", *edge] for edge in PATH), "share no id", PATH),
    "a time in seconds first": (lines([1000 + 20 * n, *e, "3B"] for n, e in enumerate(PATH)), "no id", PATH, "2,3"),
    "two links of a turn": ("turn_id,node_id,in_link_id,out_link_id\n7,50,1,2\n9,50,2,3\n", "the same", NUMBERS, "3,4"),
    "three kinds of id": ("order_id,user_id,item_id\n70,1,2\n71,2,3\n", "a third", NUMBERS, "user_id,item_id"),
    "three kinds of thing": ("order,customer,product\n70,1,2\n71,2,3\n", "a third", NUMBERS, "customer,product"),
    "names without rows": ("user,film,rating\n", "unlike", []),
    "two usual pairs": ("from,to,source,target\n1,2,7,8\n2,3,8,9\n", "two usual pairs", NUMBERS, "from,to"),
    "a target first": ("target,regulator,n\nq,p,1\nr,q,2\n", "'target' would be the source", PQR),
    "a first row with a word for an end": ("Source,Sink\nAnn,Bo\n", "unlike", [["Ann", "Bo"]]),
    "half a usual pair": ("to,weight,by\nq,1,x\nr,2,y\n", "would be the source", [["x", "q"], ["y", "r"]], "by,to"),
    "times that share numbers": (
        "deal,account,party,start,end\n2,1,2,1,1\n4,2,3,2,2\n" + "".join(f"{n},1,2,{n},{n}\n" for n in range(5, 9)),
        "one stem",
        sorted(NUMBERS + NUMBERS[:1] * 4),
        "account,party",
    ),
    "titles and a bar between the ends": (
        "DIRECTED\tcites\nNO_FEATURES\n7\tp:1\t|\tp:2\n3\tp:2\t|\tp:3\n9\tp:4\t|\tp:2\n",
        "numbers the rows",
        [["p:1", "p:2"], ["p:2", "p:3"], ["p:4", "p:2"]],
    ),
    "two kinds of id": (
        "userId,movieId\n" + "1,500\n" * 200 + "500,7\n",
        "two kinds",
        [["1:1", "2:500"]] * 200 + [["1:500", "2:7"]],
    ),
    "two kinds among words": ("user,book,n\n1,2,5\n2,3X,5\n", "two kinds", [["1:1", "2:2"], ["1:2", "2:3X"]]),
    "a mixed column of directions": ("from,to,directed\np,q,true\nq,r,false\n", "line 3", PQR),
    "a first row in capitals": ("Hier,Dort\np,q\nq,r\np,q\n", "unlike", [PQR[0], *PQR]),
    "a first row that touches no other": (
        "hier,dort\n" + "oak,elm\n" * 19 + "elm,ash\n",
        "unlike",
        [["elm", "ash"], *[["oak", "elm"]] * 19],
    ),
    "a kind first": ("friend,p,q\nfriend,q,r\n", "share no id", PQR),
    "names with spaces": ("the year,the payer,the payee\n1990,p,q\n1990,q,r\n", "column 1", PQR),
    "a first row unlike the rest": ("buyer,good\nC-1,P-7\nC-2,P-7\n", "unlike", [["C-1", "P-7"], ["C-2", "P-7"]]),
    "a first row of names for things": ("Person,Friend\nAnn,Bo\n", "unlike", [["Ann", "Bo"]]),
    "a first row of opposites": ("Winner,Loser\nAnn,Bo\n", "unlike", [["Ann", "Bo"]]),
    "pipes or blanks": ("p a|q b\nr c|s d\n", "whether pipes", [["p a", "q b"], ["r c", "s d"]]),
    "a pipe in the second word": (
        "New York|Boston\nSan Diego|Reno\n",
        "whether pipes",
        [["New York", "Boston"], ["San Diego", "Reno"]],
    ),
    "a pipe in the first word": (
        "Boston|New York\nSan Diego|Reno\n",
        "whether pipes",
        [["Boston", "New York"], ["San Diego", "Reno"]],
    ),
    "words above letters": ("hier,dort\np,q\nq,r\np,q\n", "unlike", [PQR[0], *PQR]),
    "units above numbers": ("from,to,length\nid,id,km\n1,2,5\n2,3,7\n", "units", NUMBERS),
    "types above text": ("from,to,length\nstring,string,double\np,q,5\nq,r,7\n", "units", PQR),
    "units in brackets": ("from,to\n(name),(name)\np,q\nq,r\n", "units", PQR),
    "a closing row": ("1 2\n2 3\n" * 60 + "-1 -1\n", "mark the end", sorted(NUMBERS * 60)),
    "counts and a closing row": ("3 6\n" + "1 2\n2 3\n" * 3 + "-1 -1\n", "mark the end", sorted(NUMBERS * 3)),
    "neighbours after a tab": ("1\t2 3\n2\t3\n", "lists of ids", [["1", "2"], ["1", "3"], ["2", "3"]]),
    "a header or the only edge": ("gene1,gene2\n", "unlike", []),
    "a matrix without labels": ("0 1 0 0\n0 0 1 0\n0 0 0 0\n0 0 0 0\n", "like a matrix", NUMBERS),
    "a matrix under numbered names": (
        "id1,id2,id3,id4\n0,1,0,0\n" + "0,0,0,0\n" * 3,
        "like a matrix",
        [["id1", "id2"]],
    ),
    "a table of counts": ("plant,x,y,z\np,1,0,0\nq,0,0,4\n", "like a matrix", [["1:p", "2:x"], ["1:q", "2:z"]]),
    "columns of neighbours": ("id,pal1,pal2,pal3\n1,2,,\n2,3,,\n", "like an adjacency list", NUMBERS),
    "counts or an edge": ("4 3\n0 1\n1 2\n2 3\n", "may count", [["0", "1"], *NUMBERS]),
    "counts that are wrong": ("3\n9\n1 2\n2 3\n", "do not bear out", NUMBERS),
    "weights on some rows": ("1 2\n2 3 0.5\n2 3\n", "3 fields", [*NUMBERS, ["2", "3"]]),
    "a database's null": ("p\tq\nq\tr\nr\t\\N\n", "line 3", PQR),
    "a failed formula": ("from,to\np,q\nq,r\nr,#REF!\n", "line 4: #REF! stands for a missing id", PQR),
    "NA among integers": ("1,2\nNA,3\n2,3\n", "line 2", NUMBERS),
    "an empty end": ("p,q\nq,r\n,r\n", "line 3", PQR),
    "a mixed graph": ("Source,Target,Type\np,q,Directed\nq,r,Undirected\n", "line 3", PQR),
    "a dynamic network": ("% asym dynamic\n1 2 +1 5\n2 3 +1 6\n1 2 -1 7\n", "dynamic", NUMBERS),
}

FLAGS = {
    "--header": {"header": True},
    "--directed": {"directed": True},
    "--skip-bad-rows": {"skip_bad_rows": True},
    "--bipartite": {"bipartite": True},
}


def hinted_options(message):
    """Turn the first `say --option value` into the library's keywords."""
    typed = re.search(r"[Ss]ay ((?:--[-a-z]+(?: (?:'[^']*'|(?!if\b|or\b|--)[^\s.]+))? ?)+)", message)[1]
    words, options = shlex.split(typed), {}
    while words:
        if (flag := words.pop(0)) in FLAGS:
            options |= FLAGS[flag]
        else:
            value = words.pop(0)
            options[flag[2:]] = tuple(value.split(",")) if flag == "--columns" else value
    return options


@pytest.mark.parametrize(("content", "edges"), READ.values(), ids=READ)
def test_read_without_options(read_file, content, edges):
    result = read_file(content)
    assert result.get("edges") == edges, result


@pytest.mark.parametrize("case", ASKED.values(), ids=ASKED)
def test_the_hint_of_a_refusal_gives_the_graph(read_file, case):
    content, words, edges, *answer = case
    message = read_file(content)["error"]
    assert words in message and ("Say --columns FROM,TO" in message) == bool(answer), message
    filled_in = message.replace("FROM,TO", "".join(answer))
    assert read_file(content, **hinted_options(filled_in)).get("edges") == edges, message


def test_the_rank_count_changes_no_verdict(tmp_path, outcome, read_on_ranks):
    cases = []
    for number, (content, *_) in enumerate([*READ.values(), *ASKED.values()]):
        (tmp_path / f"{number}.txt").write_text(content)
        cases.append({"paths": [tmp_path / f"{number}.txt"], "block": max(5, len(content) // 7)})
    for case, result in zip(cases, read_on_ranks(3, cases), strict=True):
        assert result | {"shares": None} == outcome(**case) | {"shares": None}


def test_a_refusal_shows_the_rows_under_their_numbers(read_file):
    assert read_file("oak,is_a,tree\ntree,is_a,\x1b[0m\n")["error"].split("\n")[1:] == [
        "  1     2     3",
        "  oak   is_a  tree",
        "  tree  is_a  \\x1b[0m",
        "If they are columns 1 and 3, say --columns 1,3",
    ]


@pytest.mark.parametrize(
    "content", ["1 2\n1 3\n2 3 4\n", "1 2\n2 3 0.5\n3 4\n", "Rome Oslo\nNew York Pune\nLima Bern\n"]
)
def test_adjacency_is_not_suggested_where_it_would_be_wrong(read_file, content):
    assert "--format adjacency" not in read_file(content)["error"]


REFUSED = [
    ("the day user id friend id\n5 1 2\n", "6 words above 3 columns"),
    (",New.York,Rome,Oslo\nNew York,0,1,0\nRome,0,0,1\nOslo,0,0,0\n", "'New York' and 'New.York'"),
    ("1.0,2.0\n" * 200 + "2.5,3.0\n", "line 201: the id '2.5'"),
    ("from,to\n1,2\n1.23457E+11,2\n", "line 3: the id 1.23457E+11 may have been rounded"),
    ("from;to\nTP53;MDM2\nMDM2;2,31E+19\n", "line 3: the id 2,31E+19 may have been rounded"),
    ("1 2\n" * 200 + "2 1.23457e+06\n", "line 201: the id 1.23457e+06 may have been rounded"),
    ("1.0,2.0\n2.0,1.2345678901234568e+17\n", "line 2: the id 1.2345678901234568e+17 may have been rounded"),
    ("% asym unweighted\n% 3 3 3\n1 2\n2 3\n", "cut short"),
    (",p,q,r,note\np,0,1,0,x\nq,0,0,1,y\nr,0,0,0,z\n", "more than numbers"),
    (",p,q,r\np,0,1,0\nq,0,0,1\nr,0,0,0\nTotal,0,1,1\n", "sums"),
    ('from\tto\np\t"q\nand r"\n', "line 3"),
    ("// made by hand\ndigraph G {\na -> b\n}\n", "DOT"),
    ("(1,2)\n(2,3)\n", "its brackets"),
    ("('a', 'b')\n('b', 'c')\n", "its brackets"),
    ("[[1, 2], [2, 3]]", "its brackets"),
    ("p: q\nq: r\n", "followed by ':'"),
    ("1 2;\n3 4;\n", "followed by ';'"),
    ("1\t20,30\n2\t40\n", "lists of ids"),
    ("p\tq,r\nq\tr\nr\tp\n", "lists of ids"),
    ("0,0,1,2,2\n1,2,2,0,3\n", "each column may be an edge"),
    ("1;2\n2,3\n3,4\n4,5\n", "line 1: the row has 1 field"),
    ("3 2\n1 /home\n2 /shop\n3 /help\n1 2\n1 3\n", "list its vertices"),
    ('{"id": 1}\n', "1 column"),
    ('{"source": [1, 2], "target": [2, 3]}', "lists of ids"),
    ("dl n=2\ndata:\n0 1\n", "UCINET"),
    ("nodedef>name,label\np,x\n", "GDF"),
    ("p cnf 2 1\n1 -2 0\n", "'p cnf'"),
]


@pytest.mark.parametrize(("content", "words"), REFUSED)
def test_refused(read_file, content, words):
    options = {"columns": ("user", "friend")} if "words above" in words else {}
    assert words in read_file(content, **options)["error"]


def test_a_missing_end_leaves_the_other_a_vertex(read_file):
    result = read_file("child,parent,weight\n1,NULL,\n2,1,5\n,3,\n0,,\n", missing=["NULL", "", "0"], weighted=True)
    assert (result["edges"], result["vertices"]) == ([["1", "2", 5]], ["1", "2", "3"])
    assert read_file("1,NA\nNA,1\n", missing="NA", bipartite=True)["vertices"] == ["1:1", "2:1"]
    assert read_file("1,NULL\n", keep_word="NULL")["edges"] == [["1", "NULL"]]
    assert "--keep-word NULL" in read_file("1,\n2,NULL\n", missing="")["error"]
    assert "both name 'NA'" in read_file("1,2\n", missing="NA", keep_word="NA")["error"]
    lists = read_file("1 NA 2\nNA 3\n4 NA\n", format="adjacency", missing="NA")
    assert (lists["edges"], lists["vertices"]) == ([["1", "2"]], ["1", "2", "3", "4"])
    assert "line 2" in read_file("1 2 3\n#REF! 4 5\n2 1\n", format="adjacency")["error"]
    assert "line 2: NA" in read_file("1 2\n2 NA\n", format="adjacency")["error"]


FOLDERS = [
    ({"xaa": "w,target,source\n9,2,1\n", "xab": "8,3,2\n"}, {}, NUMBERS),
    ({"xaa": "b,a\n", "xab": "q,p\n", "xac": "r,q\n"}, {"columns": ("a", "b")}, PQR),
    ({"xaa": "one,two\np,q\n", "xab": "q,r\n"}, {"header": True}, PQR),
    ({"a/1": "to,from\n", "a/2": "q,p\n", "b/1": "from,to\n", "b/2": "q,r\n"}, {}, PQR),
    ({"1.csv": "payer,payee,n\np,q,1\n", "2.csv": "n,payee,payer\n1,r,q\n"}, {}, PQR),
    ({"1.csv": "from,to\np,q\n", "2.csv": "dst,src\nr,q\n"}, {}, PQR),
    ({"src=p/0.csv": "dst\nq\n", "src=q/0.csv": "dst\nr\n"}, {}, PQR),
    ({"day=1/0": "1 2\n2 3\n", "day=2/0": "5 6\n"}, {"where": "day<2"}, NUMBERS),
    ({"1.csv": "1.0,2.0\n", "2.csv": "2.0,2.5\n"}, {}, [["1.0", "2.0"], ["2.0", "2.5"]]),
    ({"edges.csv": "from,to\np,q\n", "nodes.csv": "id,age\np,3\n"}, {}, "nodes.csv: it does not fit"),
    ({"from=x/to=y/0.csv": "node1,node2\np,q\nq,r\n"}, {}, PQR),
    ({"from=2020/to=2021/0.csv": "1,2\n2,3\n"}, {}, NUMBERS),
    ({"1.csv": ":START_ID(A),:END_ID(B)\n1,1\n", "2.csv": ":START_ID(B),:END_ID(C)\n1,1\n"}, {}, "different kinds"),
    ({"xaa": "to,from,note\nq,p,x\n", "xab": "r,q\n"}, {}, "xab: it has no header"),
    ({"MD5SUMS": "f303b7d2  a.txt\n", "a.txt": "1 2\n"}, {}, "MD5SUMS and"),
]


def is_as_expected(result, expected):
    """`expected` is the edges, or a phrase of the refusal."""
    return expected in result.get("error", "") if isinstance(expected, str) else result.get("edges") == expected


def write_folder(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize(("files", "options", "expected"), FOLDERS)
def test_a_folder_is_one_table(tmp_path, outcome, files, options, expected):
    result = outcome([write_folder(tmp_path, files)], **options)
    assert is_as_expected(result, expected), result


@pytest.mark.slow
@pytest.mark.parametrize("module", [header, ends])
def test_every_rule_is_needed_and_documented(tmp_path, outcome, monkeypatch, module):
    """Without any one row of a table, some file that is read rightly is misread, or is asked the wrong question."""
    plain = [
        ({"g.txt": content}, {}, expected) for content, expected, *_ in [*READ.values(), *ASKED.values(), *REFUSED]
    ]
    cases = [(write_folder(tmp_path / str(n), files), *rest) for n, (files, *rest) in enumerate([*plain, *FOLDERS])]

    def holds(folder, options, expected):
        with suppress(IndexError):  # The later rules take it that there are two columns.
            return is_as_expected(outcome([folder], **options), expected)

    rules = module.RULES
    reached = []

    def noting(name):
        return lambda evidence: reached.append(name) or rules[name](evidence)

    monkeypatch.setattr(module, "RULES", {name: noting(name) for name in rules})
    decided = {name: [] for name in rules}  # Only these cases can miss a rule, since it passes the others on.
    for case in cases:
        reached.clear()
        if holds(*case):
            # A table is tried for each delimiter, and each try starts at its first row.
            tries = pairwise([*reached, next(iter(rules))])
            for name in {name for name, following in tries if following == next(iter(rules))}:
                decided[name].append(case)
    for name in rules:
        monkeypatch.setattr(module, "RULES", {other: rule for other, rule in rules.items() if other != name})
        assert not all(holds(*case) for case in decided[name]), name
    manual = (Path(__file__).parents[2] / "docs" / "input.md").read_text()
    assert re.search(".*".join(re.escape(f"\n| {name} |") for name in rules), manual, re.DOTALL)
