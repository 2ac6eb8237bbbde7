"""Which of a table's columns are used, and for what: by the user's word, by the first part, or by evidence."""

from collections.abc import Sequence

from bulkstep.errors import InputError
from bulkstep.io.detection import cells, headings
from bulkstep.io.detection.ends import choose_ends
from bulkstep.io.detection.fragments import refuse_fragments
from bulkstep.io.detection.headings import headed, is_position
from bulkstep.io.detection.preview import Preview
from bulkstep.io.file_layout import FileLayout
from bulkstep.io.options import ReadOptions
from bulkstep.io.request import Request
from bulkstep.io.values import ids
from bulkstep.io.values.conditions import parse_condition
from bulkstep.io.values.weights import uses_decimal_comma
from bulkstep.wording import counted, quoted

DATASET = "source_dataset"  # Splink's name for the table that a record came from
DIRECTIONS = {"directed": False, "undirected": True, "mutual": True}  # Gephi's words, and which go both ways


def table_layout(format: str, preview: Preview, request: Request) -> FileLayout:
    """Choose the columns. The format adds what it knows about the file itself."""
    options = request.options
    layout = FileLayout(format=format, is_table=True, header=preview.header, width=preview.width)
    layout.constants = {key: value for key, value in request.constants.items() if key not in preview.header}

    def find(heading: str, option: str) -> int:
        return find_column(layout, heading, option, preview)

    weight_option = "--query-weight" if request.kind == "query" else "--weight"
    weight = find(options.weight, weight_option) if options.weight else headed(layout.headings, "weight")
    layout.ids = _given_ids(layout, preview, request) or _ids_by_evidence(layout, preview, request, weight)
    if options.weighted or options.weight:
        layout.weight = _default_weight(layout, preview, request) if weight is None else weight
    elif request.kind == "query":
        layout.weight = weight
    layout.tested = [find(parse_condition(condition).heading, "--where") for condition in options.where]
    layout.carried = {name: find(heading, "--edge-columns") for name, heading in _edge_columns(options).items()}
    layout.spellings = ids.spellings(preview, layout, request)
    numbers = [
        column
        for column in (layout.weight, *layout.tested, *layout.carried.values())
        if _is_stored_text(preview, column)
    ]
    samples = (cell for column in numbers if column is not None for cell in preview.column(column))
    layout.decimal_comma = bool(preview.delimiter) and uses_decimal_comma(samples, preview.delimiter)
    if request.kind == "edges" and not options.directed and not options.undirected:
        _obey_direction_column(layout, preview)
    layout.description = layout.columns_note = _describe(layout)
    return layout


def given_headings(request: Request) -> list[str]:
    """List the columns that the user asks for by name."""
    options = request.options
    tested = [parse_condition(condition).heading for condition in options.where]
    given = *request.given_ids, options.weight, *tested, *_edge_columns(options).values(), *request.headings
    return [heading for heading in given if heading and not all(map(is_position, heading.split("+")))]


def _edge_columns(options: ReadOptions) -> dict[str, str]:
    """Give each edge column's name and its heading. `NAME=COLUMN` renames one, or names one that has no header."""
    parts = (given.partition("=") for given in options.edge_columns)
    return {name: heading or name for name, _, heading in parts}


def find_column(layout: FileLayout, heading: str, option: str, preview: Preview | None = None) -> int:
    """Find a column by its 1-based position or its name."""
    if is_position(heading) and 1 <= int(heading) <= layout.width:
        return int(heading) - 1
    if (column := headed(layout.headings, heading)) is not None and heading:
        return column
    names = ", ".join(map(quoted, [name for name in layout.headings if name][:30]))
    known = names if layout.header else f"1 to {layout.width}" + f", and {names}" * bool(names)
    problem = f"there is no column {quoted(heading)} for {option}; the columns are {known}"
    if layout.header or preview is None:
        raise InputError(problem)
    raise preview.refusal(problem, "No header was found in them, so give the column's number")


def describe_again(layout: FileLayout) -> None:
    """Bring the description up to date, once other columns have been chosen."""
    before, _, after = layout.description.rpartition(layout.columns_note)
    layout.columns_note = _describe(layout)
    layout.description = before + layout.columns_note + after


def _describe(layout: FileLayout) -> str:
    names = layout.headings

    def label(column: int) -> str:
        return quoted(names[column]) if column < len(names) and names[column] else f"column {column + 1}"

    text = " -> ".join("+".join(map(label, parts)) for parts in layout.ids)
    if layout.weight is not None:
        return f"{text}, weights from {label(layout.weight)}"
    used = layout.stored_columns
    unused = [label(column) for column in range(min(layout.width, 100)) if column not in used]
    if len(unused) > 3:
        unused[3:] = ["..."]
    unweighted = ", unweighted" if len(layout.ids) == 2 else ""
    return f"{text}{unweighted} ({', '.join(unused)} not used)" if unused else text


