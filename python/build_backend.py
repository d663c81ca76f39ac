"""Builds the package for pip.

Any other backend would have to be downloaded first, and many clusters reach no package index.
"""

from __future__ import annotations

import base64
import hashlib
import io
import tarfile
import zipfile
from pathlib import Path

VERSION = "0.3.0"
METADATA = f"""Metadata-Version: 2.1
Name: hpclog
Version: {VERSION}
Summary: A logging handler for hpclog, structured logging for HPC programs
License: MIT
Requires-Python: >=3.8
""".encode()
WHEEL = b"Wheel-Version: 1.0\nGenerator: hpclog\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def package_files() -> list[Path]:
    return sorted([*Path("hpclog").glob("*.py"), Path("hpclog/py.typed")])


def write_wheel(wheel_directory: str, files: dict[str, bytes]) -> str:
    info, name = f"hpclog-{VERSION}.dist-info", f"hpclog-{VERSION}-py3-none-any.whl"
    files.update({f"{info}/METADATA": METADATA, f"{info}/WHEEL": WHEEL})
    record = ""
    with zipfile.ZipFile(Path(wheel_directory, name), "w") as wheel:
        for path, content in files.items():
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
            record += f"{path},sha256={digest},{len(content)}\n"
            wheel.writestr(path, content)
        wheel.writestr(f"{info}/RECORD", f"{record}{info}/RECORD,,\n")
    return name


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    return write_wheel(wheel_directory, {path.as_posix(): path.read_bytes() for path in package_files()})


def build_editable(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    return write_wheel(wheel_directory, {"hpclog.pth": bytes(Path.cwd())})


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    top = f"hpclog-{VERSION}"
    with tarfile.open(Path(sdist_directory, f"{top}.tar.gz"), "w:gz") as archive:
        for path in [*package_files(), Path("pyproject.toml"), Path("build_backend.py")]:
            archive.add(path, f"{top}/{path}")
        entry = tarfile.TarInfo(f"{top}/PKG-INFO")
        entry.size = len(METADATA)
        archive.addfile(entry, io.BytesIO(METADATA))
    return f"{top}.tar.gz"
