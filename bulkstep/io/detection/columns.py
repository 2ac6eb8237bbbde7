"""Which of a table's columns are used, and for what: by the user's word, by the first part, or by evidence."""

from collections.abc import Sequence
from dataclasses import replace

from bulkstep.errors import InputError
from bulkstep.io.detection import cells, headings
from bulkstep.io.detection.ends import choose_ends
from bulkstep.io.detection.fragments import refuse_fragments
from bulkstep.io.detection.headings import headed, is_position
from bulkstep.io.detection.preview import Preview
from bulkstep.io.detection.spellings import show_sides, spellings
from bulkstep.io.file_layout import Columns, Declared, FileLayout
from bulkstep.io.options import ReadOptions
from bulkstep.io.request import Request
from bulkstep.io.values.conditions import SHOWN_VALUES, parse_condition
from bulkstep.io.values.projection import BOTH_WAYS, DIRECTIONS
from bulkstep.io.values.weights import uses_decimal_comma
from bulkstep.wording import quoted

DATASET = "source_dataset"  # Splink's name for the table that a record came from


def table_layout(format: str, title: str, preview: Preview, request: Request) -> FileLayout:
    """Choose the columns, and see what they declare. The format adds what it knows about the file itself."""
    columns = _choose_columns(preview, request)
    stated = [] if columns.direction is None else cells.values(preview.column(columns.direction))
    is_by_evidence = request.kind == "edges" and not request.given_ids
    ends = [columns.headings[parts[-1]] for parts in columns.ids] if is_by_evidence else []
    spaces = list(map(headings.id_space, ends))
    declared = Declared(
        undirected=bool(stated) and BOTH_WAYS[stated[0].lower()],
        bipartite=all(spaces) and len(set(spaces)) == 2,
        id_spaces=spaces if all(spaces) else [],
        two_kinds=headings.name_two_kinds(ends) and all(_shows_integers(preview, end) for end in columns.of_ids),
    )
    return FileLayout(format=format, title=title, columns=columns, declared=declared)


def _shows_integers(preview: Preview, column: int) -> bool:
    own = cells.values(preview.ids(column)) if column < preview.width else []
    return not own or any(cells.are_integers([cell]) for cell in own)


def _choose_columns(preview: Preview, request: Request) -> Columns:
    options = request.options
    constants = {key: value for key, value in request.constants.items() if key not in preview.header}
    table = Columns(is_table=True, header=preview.header, width=preview.width, constants=constants)

    def find(heading: str, option: str) -> int:
        return find_column(table, heading, option, preview)

    weight_option = "--query-weight" if request.kind == "query" else "--weight"
    named = find(options.weight, weight_option) if options.weight else headed(table.headings, "weight")
    table = replace(table, ids=_given_ids(table, preview, request) or _ids_by_evidence(table, preview, request, named))
    weight = named if options.reads_weights or options.weight or request.kind == "query" else None
    if named is None and (options.weighted or (options.weights_if_any and _has_other_numbers(table, preview))):
        weight = _default_weight(table, preview, request)
    tested = [find(parse_condition(condition).heading, "--where") for condition in options.where]
    carried = {name: find(heading, "--edge-columns") for name, heading in _edge_columns(options).items()}
    numbers = (cell for column in (weight, *tested, *carried.values()) for cell in preview.stored_text(column))
    lists = list(filter(preview.holds_lists, table.of_ids)) if request.kind == "edges" else []
    has_own_ids = request.kind == "table" and table.of_ids[0] < table.width
    return replace(
        table,
        shows_sides=show_sides(preview.column(table.of_ids[0])) if has_own_ids else None,
        listed=lists[0] if len(lists) == 1 else None,
        spellings=spellings(preview, table.of_ids, request),
        weight=weight,
        weight_has_rivals=named is None and table.width > 3,
        decimal_comma=bool(preview.delimiter) and uses_decimal_comma(numbers, preview.delimiter),
        tested=tested,
        tested_cells=[_some_values(table, preview, column) for column in tested],
        carried=carried,
        direction=_direction_column(table, preview, request),
    )


def _some_values(table: Columns, preview: Preview, column: int) -> list[str]:
    own = preview.column(column) if column < table.width else [table.constants[table.headings[column]] or ""]
    return [cell[:100] for cell in dict.fromkeys(own)][:SHOWN_VALUES]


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


def find_column(table: Columns, heading: str, option: str, preview: Preview | None = None) -> int:
    """Find a column by its 1-based position or its name."""
    if is_position(heading) and 1 <= int(heading) <= table.width:
        return int(heading) - 1
    if (column := headed(table.headings, heading)) is not None and heading:
        return column
    known = [quoted(name) for name in table.headings if name][:30]
    if not table.header:
        known.insert(0, f"1 to {table.width}")
    problem = f"there is no column {quoted(heading)} for {option}; the columns are {', '.join(known)}"
    if table.header or preview is None:
        raise InputError(problem)
    raise preview.refusal(problem, "No header was found in them, so give the column's number")


