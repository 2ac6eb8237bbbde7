"""KONECT: an edge list below `% sym|asym|bip WEIGHTS` and, in most files, `% EDGES VERTICES VERTICES`."""

import re
from dataclasses import replace

from bulkstep.io.formats import edge_list
from bulkstep.io.layout import FileLayout
from bulkstep.io.options import ReadOptions
from bulkstep.io.text.head import Head

BANNER = re.compile(
    rb"% ?(?P<kind>sym|asym|bip)(?:[ \t]+[a-z]+)?[ \t]*[\r\n]+"
    rb"(?:% ?\d+[ \t]+(?P<left>\d{1,18})[ \t]+(?P<right>\d{1,18})[ \t]*[\r\n])?"
)


def judge(head: Head, options: ReadOptions) -> FileLayout:
    banner = BANNER.match(head.data)
    assert banner
    layout = edge_list.judge(head, replace(options, header=False, comments="%", delimiter=options.delimiter or " "))
    layout.description = f"KONECT {banner['kind'].decode()} {layout.description}"
    layout.undirected, layout.bipartite = banner["kind"] == b"sym", banner["kind"] == b"bip"
    if banner["left"] and layout.name_columns == [0, 1]:
        sides = [int(banner["left"]), int(banner["right"])]
        layout.shape, layout.empty = sides if layout.bipartite else [max(sides)] * 2, False
    return layout
