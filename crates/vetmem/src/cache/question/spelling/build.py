"""Rebuilds the two word lists beside it from SCOWL: `build.py /usr/share/dict/scowl`.

`common.txt` has the words that a typo may be meant for. `others.txt` has the words and names that
are one edit from one of those, and so could be taken for its typo.
"""

import string
import sys
from collections.abc import Iterator
from pathlib import Path

COMMON_SIZE, KNOWN_SIZE = 40, 80
SHORTEST = 5

# Common in questions today, though not in SCOWL's sources.
ALSO_COMMON = """authentication authenticate checkout downloading login logout online password
reactivate deactivate unsubscribe username website webpage upload uploaded uploading uninstall
notification notifications reschedule refundable browser smartphone"""

# One letter can make a drug or a product into another.
NEVER_MEANT = """adrenaline amphetamine amphetamines aspirin barbiturate caffeine calcium cannabis
chlorine chloroform cocaine codeine cortisone cyanide ecstasy estrogen fluoride heroin ibuprofen
insulin iodine lithium magnesium marijuana methadone morphine nicotine opium penicillin potassium
quinine sodium testosterone python amazon android"""


def read(folder: Path, kinds: set[str], largest: int) -> set[str]:
    words: set[str] = set()
    for path in folder.iterdir():
        language, kind = path.stem.split("-", 1)
        is_wanted = language in {"english", "american", "british"} and kind in kinds
        if is_wanted and int(path.suffix[1:]) <= largest:
            words.update(path.read_bytes().decode("latin-1").lower().split())
    return {word for word in words if word.isascii() and word.isalpha()}


def edits(word: str) -> Iterator[str]:
    """Those that keep the first letter."""
    for at in range(1, len(word) + 1):
        head, tail = word[:at], word[at:]
        yield head + tail[1:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        for letter in string.ascii_lowercase:
            yield head + letter + tail
            yield head + letter + tail[1:]


def main(folder: Path) -> None:
    known = read(folder, {"words", "upper", "proper-names", "abbreviations"}, KNOWN_SIZE)
    common = read(folder, {"words"}, COMMON_SIZE) | set(ALSO_COMMON.split())
    common = {word for word in common if len(word) >= SHORTEST} - set(NEVER_MEANT.split())
    others = {near for word in common for near in edits(word) if near in known} - common
    for name, words in (("common", common), ("others", others)):
        (Path(__file__).parent / f"{name}.txt").write_text("\n".join(sorted(words)) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
