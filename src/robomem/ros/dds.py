"""Reads the user's Fast DDS set-up, and adds robomem's profile only where there is none."""

import re
from collections.abc import Mapping
from pathlib import Path

from robomem.records.errors import BadInput

#: Fast DDS 3, which came with Kilted, renamed the variable and the file.
_OLD_VARIABLE, _NEW_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
_DISTROS_WITH_OLD_VARIABLE = ("humble", "iron", "jazzy")
#: Fast DDS loads these from the working directory.
_DEFAULT_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
_SERVER_VARIABLES = ("ROS_DISCOVERY_SERVER", "ROS2_EASY_MODE", "FASTDDS_ENVIRONMENT_FILE")
_CLIENT_PROTOCOL = re.compile(rb"<discoveryProtocol>\s*CLIENT")


def profile_variables(environment: Mapping[str, str], shipped: Path | None) -> dict[str, str]:
    """Return the environment variables that a node sets before it starts ROS.

    `ROBOMEM_DDS_PROFILE` comes first. `shipped` is used only if the user has chosen neither a
    profile nor the transports.
    """
    if chosen := environment.get("ROBOMEM_DDS_PROFILE"):
        # Fast DDS would go on without it, perhaps on a network that it was meant to keep off.
        if not Path(chosen).is_file():
            raise BadInput(f"the DDS profile {chosen} is not a file")
    elif shipped and not (_profiles(environment) or environment.get("FASTDDS_BUILTIN_TRANSPORTS")):
        chosen = str(shipped)
    else:
        return {}
    is_old = environment.get("ROS_DISTRO") in _DISTROS_WITH_OLD_VARIABLE
    names = [_OLD_VARIABLE] if is_old else [_NEW_VARIABLE]
    # Kilted still reads the old variable if it is set.
    names += [_OLD_VARIABLE] if _OLD_VARIABLE in environment else []
    return dict.fromkeys(names, chosen)


def uses_discovery_server(environment: Mapping[str, str]) -> bool:
    """Whether this process may be told only of the topics on which it has an endpoint itself."""
    return any(map(environment.get, _SERVER_VARIABLES)) or any(
        path.is_file() and _CLIENT_PROTOCOL.search(path.read_bytes())
        for path in _profiles(environment)
    )


def _profiles(environment: Mapping[str, str]) -> list[Path]:
    named = filter(None, map(environment.get, (_OLD_VARIABLE, _NEW_VARIABLE)))
    return [*map(Path, named), *filter(Path.is_file, map(Path, _DEFAULT_FILES))]
