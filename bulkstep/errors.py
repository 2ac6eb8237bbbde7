"""The failures that bulkstep expects. Each is one message in the user's terms, shown without a traceback."""

from bulkstep.spoken_options import as_typed


class BulkstepError(Exception):
    """Something that the user can put right."""

    agreed = False  # True once every rank is known to raise it, so that none is left waiting
    exit_status = 1  # of the command

    def __str__(self) -> str:
        return as_typed(super().__str__())


class InputError(BulkstepError, ValueError):
    """A file, table or option that cannot be used as given."""


class OutputError(BulkstepError):
    """A result that cannot be written."""


class ProgramError(BulkstepError):
    """A vertex program that is ill-formed, does not compile, or raised."""

    __str__ = Exception.__str__  # It quotes the program's own words.

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in the place of a traceback. The message names the program's own line."""
        return f"{type(self).__name__}: {self}".splitlines()


class UnfinishedError(BulkstepError):
    """A run that stopped before it had an answer."""


class ResourceError(BulkstepError):
    """Work that needs more memory or scratch space than it may have."""


class LaunchError(BulkstepError):
    """MPI is missing, or does not match its launcher."""

    __str__ = Exception.__str__  # Its flags are those of a launcher's command line.
