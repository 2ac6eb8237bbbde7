"""A store as the input of a run: its options checked, and its layouts taken from the cache where they are there."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.graph.partition import Partition
from bulkstep.io.batches import ReadReport
from bulkstep.io.detection.known_ids import KnownIds
from bulkstep.io.files.paths import STORE_SUFFIX, Locations, expand, is_store, listed, local_only, shown
from bulkstep.io.options import ReadOptions, SharedOptions
from bulkstep.io.remote.urls import is_url
from bulkstep.io.values.names import as_names
from bulkstep.loading.assembly import plan_assembly
from bulkstep.loading.attributes import ALL, Frame, VertexTables, choose_attributes, refuse_unknown_attributes
from bulkstep.loading.cleaning import Cleaning
from bulkstep.loading.encoding import LOADING
from bulkstep.loading.load import announce
from bulkstep.loading.store.attribute_files import attribute_bytes, read_attributes
from bulkstep.loading.store.cache import LayoutCache
from bulkstep.loading.store.manifest import Manifest, read_manifest
from bulkstep.loading.store.options import as_options, check_reading, combined_cleaning, remaining_cleaning
from bulkstep.loading.store.share import Share
from bulkstep.memory.budget import Budget
from bulkstep.memory.sizing import COLUMN_COPIES, RankSize, most_ghosts, running_bytes
from bulkstep.partitioners import Partitioner
from bulkstep.tables.joining import side_by_side
from bulkstep.tables.named_rows import NamedRows
from bulkstep.tables.spooled_rows import at_homes
from bulkstep.wording import joined

_SHARE_BYTES = 20  # for each vertex: where its row starts, and the routes to its home


def find_store(graphs: Locations, comm: Comm) -> Path | None:
    """The store that the inputs mean, if they mean one."""
    store = comm.on_first(_store_among, graphs)
    return Path(store) if store else None


def _store_among(graphs: Locations) -> str | None:
    paths = list(dict.fromkeys(expand(local_only(graphs))))
    urls = list(filter(is_url, listed(graphs)))
    if remote := next((url for url in urls if shown(url).rstrip("/").endswith(STORE_SUFFIX)), None):
        raise InputError(f"{shown(remote)}: a stored graph must be on a file system: copy it to one")
    store = next(filter(is_store, paths), None)
    if store and len(paths) + len(urls) > 1:
        other = shown(next(location for location in [*urls, *paths] if location != store))
        raise InputError(
            f"{store} is a stored graph, and cannot be read together with {other}: "
            "name it alone, or import all the original files at once"
        )
    return str(store) if store else None


def open_store(
    store: Path,
    vertices: Locations | Frame,
    attributes: Sequence[str] | None,
    reading: ReadOptions,
    asked: Cleaning,
    weighted: bool,
    partitioner: str | Partitioner,
    budget: Budget,
) -> tuple[Partition, Cleaning, ReadReport, pa.Table | None]:
    """`attributes` are columns of the store or else of `vertices`. None stands for all those of the store."""
    comm = budget.comm
    manifest = read_manifest(store, comm)
    weighted = weighted or (reading.weights_if_any and manifest.weighted)
    reading = replace(reading, weights_if_any=False)
    with comm.agreed():
        check_reading(store, manifest, replace(reading, **asdict(SharedOptions())) if vertices else reading)
        rest = remaining_cleaning(store, manifest, asked, weighted, bool(vertices))
        if weighted and manifest.negative_weights and not reading.negative_weights:
            raise InputError(f"{store} holds negative weights: drop them with --min-weight 0")
        stored = choose_attributes(manifest.attributes, ALL if attributes is None else attributes)
        if not vertices:
            refuse_unknown_attributes(attributes or (), manifest.attributes, list(stored), str(store))
    others = [name for name in attributes or () if name not in stored and vertices]
    tables = VertexTables.of(vertices, others, reading, budget)
    _plan(manifest, rest, weighted, budget)
    share = Share.of(store, manifest, rest.min_weight, weighted, budget)
    report = _report(store, manifest)
    if vertices:
        known = KnownIds(share.directory.names, report=report)
        partition = share.partition_with(tables.batches(known), rest, partitioner)
    elif budget.spills or not isinstance(partitioner, str):  # no key could tell what a user's function will do
        partition = share.partition(rest, partitioner)
    else:
        effective = replace(rest, keep_lightest=rest.keep_lightest and rest.duplicates == "drop")
        cache = LayoutCache(store, partitioner, [manifest.packed(), asdict(effective), weighted], comm)
        partition = _cached_partition(share, rest, partitioner, cache)
    announce(partition, report)
    columns = None
    if stored:
        partition.make_room(f"reading the attributes in {store}", attribute_bytes(store, manifest, comm))
        columns = read_attributes(store, manifest, comm).select(list(dict.fromkeys(stored.values())))
    if columns is not None and vertices:  # More vertices have changed the ids.
        columns = at_homes(NamedRows(as_names(share.directory.names), columns, str(store)), partition)[0]
    if (more := tables.attributes(partition)) is not None:
        columns = more if columns is None else side_by_side(columns, more)
    return partition, combined_cleaning(manifest.cleaning, rest), report, columns


def _plan(manifest: Manifest, cleaning: Cleaning, weighted: bool, budget: Budget) -> None:
    """Decide where the edges go, from the sizes of the files."""
    ranks = budget.comm.size
    lengths = {name: entry["length"] / ranks for name, entry in manifest.files.items()}
    sizes = {name: length * np.dtype(manifest.files[name]["type"]).itemsize for name, length in lengths.items()}
    ghosts = most_ghosts(manifest.vertices, lengths["targets"] * ranks, ranks) / ranks
    size = RankSize(manifest.vertices / ranks, ghosts, lengths["targets"], weighted or cleaning.min_weight is not None)
    columns = sum(sizes[file] for file in manifest.edge_column_files.values())
    others = sizes["names"] + _SHARE_BYTES * size.vertices + COLUMN_COPIES * columns
    in_memory = plan_assembly(size, cleaning, budget, size.row_bytes + others) + others
    if budget.spills:
        budget.require(LOADING, in_memory, running_bytes(size) + others)


def _cached_partition(share: Share, cleaning: Cleaning, partitioner: str, cache: LayoutCache) -> Partition:
    cache.shared.update(directory=share.directory, budget=share.budget)
    partition = cache("partition", lambda: share.partition(cleaning, partitioner))
    cache.shared["placement"] = partition.out.placement
    return replace(partition, placement=partition.out.placement, cache=cache)


def _report(store: Path, manifest: Manifest) -> ReadReport:
    options = as_options(manifest.cleaning, manifest.weighted)
    description = joined(f"{store}: stored graph", options and f"imported with {options}")
    imported = ReadReport(**manifest.source, undirected=manifest.cleaning.undirected, bipartite=manifest.bipartite)
    return replace(imported, descriptions=[description])
