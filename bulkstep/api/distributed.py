"""What graphs and tables have in common: each rank holds a part, and users see only what is true of the whole."""

from typing import ClassVar


class Distributed:
    """Its methods and properties give the same answer on every rank. Its other attributes are one rank's own."""

    _fields_for_users: ClassVar[tuple[str, ...]] = ()  # the attributes that are the same on every rank, too

    def __dir__(self) -> list[str]:
        """This is what a notebook offers for completion."""
        return self._members_for_users()

    @classmethod
    def _members_for_users(cls) -> list[str]:
        public = (name for name in dir(cls) if not name.startswith("_"))
        members = [name for name in public if callable(member := getattr(cls, name)) or isinstance(member, property)]
        return [*members, *cls._fields_for_users]
