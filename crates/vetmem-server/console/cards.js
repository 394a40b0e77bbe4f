// Notes and cache entries, as every page shows them.

import { get, post, remove } from "./api.js";
import { button, confirmed, go, say } from "./controls.js";
import { findingLines, html, marked, name, preview, quiet, when } from "./render.js";

/** What names it in a request, as one that was redacted cannot be typed. */
export const sourceOf = (note) => note.source_alias ?? note.source_ref;
export const subjectOf = (note) => note.subject_alias ?? note.subject;

export function provenance(record, ...before) {
  return quiet(
    ...before,
    ["by ", name(record.writer)],
    ["from ", name(record.source_type), " ", record.source_ref && name(record.source_ref)],
    record.subject && ["about ", name(record.subject)],
    `trust ${record.trust ?? "unknown"}`,
    record.domain && ["in ", name(record.domain)],
    record.key && ["key ", name(record.key)],
    when(record.created_at),
  );
}

function particulars(note) {
  const { metadata, origin, expires_at, superseded_by } = note;
  return [
    metadata != null && quiet(["metadata ", name(JSON.stringify(metadata))]),
    origin && quiet(["imported; first written by ", name(origin.writer)], origin.created_at && when(origin.created_at)),
    expires_at && quiet(`expires ${when(expires_at)}`),
    superseded_by && quiet("A newer note outdates this one."),
  ];
}

export function noteBody(note, findings = []) {
  return [marked(note.text || "(Its text was not kept.)", findings), provenance(note), particulars(note)];
}

/** Buttons that lead from a note to all else of its source, its writer or its subject. */
export function leads(note) {
  return [
    note.source_ref && button("Forget this source…", () => go("forget", { by: "source_ref", value: sourceOf(note) })),
    button("Forget this writer…", () => go("forget", { by: "writer", value: note.writer })),
    note.subject && button("Open its subject", () => go("subject", { subject: subjectOf(note) })),
  ];
}

function history(note) {
  const place = html("div");
  const open = button("History", async () => {
    const page = await get(`notes/${note.id}/history`);
    const card = (version) => html("div", { class: "card" }, preview(version.text), provenance(version, version.id === note.id && "this note"));
    place.replaceChildren(html("h3", {}, "History, newest first"), ...page.notes.map(card), ...withheldCards(page));
  });
  return { open: (note.supersedes || note.superseded_by) && open, place };
}

/** It stays where it is when erased, so that the next card does not come under the pointer. */
function eraser(label, question, erase) {
  const element = button(label, async () => {
    if (!(await confirmed(question, "Erase for good"))) return;
    await erase();
    const card = element.closest(".card");
    card.classList.add("decided");
    element.parentElement.replaceChildren(html("b", {}, "Erased."));
    card.focus();
    say("Erased.");
  }, "danger");
  return element;
}

export function noteCard(note, ...remarks) {
  const { open, place } = history(note);
  const erase = eraser("Erase…", "Erase this one note?", () => remove(`notes/${note.id}`));
  return html("article", { class: "card", tabindex: -1 },
    noteBody(note), quiet(note.status === "quarantined" && "in quarantine", ...remarks, note.id),
    html("div", { class: "actions" }, erase, leads(note), open), place);
}

export function entryBody(entry) {
  const answer = entry.response?.choices?.[0]?.message?.content ?? entry.response;
  return [marked(entry.query), html("div", { class: "answer" }, marked(typeof answer === "string" ? answer : JSON.stringify(answer))), provenance(entry, "cached")];
}

export function entryCard(entry) {
  const erase = eraser("Remove…", "Remove this cached answer?", () => post("cache/invalidate", { id: entry.id }));
  return html("article", { class: "card", tabindex: -1 }, entryBody(entry), html("div", { class: "actions" }, erase));
}

export function withheldCards({ withheld }) {
  const why = { bad_seal: "its row was tampered with", policy: "today's rules refuse it" };
  return withheld.map(({ id, reason, findings }) => html("article", { class: "card", tabindex: -1 },
    html("b", { class: "blocked" }, `${id} is withheld: ${why[reason] ?? reason}.`), findingLines(findings),
    html("div", { class: "actions" }, eraser("Erase…", "Erase this withheld note?", () => remove(`notes/${id}`)))));
}
