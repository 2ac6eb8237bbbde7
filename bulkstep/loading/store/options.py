"""What options mean on a store: what they would have meant beside the import's own, on the original files."""

from dataclasses import asdict, fields, replace
from pathlib import Path

from bulkstep.errors import InputError
from bulkstep.io.options import ReadOptions
from bulkstep.loading.cleaning import Cleaning
from bulkstep.loading.store.manifest import Manifest
from bulkstep.wording import flag

_ABOUT_EDGES = ("weighted", "negative_weights", "undirected", "edge_columns")


def check_reading(store: Path, manifest: Manifest, reading: ReadOptions) -> None:
    asked = [reading.edge_columns] if isinstance(reading.edge_columns, str) else reading.edge_columns
    if missing := [name for name in asked if name.partition("=")[0] not in manifest.edge_columns]:
        raise InputError(f"{store} holds no edge column {missing[0]!r}: import the graph again with --edge-columns")
    allowed = (*_ABOUT_EDGES, "bipartite") if manifest.bipartite else _ABOUT_EDGES
    for field in fields(reading):
        if field.name not in allowed and (value := getattr(reading, field.name)) != field.default:
            cure = "say --weighted for the weights that it holds" if field.name == "weight" else "give it to import"
            given = "--no-header" if field.name == "header" and not value else flag(field.name)
            raise InputError(f"{store} is a stored graph, already parsed, so {given} does not apply: {cure}")


def remaining_cleaning(
    store: Path, manifest: Manifest, asked: Cleaning, weighted: bool, adds_vertices: bool
) -> Cleaning:
    """The part of `asked` that the import has not done. It is refused where it is too late to do it."""
    done = manifest.cleaning
    rest = Cleaning(**{name: value for name, value in asdict(asked).items() if value != getattr(done, name)})
    rest = replace(
        rest, mirror=(asked.mirror or done.mirror) if rest.undirected else None, keep_lightest=asked.keep_lightest
    )
    if (weighted or rest.min_weight is not None) and not manifest.weighted:
        raise InputError(f"{store} holds no weights: import the graph again with --weighted or --weight COLUMN")

    filters, dropped = rest.min_weight is not None, done.duplicates == "drop"
    lowers = rest.min_weight is not None and done.min_weight is not None and rest.min_weight < done.min_weight
    wants_other_repeat = asked.keep_lightest != done.keep_lightest and (
        asked.keep_lightest or asked.duplicates == "drop"
    )
    too_late = [
        ("min_weight", "a lower --min-weight", lowers),
        ("mirror", "--min-weight", filters and done.undirected and done.mirror is not None),
        ("duplicates", "--min-weight", filters and dropped and done.keep_lightest),
        ("undirected", "another --mirror", weighted and done.undirected and asked.mirror not in (None, done.mirror)),
        ("duplicates", "--undirected with weights", weighted and dropped and rest.undirected),
        ("duplicates", "--undirected with edge columns", bool(manifest.edge_columns) and dropped and rest.undirected),
        ("duplicates", f"keeping the {_kept(asked)} of repeats", weighted and dropped and wants_other_repeat),
        ("self_loops", "another --self-loops", done.self_loops != "keep" and rest.self_loops != "keep"),
        ("self_loops", "--min-weight", done.self_loops == "add" and filters),
        ("self_loops", "--duplicates drop", done.self_loops == "add" and rest.duplicates == "drop"),
        ("self_loops", "--vertices", done.self_loops == "add" and adds_vertices),
    ]
    for option, wish, is_too_late in too_late:
        if is_too_late:
            spelled = _spelled(option, getattr(done, option))
            raise InputError(f"{store} was imported with {spelled}, which rules out {wish}: import it again without")
    return rest


def combined_cleaning(done: Cleaning, rest: Cleaning) -> Cleaning:
    keeps_lightest = (done if done.duplicates == "drop" else rest).keep_lightest
    return replace(replace(done, **rest.chosen), keep_lightest=keeps_lightest)


def as_options(cleaning: Cleaning, weighted: bool) -> str:
    """Spell the cleaning as the options that a user would type."""
    chosen = cleaning.chosen
    if chosen.pop("keep_lightest", False) and "duplicates" in chosen:
        chosen["duplicates"] = "drop (keeping the lightest)"
    return " ".join(
        _spelled(name, value) for name, value in ({"weighted": True} | chosen if weighted else chosen).items()
    )


def _kept(cleaning: Cleaning) -> str:
    return "lightest" if cleaning.keep_lightest else "heaviest"


def _spelled(name: str, value: object) -> str:
    return flag(name) if value is True else f"{flag(name)} {value}"
