"""Finds the files that make up one recording."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from robomem.records.errors import BadInput
from robomem.sources.bags.storage import BagPart
from robomem.sources.files import check_file, check_size, reading
from robomem.sources.limits import MAX_RECORDING_BYTES, MIB

#: ROS 1 calls a file `.active` while it records, and rosbag2 adds `.zstd` when it compresses one.
PART_SUFFIX = re.compile(r"\.(bag|mcap|db3)(\.active|\.zstd?)?$")


@dataclass
class BagFiles:
    #: The path to name in messages.
    path: Path
    parts: list[BagPart]
    #: The files that cannot be read at all, each with the cause.
    left_out: dict[Path, str] = field(default_factory=dict)

    @classmethod
    def find(cls, paths: Sequence[Path]) -> "BagFiles":
        """Take a bag's folder, or its files."""
        files = cls(paths[0], [])
        names = files._in_folder(paths[0]) if paths[0].is_dir() else paths
        files.parts = [BagPart(name) for name in names]
        size_bytes = sum(name.stat().st_size for name in names if name.is_file())
        check_size(files.path, size_bytes, MAX_RECORDING_BYTES)
        return files

    def leave_out(self, part: BagPart, error: BadInput) -> None:
        """Go on without a part. Raise the error if there is no other."""
        if len(self.parts) == 1:
            raise error
        self.parts.remove(part)
        self.left_out[part.path] = str(error).removeprefix(f"{part.path}: ")

    def _in_folder(self, folder: Path) -> list[Path]:
        with reading(folder):
            found = {p.name for p in folder.iterdir() if PART_SUFFIX.search(p.name)}
        # Hidden files are not the recorder's. `rosbag reindex` keeps its input as `.orig.bag`.
        found = {name for name in found if not (name.startswith(".") or ".orig." in name)}
        listed = self._listed(folder / "metadata.yaml")
        # A recorder that is killed leaves no metadata, or metadata without its latest files.
        stems = {_series(name) for name in listed}
        unlisted = [n for n in found - {*listed} if not listed or _series(n) in stems]
        best: dict[str, str] = {}
        for name in [*listed, *sorted(unlisted, key=natural_order)]:
            plain = re.sub(r"\.zstd?$", "", name)
            # Where both forms exist, the compressed one may be unfinished.
            best.setdefault(plain, plain if plain in found else name)
        if not best:
            raise BadInput(f"{folder}: is a folder but not a ROS bag; name the files in it instead")
        return [folder / name for name in best.values()]

    def _listed(self, metadata: Path) -> list[str]:
        if not metadata.exists():
            return []
        try:
            check_file(metadata, 16 * MIB)
            with reading(metadata):
                content = yaml.safe_load(metadata.read_bytes())["rosbag2_bagfile_information"]
            return [Path(name).name for name in content["relative_file_paths"]]
        except (BadInput, yaml.YAMLError, KeyError, TypeError):
            self.left_out[metadata] = "is damaged, or is not the metadata of a ROS 2 bag"
            return []


def natural_order(name: str) -> str:
    """Return a sort key that puts `run_2` before `run_10`."""
    return re.sub(r"\d+", lambda number: number[0].zfill(9), name)


def is_same_series(first: Path, second: Path) -> bool:
    """Return whether two files are named as a recorder names the parts of one recording."""
    return _series(first.name) == _series(second.name)


def _series(name: str) -> str:
    """Return a part's name without its number, and without the date that a recorder may add."""
    return re.sub(r"[\d_-]*$", "", PART_SUFFIX.sub("", name))
