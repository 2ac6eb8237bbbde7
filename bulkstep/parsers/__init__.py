"""GraphChi's parsers toolkit: raw text to numbered edge lists, under GraphChi's file names and in its formats.

Each parser takes its input files, its own options, and those of `Run`. It streams: only distinct names are kept.
"""

from bulkstep.parsers.aggregate import aggregate_edges
from bulkstep.parsers.count import count_values
from bulkstep.parsers.ids import parse_adjacency, parse_ids
from bulkstep.parsers.ips import parse_ips
from bulkstep.parsers.tokens import parse_tokens
from bulkstep.parsers.twitter import parse_tweets

__all__ = [
    "aggregate_edges",
    "count_values",
    "parse_adjacency",
    "parse_ids",
    "parse_ips",
    "parse_tokens",
    "parse_tweets",
]
