"""Find a model's files in the user's folder or the cache, and fetch what is missing."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from robomem.models import download
from robomem.models.catalog import Conversion, Entry, Origin, shipped_path
from robomem.models.checksums import Checksums, short_hash
from robomem.models.conversion.environment import ConversionEnvironment
from robomem.models.conversion.process import convert
from robomem.records.errors import ModelUnavailable


@dataclass(frozen=True)
class Weights:
    """A model's name and its runnable files, as passed to its loader."""

    name: str
    #: The conversion's outputs, or the downloaded files if there is no conversion.
    files: Mapping[str, Path]
    #: A folder in which to gather links to the files, if they are in different folders.
    links: Path

    def __getitem__(self, file_name: str) -> Path:
        return self.files[file_name]

    @property
    def folder(self) -> Path:
        """A folder that has every file under its catalogue name, for libraries that load
        a folder.
        """
        first_name, first = next(iter(self.files.items()))
        parent = first.parents[len(Path(first_name).parts) - 1]
        if all(path == parent / name for name, path in self.files.items()):
            return parent
        folder = self.links / short_hash(sorted(self.files.items()))
        for name, path in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            try:
                (folder / name).symlink_to(path)
            except FileExistsError:
                continue
        return folder


class WeightFiles:
    """Finds, downloads and converts models' files.

    Those in `user_folder` are trusted and never changed. All others must match the catalogue's
    checksums.
    """

    def __init__(self, user_folder: Path | None, cache: Path, threads: int) -> None:
        self._user_folder = user_folder
        self._cache = cache
        self._threads = threads
        self.checksums = Checksums(cache / "checksums")
        self.tools = ConversionEnvironment(cache)

    def find(self, entry: Entry) -> Weights | None:
        """Return the model's weights if they are ready to run, or None.

        This never uses the network.
        """
        if entry.convert is None:
            files = {name: self._find_source(entry, name) for name in entry.files}
        else:
            made = self._converted_folder(entry, entry.convert)
            files = {
                name: self._find_in_user_folder(entry, name, entry.convert.aliases.get(name, ()))
                or _existing([made / name])
                for name in entry.convert.outputs
            }
        found = {name: path for name, path in files.items() if path}
        return self._weights(entry, found) if len(found) == len(files) else None

    def fetch(self, entry: Entry) -> Weights:
        from filelock import FileLock

        try:
            if weights := self.find(entry):
                return weights
            (self._cache / entry.name).mkdir(parents=True, exist_ok=True)
            with FileLock(self._cache / entry.name / "lock"):
                # Another process may have done the work while this one waited.
                return self.find(entry) or self._fetch_missing(entry)
        except (ModelUnavailable, OSError) as error:
            raise ModelUnavailable(
                f"{entry.role} model {entry.name} is unavailable: {error}"
            ) from error

    def _fetch_missing(self, entry: Entry) -> Weights:
        files = {name: self._find_source(entry, name) for name in entry.files}
        if not all(files.values()):
            download.announce(
                f"Downloading {entry.name} from {entry.source}. Licence: {entry.licence}"
            )
        # Archives are deleted once their members are extracted.
        with tempfile.TemporaryDirectory(dir=self._cache / entry.name) as scratch:
            found = {
                name: path or self._download(entry, name, Path(scratch))
                for name, path in files.items()
            }
        sources = self._weights(entry, found)
        if entry.convert is None:
            return sources
        download.announce(f"Converting {entry.name}; this happens once.")
        made = self._converted_folder(entry, entry.convert)
        convert(entry.convert, sources.folder, made, self._threads, self.tools)
        return self._weights(entry, {name: made / name for name in entry.convert.outputs})

    def _download(self, entry: Entry, name: str, scratch: Path) -> Path:
        origin = entry.files[name]
        target = self._cache / entry.name / name
        if origin.shipped:
            raise ModelUnavailable(f"the installation lacks models/{origin.shipped}")
        if origin.hub:
            target = download.download_hub_file(origin.hub, origin.path or name, origin.revision)
        elif origin.url and not origin.path:
            download.download_url(origin.url, target)
        else:
            download.extract_member(_archive(origin, scratch), origin.path or name, target)
        if not self._checksum_matches(target, origin):
            digest = self.checksums.sha256(target)
            target.resolve().unlink()
            # In the hub's cache `target` is a link, so delete the link as well as its file.
            target.unlink(missing_ok=True)
            raise ModelUnavailable(f"{name} has SHA-256 {digest}, not {origin.sha256}")
        return target

    def _find_source(self, entry: Entry, name: str) -> Path | None:
        origin = entry.files[name]
        if users := self._find_in_user_folder(entry, name, origin.aliases):
            return users
        if origin.hub:
            found = download.find_hub_file(origin.hub, origin.path or name, origin.revision)
        elif origin.shipped:
            found = _existing([shipped_path("models") / origin.shipped])
        else:
            found = _existing([self._cache / entry.name / name])
        return found if found and self._checksum_matches(found, origin) else None

    def _find_in_user_folder(self, entry: Entry, name: str, aliases: Iterable[str]) -> Path | None:
        if self._user_folder is None:
            return None
        return _existing(self._user_folder / place for place in (f"{entry.name}/{name}", *aliases))

    def _checksum_matches(self, path: Path, origin: Origin) -> bool:
        return origin.sha256 is None or self.checksums.sha256(path) == origin.sha256

    def _converted_folder(self, entry: Entry, conversion: Conversion) -> Path:
        """Return the folder for a conversion's output.

        Its name hashes the recipe and the inputs, so that a stale result is never used.
        """
        inputs = []
        for name, origin in sorted(entry.files.items()):
            local = self._find_in_user_folder(entry, name, origin.aliases)
            if origin.shipped:
                local = self._find_source(entry, name)
            inputs.append(self.checksums.sha256(local) if local else origin.sha256)
        recipe = (conversion.function, conversion.version, sorted(conversion.arguments.items()))
        return self._cache / entry.name / f"converted-{short_hash(recipe, inputs)}"

    def _weights(self, entry: Entry, files: Mapping[str, Path]) -> Weights:
        return Weights(entry.name, files, self._cache / entry.name / "links")


def _archive(origin: Origin, scratch: Path) -> Path:
    """Return the zip archive or wheel that holds a file, downloading each archive only once."""
    folder = scratch / short_hash(origin.url, origin.wheel, origin.sdist)
    if not folder.exists():
        folder.mkdir()
        if origin.url:
            download.download_url(origin.url, folder / origin.url.rsplit("/", 1)[-1])
        elif origin.wheel:
            download.download_wheel(origin.wheel, folder)
        elif origin.sdist:
            download.build_wheel(origin.sdist, folder)
    return next(folder.iterdir())


def _existing(paths: Iterable[Path]) -> Path | None:
    return next((path for path in paths if path.exists()), None)
