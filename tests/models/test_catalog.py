import importlib.util
import re

import pytest

from robomem.models.catalog import Catalog

CATALOG = Catalog()


@pytest.mark.parametrize("role", CATALOG.roles())
def test_entries_name_real_code_and_whole_checksums(role):
    for entry in CATALOG.entries(role):
        for code in [entry.loader, *([entry.convert.function] if entry.convert else [])]:
            assert importlib.util.find_spec(code.split(":")[0])
        assert entry.convert is None or entry.convert.requires, "it must name its tools"
        for origin in entry.files.values():
            assert origin.sha256 or not origin.url, "a bare address needs a checksum"
            assert origin.sha256 is None or re.fullmatch("[0-9a-f]{64}", origin.sha256)


def test_names_are_unique_as_they_name_cache_folders_and_vectors():
    names = [entry.name for role in CATALOG.roles() for entry in CATALOG.entries(role)]
    assert len(names) == len(set(names))


@pytest.mark.parametrize("role", ["objects", "faces"])
def test_restricted_defaults_have_another_model_to_fall_back_on(role):
    assert CATALOG.in_set(role, "default") != CATALOG.in_set(role, "permissive")
