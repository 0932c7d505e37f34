"""The catalogue of which model fills each role, read from one YAML file per role."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Literal

import msgspec
import yaml

from robomem.records.errors import BadInput

ModelSet = Literal["default", "permissive"]


class Origin(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Where one file comes from: a `url`, a `hub` repository, a `wheel`, an `sdist` or robomem."""

    url: str | None = None
    hub: str | None = None
    #: A pinned requirement, whose wheel is read as an archive and never installed.
    wheel: str | None = None
    #: Like `wheel`, for a package that is published only as source. pip builds its wheel.
    sdist: str | None = None
    #: A path in robomem's own `models` folder, for the adapters that it trains.
    shipped: str | None = None
    #: The path in the repository or wheel, if it is not the file's name. With `url`, the
    #: address is a zip archive and this is the end of the member's path.
    path: str | None = None
    revision: str = "main"
    sha256: str | None = None
    #: Names under which the file is also recognised at the top of the user's folder.
    aliases: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        places = self.url, self.hub, self.wheel, self.sdist, self.shipped
        if sum(place is not None for place in places) != 1:
            raise ValueError("a file needs exactly one of url, hub, wheel, sdist and shipped")


class Conversion(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A one-time conversion of the published files into the files that the loader needs."""

    #: `module:function`, called as `function(source_folder, target_folder, **arguments)`.
    function: str
    outputs: tuple[str, ...]
    arguments: dict[str, Any] = {}
    #: Packages that the function needs. With any, it runs in the throw-away conversion environment.
    requires: tuple[str, ...] = ()
    #: Increase this when the function changes, so that cached results are converted again.
    version: int = 1
    #: For each output file, other names under which it is recognised at the top of the user's
    #: folder.
    aliases: dict[str, tuple[str, ...]] = {}


class Entry(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One model in the catalogue."""

    role: str
    name: str
    sets: tuple[ModelSet, ...]
    source: str
    licence: str
    #: `module:Class`, called as `Class(weights, runtime, **options)`.
    loader: str
    files: dict[str, Origin]
    convert: Conversion | None = None
    options: dict[str, Any] = {}
    #: The pip extra that the loader needs, as in `pip install ".[captions]"`.
    extra: str | None = None
    #: Whether the model may go unused for weeks. If so, it is converted right after the set's other
    #: models, so that the conversion environment can be deleted.
    rarely_used: bool = False


def shipped_path(name: str) -> Path:
    """Return the path of a file from the repository's root, in the installed wheel or the
    checkout.
    """
    here = Path(__file__).resolve()
    packaged = here.parent / "shipped"
    return (packaged if packaged.is_dir() else here.parents[3]) / name


class Catalog:
    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder or shipped_path("models")
        self._entries: dict[str, list[Entry]] = {}

    def roles(self) -> list[str]:
        return sorted(path.stem for path in self._folder.glob("*.yaml"))

    def entries(self, role: str) -> list[Entry]:
        if role not in self._entries:
            if role not in self.roles():
                raise BadInput(f"no model role {role!r}; there are {', '.join(self.roles())}")
            items = yaml.safe_load((self._folder / f"{role}.yaml").read_text(encoding="utf-8"))
            self._entries[role] = [msgspec.convert({**item, "role": role}, Entry) for item in items]
        return self._entries[role]

    def named(self, role: str, name: str) -> Entry:
        for entry in self.entries(role):
            if entry.name == name:
                return entry
        known = ", ".join(entry.name for entry in self.entries(role))
        raise BadInput(f"no {role} model {name!r}; there are {known}")

    def fall_back_for(self, entry: Entry) -> Entry | None:
        """Return the permissive model that can replace a default one, or None if there is
        no other.
        """
        fallback = next((e for e in self.entries(entry.role) if "permissive" in e.sets), None)
        return None if "permissive" in entry.sets else fallback

    def in_set(self, role: str, model_set: str) -> Entry:
        for entry in self.entries(role):
            if model_set in entry.sets:
                return entry
        raise BadInput(f"the {model_set} set has no {role} model")
