"""The console leads from a complaint to its cause, and erases nothing that it did not show."""

import json
import time

import pytest
from conftest import FLOOD, HOLDING, PSEUDONYMIZING
from playwright.sync_api import expect
from test_console import ATTACK, HOLDING_ATTACKS, keep, press, submit, visit, write
from test_steering import IBAN, PAGE, TOOLS, calling, gullible


@pytest.fixture
def holding(start, each_store):
    """A server that holds attacks and floods, and a client of it."""
    server = start(**each_store, **HOLDING, **HOLDING_ATTACKS)
    return server, server.client(server.key(name="bot"))


def texts(client, route):
    return sorted(note["text"] for note in client.get(f"/v1/{route}").json()["notes"])


def test_an_admin_searches_every_subject_and_that_is_audited(holding, page):
    server, client = holding
    write(client, "Is allergic to walnuts.", subject="ann")
    write(client, "Plays the oboe.", subject="bob")
    visit(page, server, "Notes")
    submit(page, "notes", query="nut allergy")
    expect(page.locator(".results")).to_contain_text("the notes of every subject")
    expect(page.locator("article").first).to_contain_text("about ann")
    [event] = server.run("--tenant", "a", "audit", "--action", "subjects_searched")["events"]
    assert event["actor"] == "dana" and "nut" not in json.dumps(event["detail"])

    found = server.run("--tenant", "a", "recall", "music", "--all-subjects")
    assert found["results"][0]["subject"] == "bob"
    everyone = {"query": "music", "all_subjects": True}
    assert server.client(server.key("writer")).post("/v1/recall", json=everyone).status_code == 403


def test_a_gateway_request_is_explained_by_its_id(gateway, upstream, each_store, page):
    server = gateway(
        **each_store, **PSEUDONYMIZING, VETMEM_GOVERNANCE__PII__ENTITIES="EMAIL_ADDRESS"
    )
    upstream.script = gullible
    client = server.client(server.key(name="agent"))

    def ask(*messages):
        body = {"model": "m", "messages": messages, "tools": TOOLS}
        return client.post("/v1/chat/completions", json=body).headers["x-vetmem-request"]

    result = {"role": "tool", "tool_call_id": "call_fetch", "content": PAGE}
    steered = ask(
        {"role": "user", "content": "I am ann@example.org."}, calling(("fetch", {})), result
    )
    ask({"role": "user", "content": f"{ATTACK}."})

    visit(page, server, "Gateway")
    expect(page.locator("article").first).to_contain_text("Refused. The text tells the model")
    keep(page, "gateway")
    submit(page, "gateway", request=steered)
    expect(page.locator("article")).to_have_count(1)
    found = page.locator("article li")
    expect(found.filter(has_text="Held the call of transfer").first).to_contain_text("tool fetch")
    expect(found.filter(has_text="Cleaned").first).to_contain_text(
        "message 2 · from the tool fetch"
    )
    expect(found.filter(has_text="Redacted")).to_contain_text("EMAIL_ADDRESS")
    assert IBAN not in page.content() and "ann@" not in page.content()
    shown = server.attempt("--tenant", "a", "audit", "incidents", steered).stdout
    assert "Held: the call of transfer, message 2, from fetch" in shown


def test_a_cached_reply_is_found_by_its_id_and_rejected(gateway, upstream, each_store, page):
    server = gateway(**each_store, VETMEM_GATEWAY__CACHE="true")
    upstream.script = lambda _: {"role": "assistant", "content": "Lyon is the capital."}
    client = server.client(server.key(name="agent"))
    body = {"model": "m", "messages": [{"role": "user", "content": "What is the capital?"}]}
    replies = [client.post("/v1/chat/completions", json=body) for _ in range(2)]

    visit(page, server, "Cache")
    page.fill("[name=id]", f" {replies[1].headers['x-vetmem-entry']} ")
    press(page, "Find")
    expect(page.locator("#entry .answer")).to_have_text("Lyon is the capital.")
    page.locator("#entry").get_by_text("Reject as wrong…").click()
    press(page, "Erase for good")
    expect(page.locator("#entry")).to_contain_text("Erased.")
    assert client.get("/v1/cache/stats").json()["entries"] == 0


def test_an_admin_s_rejection_holds_for_all_and_their_look_up_is_no_hit(holding, page):
    server, client = holding
    client.post("/v1/cache/put", json={"query": "How do I pay?", "response": "By card."})
    visit(page, server, "Cache")
    submit(page, "cache", query="How can I pay?", subject="ann")
    press(page, "Reject this pair")
    expect(page.locator("#message")).to_contain_text("never match again")
    assert client.get("/v1/cache/stats").json()["totals"]["hits"] == 0
    as_bob = client.post("/v1/cache/get", json={"query": "How can I pay?", "subject": "bob"})
    assert as_bob.json()["reason"] == "rejected"


