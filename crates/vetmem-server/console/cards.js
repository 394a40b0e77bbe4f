// Notes and cache entries, as every page shows them.

import { get, post, remove } from "./api.js";
import { button, confirmed, go, say } from "./controls.js";
import { counted, findingLines, html, marked, name, preview, quiet, when } from "./render.js";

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

const eraseIf = async (question, erase, ...details) => (await confirmed(question, "Erase for good", ...details)) && erase();

/** A note or a cache entry as it is kept, or why it cannot be shown. `draw` is given what was read. */
export async function recordCard(id, draw) {
  try {
    return draw(await get(`records/${id}`));
  } catch (error) {
    if (![404, 409].includes(error.status)) throw error;
    const why = error.status === 404 ? "It has expired and waits to be swept, or has just been erased." : error.message;
    return html("article", { class: "card quiet" }, `${id}: ${why}`);
  }
}

export const plainCard = ({ note, entry }) => html("article", { class: "card" }, note ? [noteBody(note), quiet(note.status)] : entryBody(entry));

async function eraseNote(id) {
  const { ids, current_again, token } = await post("forget", { id, dry_run: true });
  const question = ids.length > 1 ? `Erase this note, and its ${counted(ids.length - 1, "copy", "copies")}?` : "Erase this one note?";
  const returning = await Promise.all(current_again.map((older) => recordCard(older, plainCard)));
  return eraseIf(question, () => post("forget", { id, token }), returning.length > 0 && html("h3", {}, "This older note would be current again"), returning);
}

/** `erase` says whether it did. The card stays where it is, so that the next does not come under the pointer. */
function eraser(label, erase) {
  const element = button(label, async () => {
    if (!(await erase())) return;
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
  const erase = eraser("Erase…", () => eraseNote(note.id));
  return html("article", { class: "card", tabindex: -1 },
    noteBody(note), quiet(note.status === "quarantined" && "in quarantine", ...remarks, note.id),
    html("div", { class: "actions" }, erase, leads(note), open), place);
}

/** The words of a reply that the gateway cached, if it has nothing else. */
function wordsOf({ source_type, response }) {
  if (source_type !== "gateway") return null;
  const choices = response.choices?.map(({ message }) => ({ text: message?.tool_calls ? null : message?.content }));
  const parts = choices ?? response.output?.flatMap((item) => item.content ?? item) ?? response.content;
  return Array.isArray(parts) && parts.every((part) => typeof part.text === "string") ? parts.map((part) => part.text).join("\n") : null;
}

export function entryBody(entry) {
  const answer = wordsOf(entry) ?? entry.response;
  return [marked(entry.query), html("div", { class: "answer" }, marked(typeof answer === "string" ? answer : JSON.stringify(answer))), provenance(entry, "cached")];
}

export function entryCard(entry) {
  const erase = eraser("Remove…", () => eraseIf("Remove this cached answer?", () => post("cache/invalidate", { id: entry.id })));
  const question = "Reject this answer? It is removed, and no import brings it back.";
  const reject = eraser("Reject as wrong…", () => eraseIf(question, () => post(`cache/entries/${entry.id}/reject`)));
  return html("article", { class: "card", tabindex: -1 }, entryBody(entry), quiet(entry.id), html("div", { class: "actions" }, erase, reject));
}

export function withheldCards({ withheld }) {
  const why = { bad_seal: "its row was tampered with", policy: "today's rules refuse it" };
  return withheld.map(({ id, reason, findings }) => html("article", { class: "card", tabindex: -1 },
    html("b", { class: "blocked" }, `${id} is withheld: ${why[reason] ?? reason}.`), findingLines(findings),
    html("div", { class: "actions" }, eraser("Erase…", () => eraseIf("Erase this withheld note?", () => remove(`notes/${id}`))))));
}