def _given_ids(table: Columns, preview: Preview, request: Request) -> list[list[int]]:
    option = "--columns" if request.kind == "edges" else request.id_option
    chosen = [
        [find_column(table, part, option, preview) for part in headings.parts_of(table.headings, given)]
        for given in request.given_ids
    ]
    if len(chosen) == 2 and chosen[0] == chosen[1]:
        raise InputError("--columns takes two different columns, as in --columns source,target")
    return chosen


def _ids_by_evidence(table: Columns, preview: Preview, request: Request, weight: int | None) -> list[list[int]]:
    names = table.headings
    if request.first and (inherited := _ids_of_first_part(table, request.first.columns, request)):
        return inherited
    if request.kind != "edges":
        named = [column for column, name in enumerate(table.header) if not headings.names_index(name)]
        free = [column for column in [*preview.index, *named] if column in named and column != weight]
        return [(headings.usual_ids(table.header) or free or [0])[:1]]
    ends = choose_ends(preview, names, weight)
    if sum(map(preview.holds_lists, ends)) != 1:
        refuse_fragments(preview, ends)
    return _with_datasets(names, ends)


def _ids_of_first_part(table: Columns, first: Columns, request: Request) -> list[list[int]] | None:
    """The files of one table have the same ends, matched by name if they have names."""
    if not first.is_table:
        return None
    if first.headings == table.headings:
        return first.ids
    if request.is_part and first.header and not table.header and first.ids not in ([[0]], [[0], [1]]):
        raise InputError(f"it has no header, and does not fit that of the files before it: {_listed(first.header)}")
    if not first.header or not table.header:
        return None
    wanted = [[first.headings[column] for column in parts] for parts in first.ids]
    found = [[column for name in names if (column := headed(table.headings, name)) is not None] for names in wanted]
    if list(map(len, found)) == list(map(len, wanted)) and (len(found) < 2 or found[0] != found[1]):
        return found
    are_both_usual = headings.usual_ends(first.headings) and headings.usual_ends(table.headings)
    if request.is_part and request.kind == "edges" and not are_both_usual:
        raise InputError(
            f"it does not fit the files before it: its columns are {_listed(table.header)}, and theirs are "
            f"{_listed(first.header)}. Name only the files that hold edges"
        )
    return None


def _listed(header: Sequence[str]) -> str:
    listed = ", ".join(map(quoted, header[:8]))
    return f"{listed}, ..." if len(header) > 8 else listed


def _with_datasets(names: list[str], ends: list[int]) -> list[list[int]]:
    """A record linker's ids are unique only within the table that each came from."""
    sides = [names[end][-2:].lower() if end < len(names) else "" for end in ends]
    datasets = [column for side in sides if (column := headed(names, DATASET + side)) is not None]
    if sides == ["_l", "_r"] and len(datasets) == 2:
        return [list(parts) for parts in zip(datasets, ends, strict=True)]
    return [[end] for end in ends]


def _has_other_numbers(table: Columns, preview: Preview) -> bool:
    """Tell whether a column might hold weights. One number is enough, so that a bad cell is still reported as such."""
    indexes = {number for number, name in enumerate(table.header) if headings.names_index(name)}
    others = set(range(table.width)) - {*table.of_ids, *indexes, *preview.index}
    return any(cells.is_number(cell) for column in others for cell in cells.values(preview.column(column)))


def _default_weight(table: Columns, preview: Preview, request: Request) -> int:
    """Without a name, the weights are in the third column, or wherever the first part has that one."""
    first = request.first.columns if request.first else Columns()
    if first.header and table.header and first.weight is not None and first.weight < first.width:
        named = headed(table.headings, first.headings[first.weight])
        if named is not None and named not in table.of_ids:
            return named
    indexes = next((number for number, name in enumerate(table.header) if not headings.names_index(name)), 0)
    third = 2 + (indexes if min(table.of_ids) >= indexes else 0)
    if third in table.of_ids:
        numeric = [n for n in range(table.width) if n not in table.of_ids and cells.are_numbers(preview.column(n))]
        numbers = f"The numbers are in {preview.listed(numeric)}. " if numeric else ""
        problem = "no column is named weight, and the usual place holds ids"
        raise preview.refusal(problem, f"{numbers}Name the weights with --weight COLUMN")
    if third >= table.width and (table.constants or not preview.delimiter):
        raise InputError("weights were asked for, and there is no column for them")
    return third


def _direction_column(table: Columns, preview: Preview, request: Request) -> int | None:
    if request.kind != "edges" or request.options.directed or request.options.undirected:
        return None
    for heading, words in DIRECTIONS.items():
        if (column := headed(table.header, heading)) is not None and column not in table.of_ids:
            stated = {cell.lower() for cell in cells.values(preview.column(column))}
            if stated and stated <= words.keys():
                return column
    return None