def _is_stored_text(preview: Preview, column: int | None) -> bool:
    return column is not None and column < preview.width and column not in preview.typed


def _given_ids(layout: FileLayout, preview: Preview, request: Request) -> list[list[int]]:
    option = "--columns" if request.kind == "edges" else request.id_option
    chosen = [
        [find_column(layout, part, option, preview) for part in headings.parts_of(layout.headings, given)]
        for given in request.given_ids
    ]
    if len(chosen) == 2 and chosen[0] == chosen[1]:
        raise InputError("--columns takes two different columns, as in --columns source,target")
    return chosen


def _ids_by_evidence(layout: FileLayout, preview: Preview, request: Request, weight: int | None) -> list[list[int]]:
    names = layout.headings
    if inherited := _ids_of_first_part(layout, request):
        return inherited
    if request.kind != "edges":
        named = [column for column, name in enumerate(layout.header) if not headings.names_index(name)]
        free = [column for column in [*preview.index, *named] if column in named and column != weight]
        return [(headings.usual_ids(layout.header) or free or [0])[:1]]
    ends = headings.usual_ends(layout.header) or headings.usual_ends(names)
    if ends and headings.starts_series(layout.header, ends[0]):  # `id1,id2,id3` only number the columns.
        ends = None
    if ends and min(ends) >= layout.width >= 2:  # Folders such as `from=2020/to=2021` only say what the rows are about.
        ends = None
    if ends is None and layout.width < 2:
        raise preview.refusal(f"it has {counted(layout.width, 'column')}, and needs 2", "An edge has two ends")
    ends = ends or choose_ends(preview, weight)
    refuse_fragments(preview, ends)
    return _with_datasets(names, ends)


def _ids_of_first_part(layout: FileLayout, request: Request) -> list[list[int]] | None:
    """The files of one table have the same ends, matched by name if they have names."""
    first = request.first
    if first is None or not first.is_table:
        return None
    if first.headings == layout.headings:
        return first.ids
    if request.is_part and first.header and not layout.header and first.ids not in ([[0]], [[0], [1]]):
        raise InputError(f"it has no header, and does not fit that of the files before it: {_listed(first.header)}")
    if not first.header or not layout.header:
        return None
    wanted = [[first.headings[column] for column in parts] for parts in first.ids]
    found = [[column for name in names if (column := headed(layout.headings, name)) is not None] for names in wanted]
    if list(map(len, found)) == list(map(len, wanted)) and (len(found) < 2 or found[0] != found[1]):
        return found
    if (
        request.is_part
        and request.kind == "edges"
        and not all(headings.usual_ends(x.headings) for x in (first, layout))
    ):
        raise InputError(
            f"it does not fit the files before it: its columns are {_listed(layout.header)}, and theirs are "
            f"{_listed(first.header)}. Name only the files that hold edges"
        )
    return None


def _listed(header: Sequence[str]) -> str:
    return ", ".join(map(quoted, header[:8])) + ", ..." * (len(header) > 8)


def _with_datasets(names: list[str], ends: list[int]) -> list[list[int]]:
    """A record linker's ids are unique only within the table that each came from."""
    sides = [names[end][-2:].lower() if end < len(names) else "" for end in ends]
    datasets = [column for side in sides if (column := headed(names, DATASET + side)) is not None]
    if sides == ["_l", "_r"] and len(datasets) == 2:
        return [list(parts) for parts in zip(datasets, ends, strict=True)]
    return [[end] for end in ends]


def _default_weight(layout: FileLayout, preview: Preview, request: Request) -> int:
    """Without a name, the weights are in the third column, or wherever the first part has that one."""
    first = request.first
    if first and first.header and layout.header and first.weight is not None and first.weight < first.width:
        named = headed(layout.headings, first.headings[first.weight])
        if named is not None and named not in layout.name_columns:
            return named
    indexes = next((number for number, name in enumerate(layout.header) if not headings.names_index(name)), 0)
    third = 2 + (indexes if min(layout.name_columns) >= indexes else 0)
    if third in layout.name_columns:
        numeric = [
            n for n in range(layout.width) if n not in layout.name_columns and cells.are_numbers(preview.column(n))
        ]
        example = f", as in --weight {preview.option_value(numeric[-1:])}" if numeric else ""
        raise preview.refusal(
            "no column is named weight, and the usual place holds ids", f"Name the weights with --weight{example}"
        )
    if third >= layout.width and (layout.constants or not preview.delimiter):
        raise InputError("weights were asked for, and there is no column for them")
    return third


def _obey_direction_column(layout: FileLayout, preview: Preview) -> None:
    column = headed(layout.header, "type")
    if column is None or column in layout.name_columns or not _is_stored_text(preview, column):
        return
    stated = [cell.lower() for cell in preview.column(column) if cell]
    if stated and set(stated) <= DIRECTIONS.keys():
        layout.direction_column = column
        layout.undirected = DIRECTIONS[stated[0]]
