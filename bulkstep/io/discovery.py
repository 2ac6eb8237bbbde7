"""Finding the sources that the user's paths, folders and globs stand for."""

from bulkstep.errors import InputError
from bulkstep.io.paths import Locations, expand
from bulkstep.io.source import Source


def find_sources(locations: Locations) -> list[Source]:
    """List the data files, in the order given and by name within each folder or glob."""
    try:
        return [Source.local(path) for path in expand(locations)]
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None
