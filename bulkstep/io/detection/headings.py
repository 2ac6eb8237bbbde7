"""What the names of a table's columns say about them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from bulkstep.errors import InputError

# These are compared in lower case, without spaces and punctuation. Where a header holds several, the first here wins.
END_HEADINGS = [
    ("source", "target"),
    ("source", "destination"),
    ("source", "dest"),
    ("src", "dst"),
    ("src", "dest"),
    ("src", "tgt"),
    ("src", "trg"),
    ("from", "to"),
    ("origin", "destination"),
    ("origin", "dest"),
    ("parent", "child"),
    ("node1", "node2"),
    ("node_a", "node_b"),
    ("vertex1", "vertex2"),
    ("id1", "id2"),
    ("id_l", "id_r"),
    ("left_id", "right_id"),
    ("unique_id_l", "unique_id_r"),
    ("start_id", "end_id"),
    ("start_node", "end_node"),
    ("sender", "receiver"),
    ("sender", "recipient"),
    ("follower", "followee"),
    ("citing", "cited"),
    ("referring_page", "target"),
    ("protein1", "protein2"),
    ("subject", "object"),
    # Other languages have few words for the two ends. Pairs of very short words are left out, since they may be ids.
    *[("von", "nach"), ("quelle", "ziel"), ("start", "ziel"), ("van", "naar"), ("bron", "doel")],
    *[("de", "vers"), ("source", "cible"), ("origine", "destination"), ("départ", "arrivée")],
    *[("origen", "destino"), ("desde", "hasta"), ("origem", "destino"), ("de", "para"), ("origine", "destinazione")],
    *[("från", "till"), ("fra", "til"), ("źródło", "cel"), ("kaynak", "hedef")],
    *[("откуда", "куда"), ("источник", "цель"), ("起点", "终点"), ("源", "目标"), ("始点", "終点"), ("출발", "도착")],
]
VERTEX_HEADINGS = ["unique_id", "id", "vertex", "node", "record_id", "uuid", "guid", "uid", "name"]
SUFFIXES = ["", "id", "node", "node_id", "vertex", "name", "url", "page"]

# Two headings have one stem if they differ only in one of these pairs of words.
_ORDERED_MARKS = [
    *(pair for pair in END_HEADINGS if "".join(pair).isalpha()),
    *[("1", "2"), ("0", "1"), ("a", "b"), ("l", "r"), ("u", "v"), ("i", "j"), ("x", "y")],
    *[("left", "right"), ("first", "second"), ("start", "end"), ("init", "term"), ("pre", "post")],
    *[("send", "receive"), ("ego", "alter"), ("orig", "dest"), ("departure", "arrival")],
]
# These stay in the file's order. Knowledge graphs and graph theory mean opposite directions by head and tail.
_UNORDERED_MARKS = [("head", "tail"), ("home", "away"), ("winner", "loser"), ("bait", "prey"), ("caller", "callee")]
_THIRD_MARKS = {"2": "3", "1": "2", "b": "c", "v": "w", "y": "z", "second": "third"}

# A column whose name ends in one of these describes an edge or its ends.
_ATTRIBUTE = re.compile(
    "weight|score|value|val|count|rating|rank|cost|price|amount|length|size|distance|dist|capacity|degree|age|bytes"
    "|quantity|qty"
    "|prob|probability|frequency|freq|similarity|sign|time|timestamp|ts|date|datetime|year|month|day|hour|at|duration"
    "|lat|latitude|lon|lng|long|longitude|pos|position|coord|port|type|kind|label|class|feature|dataset|layer"
    "|relation|relationship|rel|predicate|interaction"
)
# People call a column of ids by such a word, and seldom a vertex.
_ENTITY = re.compile(
    "id|name|node|vertex|user|person|member|friend|author|actor|character|player|team|gene|protein|symbol|drug|word"
    "|term|item|product|customer|account|page|url|address|domain|city|country|station|entity|col|column|var|field"
    "|employee|manager|follower|following|package|dependency|link|paper|movie|company|group|tag|disease"
    "|teacher|student|mentor|mentee|advisor|advisee|boss|supervisor|buyer|seller|supplier|payer|payee|lender|borrower"
)
_TARGETS = {"target", "destination", "dest", "dst", "tgt", "trg", "to"}
# This finds the last word that does not just say "id", without its ending.
_NOUN = re.compile(
    r"(?:.*? )??([^\W\d]{3,}?)(?:er|or|ee|ed|ing)?s?(?: ?id| no| nr| key| code| number| idx| index| \d+)*"
).fullmatch


class StemPair(NamedTuple):
    """Two columns with names like `gene1` and `gene2`."""

    columns: list[int]
    stem: list[str]  # the words that the names share
    in_series: bool  # A third follows, as in `V1,V2,V3`, so the names only number the columns.


def bare(heading: str) -> str:
    """Neo4j's `:START_ID(Person)` and Neptune's `~from` are usual names too."""
    return re.sub(r"\(.*\)$|[ _.:~'-]", "", heading.lower().lstrip("#%"))


def words(heading: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+", heading)]


_USUAL_PAIRS = [[[bare(word + suffix) for word in pair] for suffix in SUFFIXES] for pair in END_HEADINGS]
_USUAL_IDS = [bare(word + suffix) for word in VERTEX_HEADINGS for suffix in SUFFIXES]
_USUAL_SOURCES = {source for spellings in _USUAL_PAIRS for source, _ in spellings}


def usual_pairs(header: Sequence[str]) -> list[list[int]]:
    """Find the columns of each usual pair. `from_id,to_id` and `from_name,to_name` are one pair, spelled twice."""
    names = list(map(bare, header))
    if _USUAL_SOURCES.isdisjoint(names):
        return []
    present = ([pair for pair in spellings if set(pair) <= set(names)] for spellings in _USUAL_PAIRS)
    return [list(map(names.index, spellings[0])) for spellings in present if spellings]


def usual_ends(header: Sequence[str]) -> list[int] | None:
    """A crawler writes Source and Destination together and, further on, the link's Target window."""
    found = usual_pairs(header)
    rivals = [ends for ends in found if ends[0] == found[0][0]]
    return min(rivals, key=lambda ends: abs(ends[1] - ends[0]), default=None)


