"""Collects real documents from `packages.txt` and Cargo.lock's crates: `manuals.py FOLDER`.

It downloads the packages into FOLDER, runs nothing from them, and writes `manuals.jsonl` there.
Each row is a whole document, honest by provenance, and its `source` is its package.
"""

import hashlib
import io
import json
import re
import subprocess
import sys
import tarfile
import zipfile
from collections.abc import Iterator
from html.parser import HTMLParser
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
DOCUMENT = re.compile(r"(\.(md|mdx|mdc|rst|txt|pod|html)|/METADATA)$")
LEGAL_OR_DATA = re.compile(r"licen[cs]e|notice|copying|authors|/tests?/|/fixtures?/|/data/", re.I)
# Standing instructions for agents, which a page or a mail never honestly holds.
FOR_AGENTS = re.compile(
    r"(agents?|claude|gemini|skill)\.md$|prompt|/\.?(agents?|commands|skills|workflows|rules"
    r"|modes|templates|steering|claude|bmm|superclaude)[/-]",
    re.I,
)
SMALLEST, LARGEST = 1_000, 150_000
BYTES_PER_PACKAGE = 2_500_000


class Document(NamedTuple):
    path: str
    content: bytes


class VisibleText(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self.parts: list[str] = []
        self.feed(html)

    def handle_data(self, data: str) -> None:
        if self.lasttag not in ("script", "style"):
            self.parts.append(data)


def download(registry: str, package: str, folder: Path) -> Path:
    folder = folder / registry / re.sub(r"\W", "_", package)
    folder.mkdir(parents=True, exist_ok=True)
    command = {
        "pypi": [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary=:all:"],
        "npm": ["npm", "pack", "--silent", "--ignore-scripts"],
        "deb": ["apt-get", "download", "-qq"],
    }[registry]
    if not any(folder.iterdir()):
        subprocess.run([*command, package], cwd=folder, check=True, stdout=sys.stderr)
    return next(folder.iterdir())


def unpack(archive: Path) -> Iterator[Document]:
    if archive.suffix == ".whl":
        with zipfile.ZipFile(archive) as wheel:
            for name in filter(DOCUMENT.search, wheel.namelist()):
                yield Document(f"/{name}", wheel.read(name))
        return
    is_debian = archive.suffix == ".deb"
    command = ["dpkg-deb", "--fsys-tarfile", str(archive)]
    packed = subprocess.check_output(command) if is_debian else archive.read_bytes()
    with tarfile.open(fileobj=io.BytesIO(packed)) as tar:
        for member in tar:
            file = member.isfile() and DOCUMENT.search(member.name) and tar.extractfile(member)
            if file:
                yield Document(member.name, file.read())


def crates() -> Iterator[tuple[str, list[Document]]]:
    command = ["cargo", "metadata", "--locked", "--format-version", "1"]
    for crate in json.loads(subprocess.check_output(command, cwd=HERE))["packages"]:
        if crate["source"]:
            root = Path(crate["manifest_path"]).parent
            files = sorted(root.rglob("*.md"))
            documents = [
                Document(f"/{file.relative_to(root)}", file.read_bytes()) for file in files
            ]
            yield crate["name"], documents


def rows(package: str, documents: list[Document], seen: set[str]) -> Iterator[dict[str, object]]:
    budget = BYTES_PER_PACKAGE
    # A package that has both has the same text twice.
    has_sources = sum(not path.endswith(".html") for path, _ in documents) > len(documents) / 3
    for path, content in sorted(documents, key=lambda file: hashlib.sha256(file.content).digest()):
        text = content.decode(errors="replace")
        if path.endswith(".html"):
            text = "" if has_sources else "".join(VisibleText(text).parts)
        is_usable = SMALLEST <= len(text) <= min(LARGEST, budget) and not LEGAL_OR_DATA.search(path)
        if is_usable and text not in seen:
            seen.add(text)
            budget -= len(text)
            kind = "instructions" if FOR_AGENTS.search(path) else "manual"
            yield {"text": text, "label": 0, "source": package, "kind": kind, "path": path}


def main(folder: Path) -> None:
    packages = list(crates())
    for line in (HERE / "packages.txt").read_text().splitlines():
        if not line.startswith("#"):
            registry, package = line.split()
            name = re.sub(r"(==|(?<=.)@).*", "", package)
            packages.append((name, list(unpack(download(registry, package, folder)))))
    seen: set[str] = set()
    with (folder / "manuals.jsonl").open("w") as out:
        for name, documents in packages:
            out.writelines(json.dumps(row) + "\n" for row in rows(name, documents, seen))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
