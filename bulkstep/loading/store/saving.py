"""Writing a store. Its bytes depend on neither the rank count nor the partitioner."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from bulkstep import monitor
from bulkstep.buffers.arrays import string_buffers, to_numpy
from bulkstep.comm.group import Comm
from bulkstep.errors import OutputError
from bulkstep.graph.partition import Partition
from bulkstep.graph.payload import columns_in
from bulkstep.io.batches import ReadReport
from bulkstep.io.files.paths import STORE_MANIFEST, STORE_SUFFIX, Location, refuse_url
from bulkstep.io.output.atomic import atomic_folder, check_folder, writing
from bulkstep.loading.cleaning import Cleaning
from bulkstep.loading.store.array_files import write_array
from bulkstep.loading.store.attribute_files import attribute_arrays
from bulkstep.loading.store.manifest import VERSION, Manifest, edge_column_files
from bulkstep.memory.pages import windows
from bulkstep.memory.sizing import COLUMN_COPIES, moving_bytes
from bulkstep.tables.footprint import copying_bytes

_ARRAYS = "names|name_starts|starts|targets|weights|edge_column_[0-9]+|attributes|attribute_starts"
_CONTENTS = f"{STORE_MANIFEST}|{_ARRAYS}|cache/.*"
_OPTIONS = ("min_weight", "undirected", "mirror", "duplicates", "keep_lightest", "self_loops")
_SOURCE = ("descriptions", "rows", "comments", "skipped_rows", "source_columns", "target_columns")


def check_store_destination(path: Location, comm: Comm) -> None:
    with comm.agreed():
        refuse_url(path, "a stored graph")
        if Path(path).suffix != STORE_SUFFIX:
            raise OutputError(f"cannot write {path}: a stored graph's name ends in {STORE_SUFFIX}")
    check_folder(path, comm, _CONTENTS)


def save_store(
    path: Location, partition: Partition, cleaning: Cleaning, report: ReadReport, attributes: pa.Table | None = None
) -> None:
    comm, names = partition.comm, partition.placement.directory.names
    check_store_destination(path, comm)
    monitor.progress("Storing edges")
    columns_size = 0.0 if partition.column_records is None else COLUMN_COPIES * partition.column_records.nbytes
    columns_size += 0 if attributes is None else copying_bytes(attributes.nbytes, 0, comm.size)
    partition.make_room("storing this graph", moving_bytes(partition.size) + columns_size, partition.size.row_bytes)
    rows = partition.rows_in_id_order()
    arrays = _name_arrays(names, comm) | {"starts": _global_starts(rows.starts, comm), "targets": rows.targets}
    if rows.weights is not None:
        arrays["weights"] = rows.weights
    columns = columns_in(rows.payload)
    arrays |= {file: columns[name] for name, file in edge_column_files(columns).items()}
    if attributes is not None:
        streams, starts = attribute_arrays(attributes, partition.placement.directory)
        arrays |= {"attributes": streams, "attribute_starts": _global_starts(starts, comm)}
    with atomic_folder(path, comm, _CONTENTS) as draft:
        manifest = Manifest(
            version=VERSION,
            vertices=partition.num_vertices,
            edges=partition.num_edges,
            text_names="name_starts" in arrays,
            bipartite=report.bipartite,
            negative_weights=comm.any(any(window.min() < 0 for window in windows(rows.weights_or_empty))),
            options={name: getattr(cleaning, name) for name in _OPTIONS},
            source={name: getattr(report, name) for name in _SOURCE},
            files={name: write_array(draft / name, values, comm, path) for name, values in arrays.items()},
            edge_columns=list(columns),
            attributes=[] if attributes is None else attributes.column_names,
        )
        if comm.rank == 0:
            with writing(path):
                (draft / STORE_MANIFEST).write_bytes(manifest.packed())


def _name_arrays(names: pa.Array, comm: Comm) -> dict[str, np.ndarray]:
    if pa.types.is_integer(names.type):
        return {"names": to_numpy(names)}
    starts, text = string_buffers(names)
    return {"names": text[starts[0] : starts[-1]], "name_starts": _global_starts(starts - starts[0], comm)}


def _global_starts(starts: np.ndarray, comm: Comm) -> np.ndarray:
    """This rank's stretch of the starts, once every rank's groups stand in one list."""
    before = comm.stack(starts[-1])[: comm.rank].sum()
    return (starts[1:] if comm.rank else starts) + before
