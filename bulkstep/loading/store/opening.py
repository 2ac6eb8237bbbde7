"""A store as the input of a run: its options checked, and its layouts taken from the cache where they are there."""

from dataclasses import asdict, replace
from pathlib import Path

from bulkstep.comm.group import Comm
from bulkstep.errors import InputError
from bulkstep.graph.partition import Partition
from bulkstep.io.batches import ReadReport
from bulkstep.io.options import ReadOptions
from bulkstep.io.paths import STORE_SUFFIX, Locations, expand, is_store, listed, local_only, shown
from bulkstep.io.reading import read_vertices
from bulkstep.io.remote.urls import is_url
from bulkstep.loading.cleaning import Cleaning
from bulkstep.loading.load import announce
from bulkstep.loading.store.cache import LayoutCache
from bulkstep.loading.store.manifest import Manifest, read_manifest
from bulkstep.loading.store.options import as_options, check_reading, combined_cleaning, remaining_cleaning
from bulkstep.loading.store.share import Share
from bulkstep.partitioners import Partitioner
from bulkstep.wording import joined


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
    vertices: Locations,
    reading: ReadOptions,
    asked: Cleaning,
    weighted: bool,
    partitioner: str | Partitioner,
    comm: Comm,
) -> tuple[Partition, Cleaning, ReadReport]:
    manifest = read_manifest(store, comm)
    with comm.agreed():
        less_vertex_options = replace(reading, encoding=None, comments=None, vertex_column=None)
        check_reading(store, manifest, less_vertex_options if vertices else reading)
        rest = remaining_cleaning(store, manifest, asked, weighted, bool(vertices))
        if weighted and manifest.negative_weights and not reading.negative_weights:
            raise InputError(f"{store} holds negative weights: drop them with --min-weight 0")
    share = Share.of(store, manifest, rest.min_weight, weighted, comm)
    if vertices:
        partition = share.partition_with(read_vertices(vertices, reading, comm), rest, partitioner)
    elif not isinstance(partitioner, str):  # no key could tell what a user's function will do
        partition = share.partition(rest, partitioner)
    else:
        effective = replace(rest, keep_lightest=rest.keep_lightest and rest.duplicates == "drop")
        cache = LayoutCache(store, partitioner, [manifest.packed(), asdict(effective), weighted], comm)
        partition = _cached_partition(share, rest, partitioner, cache)
    announce(partition, report := _report(store, manifest))
    return partition, combined_cleaning(manifest.cleaning, rest), report


def _cached_partition(share: Share, cleaning: Cleaning, partitioner: str, cache: LayoutCache) -> Partition:
    cache.shared["directory"] = share.directory
    partition = cache("partition", lambda: share.partition(cleaning, partitioner))
    cache.shared["placement"] = partition.out.placement
    return replace(partition, placement=partition.out.placement, cache=cache)


def _report(store: Path, manifest: Manifest) -> ReadReport:
    options = as_options(manifest.cleaning, manifest.weighted)
    description = joined(f"{store}: stored graph", options and f"imported with {options}")
    imported = ReadReport(**manifest.source, undirected=manifest.cleaning.undirected, bipartite=manifest.bipartite)
    return replace(imported, descriptions=[description])