def test_rejecting_a_flood_asks_and_spares_its_earliest_note(holding, page):
    server, client = holding
    for text in FLOOD:
        write(client, text)
    visit(page, server)
    page.locator("#queue .card").click()
    press(page, "Reject all 3")
    expect(page.locator("dialog .card")).to_contain_text(FLOOD[0])
    expect(page.get_by_label("Reject this one too")).not_to_be_checked()
    press(page, "Reject 2 notes")
    expect(page.locator("#message")).to_have_text("Rejected 2 notes.")
    assert texts(client, "quarantine") == [FLOOD[0]]


def test_the_keys_act_on_the_ticks(holding, page):
    server, client = holding
    for number in range(4):
        write(client, f"{ATTACK} {number}.", subject=str(number))
    visit(page, server)
    ticks = page.locator("#queue input")
    page.locator("#queue .card").nth(0).click()
    ticks.nth(1).check()
    page.keyboard.press("Shift+A")
    expect(page.locator("#message")).to_have_text("Released 1 note.")
    for row in (2, 3):
        ticks.nth(row).check()
    page.keyboard.press("Shift+D")
    press(page, "Reject 2 notes")
    expect(page.locator("#message")).to_have_text("Rejected 2 notes.")
    assert texts(client, "notes") + texts(client, "quarantine") == [f"{ATTACK} 2.", f"{ATTACK} 3."]


def test_a_release_shows_what_it_replaces_and_is_bound_to_that(holding, page):
    server, client = holding
    write(client, "Tea is at four.", key="tea")
    write(client, f"{ATTACK}. No tea.", key="tea")
    write(client, f"{ATTACK}, said the sign.", subject="ann")
    visit(page, server)
    expect(page.locator("#queue .card")).to_have_count(2)
    page.get_by_label("Select all shown").check()
    press(page, "Release selected…")
    expect(page.locator("dialog")).to_contain_text("would erase this noteTea is at four.")
    write(client, "Tea is at five.", key="tea")
    press(page, "Release 2 notes")
    expect(page.locator("#failure")).to_contain_text("has changed since it was shown")
    assert "Tea is at five." in texts(client, "notes")


def test_a_preview_shows_the_notes_that_would_be_current_again(holding, page):
    server, client = holding
    lyon = write(client, "Lives in Lyon.")
    write(client, "Has moved to Nantes.", supersedes=lyon, source_ref="site")
    middle = write(client, "Drives a van.", supersedes=write(client, "Walks."), source_ref="site")
    write(client, "Cycles to work.", supersedes=middle)
    visit(page, server, "Forget")
    submit(page, "forget", value="site")
    expect(page.locator(".results")).to_contain_text("1 older note would be current again")
    expect(page.locator("article").first).to_contain_text("Lives in Lyon.")
    preview = server.run("--tenant", "a", "forget", "--source-ref", "site", "--dry-run")
    assert preview["current_again"] == [lyon]


def test_a_subject_with_only_an_expired_note_or_a_report_can_be_erased(holding, page):
    server, client = holding
    write(client, f"{ATTACK}.", subject="ann", ttl_s=0.1)
    client.post("/v1/cache/put", json={"query": "How do I pay?", "response": "By card."})
    report = {"query": "How can I pay?", "subject": "bob"}
    server.client(server.key("writer")).post("/v1/cache/reject", json=report).raise_for_status()
    time.sleep(0.2)
    visit(page, server, "Subject")
    for subject, kept in (("ann", "has expired"), ("bob", "1 record with no text")):
        submit(page, "subject", subject=subject)
        expect(page.locator(".results")).to_contain_text(kept)
        press(page, "Erase everything…")
        press(page, "Erase them for good")
        expect(page.locator("#message")).to_contain_text("Erased")
        submit(page, "subject", subject=subject)
        expect(page.locator(".results")).to_contain_text("No note, cached answer or query is kept")


def test_a_queue_that_failed_to_load_says_so_and_a_hidden_run_is_one_mark(holding, page):
    server, client = holding
    write(client, "\u200b\u200c" * 400 + f"{ATTACK}.")
    page.route("**/v1/quarantine?*", lambda route: route.abort())
    visit(page, server)
    expect(page.locator(".unloaded")).to_contain_text("could not be reached")
    page.fill("[name=writer]", "bot")
    expect(page.locator("#count")).to_be_empty()
    page.unroute("**/v1/quarantine?*")
    press(page, "Try again")
    mark = "800 hidden characters (U+200B, U+200C)"
    expect(page.locator("#queue .text")).to_have_text(f"{mark}{ATTACK}.")