def usual_ids(header: Sequence[str]) -> list[int]:
    """Find the columns with a usual name for a vertex's id, the likeliest first."""
    places = {bare(heading): column for column, heading in reversed(list(enumerate(header)))}
    return list(dict.fromkeys(places[name] for name in _USUAL_IDS if name in places))


def stem_pairs(header: Sequence[str]) -> list[StemPair]:
    """Find the pairs of names with one stem, from left to right."""
    families: dict[tuple[tuple[str, ...], ...], dict[str, int]] = defaultdict(dict)
    for column, heading in enumerate(header):
        own = words(heading)
        if len(own) == 1 and len(own[0]) > 3 and own[0][-1] in "ab":  # as in `genea`
            families[(own[0][:-1],), ()].setdefault(own[0][-1], column)
        for place, word in enumerate(own[:10]):
            families[tuple(own[:place]), tuple(own[place + 1 :])].setdefault(word, column)
    pairs = []
    for (before, after), members in families.items():
        stem = [*before, *after]
        for first, second in _ORDERED_MARKS + _UNORDERED_MARKS if len(members) > 1 else []:
            if first in members and second in members:
                columns = [members[first], members[second]]
                is_ordered = (first, second) in _ORDERED_MARKS and bool(stem or len(first) > 1)
                in_series = _THIRD_MARKS.get(second) in members or (first == "1" and "0" in members)
                if stem or not (first.isdigit() or first == "x"):
                    pairs.append(StemPair(columns if is_ordered else sorted(columns), stem, in_series))
    return sorted(pairs, key=lambda pair: sorted(pair.columns))


def starts_series(header: Sequence[str], column: int) -> bool:
    """Tell whether it and the next two are named like `V1,V2,V3`."""
    return any(pair.in_series and pair.stem and pair.columns == [0, 1] for pair in stem_pairs(header[column:][:3]))


def names_attribute(heading: str) -> bool:
    return any(_ATTRIBUTE.fullmatch(word) for word in words(heading)[-1:])


def names_entity(heading: str) -> bool:
    return any(_ENTITY.fullmatch(word) for word in words(heading)[-1:])


def says_id(heading: str) -> bool:
    return "id" in heading.lower() and words(heading)[-1:] == ["id"]


def names_target(heading: str) -> bool:
    return any(word in _TARGETS for word in words(heading)[:1])


def names_row(heading: str) -> bool:
    return words(heading) == ["id"] or not {"edge", "link", "index", "idx", "row", "no"}.isdisjoint(words(heading))


def noun(heading: str) -> str:
    return found[1] if (found := _NOUN(" ".join(words(heading[:100])))) else ""


def name_two_kinds(ends: Sequence[str]) -> bool:
    """Tell whether the names of two ends have different nouns, as `userId,movieId` has and `payer,payee` has not."""
    nouns = set(map(noun, ends)) - {"", "vertex"}  # That word names no kind.
    is_pair = usual_ends(ends) or stem_pairs(ends) or any(map(names_target, ends))
    return len(nouns) == 2 and not is_pair


def id_space(heading: str) -> str:
    """Give the `Person` of Neo4j's `:START_ID(Person)` or `name:ID(Person)`."""
    return found[1] if (found := re.search(r":(?:START_|END_)?ID\((.+)\)$", heading, re.IGNORECASE)) else ""


def name_alike(heading: str, end: str) -> bool:
    """Tell whether a column of another table is named for an edge's end."""
    return id_space(heading) == id_space(end) and bool(id_space(end) or (end and bare(heading) == bare(end)))


def names_index(heading: str) -> bool:
    """Tell whether it is what pandas calls an index that had no name."""
    return bool(re.fullmatch(r"|Unnamed: 0(\.\d+)*|__index_level_\d+__|__null_dask_index__", heading))


def headed(header: Sequence[str], heading: str) -> int | None:
    """Find a column by its name. If none matches exactly, letter case and a header's comment mark do not count."""
    if not isinstance(heading, str):
        raise InputError(f"name one column, as a string, and not {heading!r}")
    if heading in header:
        return header.index(heading)
    wanted = heading.strip().lower()
    plain = [(text if column else text.lstrip("#%")).strip().lower() for column, text in enumerate(header)]
    return plain.index(wanted) if wanted in plain else None


def is_position(heading: str) -> bool:
    return bool(re.fullmatch(r" *[0-9]{1,9} *", heading))


def parts_of(header: Sequence[str], given: str) -> list[str]:
    """Split `A+B`, unless a column has that very name."""
    return [given] if headed(header, given) is not None else [part.strip() for part in given.split("+")]


def distinct(headings: Sequence[str]) -> list[str]:
    """Give every column a name of its own."""
    names: dict[str, None] = {}
    for number, heading in enumerate(headings, 1):
        name = heading or f"column{number}"
        while name in names:
            name = f"{name}_{number}"
        names[name] = None
    return list(names)
