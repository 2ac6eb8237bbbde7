"""Lists of vertices: an id in each row, and in a query perhaps a weight after it."""

from dataclasses import replace

from bulkstep.io import columns
from bulkstep.io.layout import FileLayout
from bulkstep.io.options import ReadOptions
from bulkstep.io.text import dialect
from bulkstep.io.text.head import Head


def judge(head: Head, options: ReadOptions) -> FileLayout:
    sample = _best_sample(head, options)
    layout = dialect.layout_of(head, sample, 1, options, "vertices")
    if not options.is_query:
        return layout
    width = layout.width if layout.header else 2
    seconds = _weights(sample, 1)
    are_words = any(seconds) and not any(map(dialect.is_number, seconds))
    weight = columns.query_weight(layout.header, layout.name_columns, second_is_numeric=not are_words)
    if weight is None:
        return layout
    weights = _weights(sample, weight)
    comma = dialect.uses_decimal_comma(weights, sample.delimiter)
    if any(weights):
        chosen = columns.Columns(layout.name_columns, weight)
        layout.description = dialect.describe(sample, columns.describe(layout.header, width, chosen))
    return replace(layout, format="query", width=width, ragged=True, weight=weight, decimal_comma=comma)


def _weights(sample: dialect.Sample, column: int) -> list[str]:
    return [row[column].removeprefix("v") for row in sample.texts[sample.body.start :] if column < len(row)]


def _best_sample(head: Head, options: ReadOptions) -> dialect.Sample:
    """One column needs no delimiter, and then its spaces belong to the names."""
    for delimiter in dialect.candidates(head, options):
        sample = _sample(head, delimiter, options)
        seconds = _weights(sample, 1)
        if sample.header is not None and sample.width(1) == 1:
            continue
        if options.is_query and delimiter == " ":
            splits = any(map(dialect.is_number, seconds))
        else:
            splits = sample.consistency() == 1 or (delimiter != " " and 2 * len(seconds) >= max(len(sample.body), 1))
        if splits or options.delimiter:
            return sample
    return _sample(head, options.delimiter or "\t", options)


def _sample(head: Head, delimiter: str, options: ReadOptions) -> dialect.Sample:
    sample = dialect.sample_of(head, delimiter, options)
    sample.header = dialect.find_header(sample.texts, 1, options)
    if options.is_query and sample.header is not None:
        header = sample.texts[sample.header]
        # In a query, `a` or `a v2` above `b 1` is a row.
        weighs = len(header) > 1 and dialect.is_number(header[1].removeprefix("v"))
        if weighs and not columns.is_header(header, 1, options):
            sample.header = None
    return sample
