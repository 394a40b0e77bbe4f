import pytest
from vetmem import InvalidInputError, MemoryManager, Pseudonymizer

PATTERNS = {"nlp_model": "none"}


def test_a_reply_is_restored_as_text_or_json():
    config = {"governance": {"pii": {**PATTERNS, "actions": {"CREDIT_CARD": "block"}}}}
    pseudonymizer = Pseudonymizer(config, key="shared between workers")
    prompt = pseudonymizer.pseudonymize("Mail o'neil@example.org, password=Fern20dock")
    [token] = prompt.pseudonyms
    assert prompt.text == f"Mail {token}, password=[REDACTED]"
    assert prompt.restore(f"Sent to {token}.") == "Sent to o'neil@example.org."
    assert prompt.restore({"to": [token]}) == {"to": ["o'neil@example.org"]}
    assert "neil" not in repr(prompt)

    other = Pseudonymizer(config, key=b"shared between workers")
    assert other.pseudonymize("O'Neil@example.org").text == token
    assert Pseudonymizer(config).pseudonymize("o'neil@example.org").text != token
    with pytest.raises(InvalidInputError, match="CREDIT_CARD"):
        pseudonymizer.pseudonymize("4111 1111 1111 1111")


def test_old_notes_are_pseudonymized_on_disk_and_can_be_revealed(fake):
    note, _ = MemoryManager(**fake).remember("The contact is ann@example.org")
    pii = {**PATTERNS, "enabled": True, "action": "pseudonymize"}
    memory = MemoryManager(**{**fake, "config": {"governance": {"pii": pii}}})
    assert memory.rescan()["rewritten"] == 0
    assert memory.rescan(dry_run=False)["rewritten"] == 1
    assert "<EMAIL_ADDRESS_" in MemoryManager(**fake).get(note.id).text
    assert memory.recall("ann@example.org", reveal=True)[0].text == note.text
