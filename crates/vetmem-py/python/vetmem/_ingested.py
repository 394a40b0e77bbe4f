"""What came of ingesting files."""

from dataclasses import dataclass

from ._results import Finding, Json, build, findings_of


@dataclass(frozen=True, kw_only=True)
class Remark:
    """A part of a file that is `refused`, `quarantined`, `hidden`, `failed` or `skipped`."""

    kind: str
    place: str
    reason: str
    findings: list[Finding]


@dataclass(frozen=True, kw_only=True)
class _PassageCounts:
    stored: int
    redacted: int
    unchanged: int
    removed: int
    erased: int
    refused: int
    quarantined: int
    failed: int
    hidden: int


@dataclass(frozen=True, kw_only=True)
class IngestedFile(_PassageCounts):
    """A file that was `read`, `skipped`, `failed` or `pruned`, and what became of its passages."""

    path: str
    status: str
    remarks: list[Remark]
    reason: str | None = None


@dataclass(frozen=True, kw_only=True)
class Ingested(_PassageCounts):
    """What became of all the passages, and of each file."""

    files: list[IngestedFile]


def ingested_of(json: Json) -> Ingested:
    def file_of(file: Json) -> IngestedFile:
        remarks = [build(Remark, one, findings=findings_of(one)) for one in file["remarks"]]
        return build(IngestedFile, file, remarks=remarks)

    return build(Ingested, json, files=list(map(file_of, json["files"])))
