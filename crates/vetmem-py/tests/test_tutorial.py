import re
from pathlib import Path

TUTORIAL = (Path(__file__).parents[3] / "docs/tutorial.md").read_text()


def blocks(language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", TUTORIAL, re.DOTALL))


def test_the_tutorial_prints_what_it_says(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(blocks("python"), {})
    printed = capsys.readouterr().out
    assert printed.startswith("Wants parcels")
    assert printed == blocks("text")
