// Everything that is kept about one person.

import { callForText, get, post } from "../api.js";
import { entryCard, noteCard, withheldCards } from "../cards.js";
import { button, field, form, paged, say } from "../controls.js";
import { erasure } from "../erasure.js";
import { counted, html } from "../render.js";

/** As `vetmem export --subject` writes it. Numbers keep their digits where the browser allows. */
async function download(subject) {
  const { text } = await callForText("POST", "export", { subject });
  const asWritten = (_, value, context) => (typeof value === "number" && JSON.rawJSON ? JSON.rawJSON(context.source) : value);
  const { rows, withheld } = JSON.parse(text, asWritten);
  const href = URL.createObjectURL(new Blob(rows.map((row) => `${JSON.stringify(row)}\n`), { type: "application/jsonl" }));
  html("a", { href, download: "subject.jsonl" }).click();
  URL.revokeObjectURL(href);
  say(`Exported ${counted(rows.length, "record")}.${withheld.length ? ` ${withheld.length} more have a broken seal, and are not in it.` : ""}`);
}

async function everything(subject) {
  const counts = await post("forget", { subject, dry_run: true });
  if (!counts.ids.length) return html("p", {}, "Nothing is kept about this subject.");
  const heldIds = counts.ids.slice(counts.notes, counts.notes + counts.quarantined);
  const heldPage = async (start = 0) => ({
    records: await Promise.all(heldIds.slice(start, start + 20).map((id) => get(`records/${id}`))),
    next: start + 20 < heldIds.length ? start + 20 : null,
  });
  const lists = html("div", {},
    html("h3", {}, `${counted(counts.notes, "note")}, outdated ones included`),
    await paged((cursor) => get("notes", { subject, cursor }), (listed) => [listed.notes.map((note) => noteCard(note)), withheldCards(listed)]),
    html("h3", {}, `${counts.quarantined} in quarantine`),
    await paged(heldPage, ({ records }) => records.map(({ note }) => noteCard(note))),
    html("h3", {}, counted(counts.cache_entries, "cache entry", "cache entries")),
    await paged((cursor) => get("cache/entries", { subject, cursor }), ({ entries }) => entries.map(entryCard)));
  const erase = button("Erase everything…", async () => lists.replaceChildren(await erasure({ subject })), "danger");
  return html("div", {}, html("div", { class: "actions" }, button("Export", () => download(subject)), erase), lists);
}

export function open(page, given) {
  let results = html("div", { class: "results" });
  const submit = async ({ subject }) => {
    const place = results;
    place.replaceChildren(await everything(subject));
  };
  const controls = form("Show", submit, field("Subject", "subject", { required: "" }));
  // The buttons must not act on one subject while the field names another.
  controls.addEventListener("input", () => results.replaceWith((results = html("div", { class: "results" }))));
  page.append(html("h2", {}, "All that is kept about a subject"), controls, results);
  if (given.subject) {
    controls.elements.subject.value = given.subject;
    controls.run();
  }
}
