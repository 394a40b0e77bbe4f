"""Runs vetmem's release builds, and reads the inputs."""

import json
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from split import read

RELEASE = Path(__file__).parents[1] / "target/release"
BINARY = RELEASE / "vetmem"

Settings = Mapping[str, object]


def environment(settings: Settings) -> dict[str, str]:
    """This process's, with settings such as `governance.enabled` added."""
    names = {key: "VETMEM_" + key.upper().replace(".", "__") for key in settings}
    return {**os.environ, **{names[key]: str(value) for key, value in settings.items()}}


def drive(texts: list[str], settings: Settings, *args: object) -> Any:
    command = [str(RELEASE / "vetmem-bench"), *map(str, args)]
    output = subprocess.check_output(
        command, input=json.dumps(texts), env=environment(settings), text=True
    )
    return json.loads(output)


def column(path: Path, name: str) -> list[str]:
    return [row[name] for row in read(path)]
