// Everything that is kept about one person.

import { callForText, post } from "../api.js";
import { entryCard, noteCard, recordCard } from "../cards.js";
import { button, field, form, loadInto, paged, say } from "../controls.js";
import { erasure, others } from "../erasure.js";
import { counted, html } from "../render.js";

const SHOWN_AT_ONCE = 20;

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
  if (!counts.ids.length && !counts.others) {
    return html("p", {}, "No note, cached answer or query is kept about this subject. The audit trail, and the record of any erasure, have only ids and keyed hashes.");
  }
  // From what an erasure would take, which has the expired records and the nested subjects too.
  const cards = (first, count) => {
    const ids = counts.ids.slice(first, first + count);
    const card = (id) => recordCard(id, ({ note, entry }) => (note ? noteCard(note) : entryCard(entry)));
    const load = async (start = 0) => ({
      cards: await Promise.all(ids.slice(start, start + SHOWN_AT_ONCE).map(card)),
      next: start + SHOWN_AT_ONCE < ids.length ? start + SHOWN_AT_ONCE : null,
    });
    return paged(load, (page) => page.cards);
  };
  const lists = html("div", {},
    html("h3", {}, `${counted(counts.notes, "note")}, outdated ones included`),
    await cards(0, counts.notes),
    html("h3", {}, `${counted(counts.quarantined, "note")} in quarantine`),
    await cards(counts.notes, counts.quarantined),
    html("h3", {}, counted(counts.cache_entries, "cache entry", "cache entries")),
    await cards(counts.notes + counts.quarantined, counts.cache_entries),
    html("p", {}, others(counts)));
  const erase = button("Erase everything…", async () => lists.replaceChildren(await erasure({ subject })), "danger");
  return html("div", {}, html("div", { class: "actions" }, button("Export", () => download(subject)), erase), lists);
}

export function open(page, given) {
  let results = html("div", { class: "results" });
  const submit = ({ subject }) => loadInto(results, () => everything(subject));
  const controls = form("Show", submit, field("Subject", "subject", { required: "" }));
  // The buttons must not act on one subject while the field names another.
  controls.addEventListener("input", () => results.replaceWith((results = html("div", { class: "results" }))));
  page.append(html("h2", {}, "All that is kept about a subject"), controls, results);
  if (given.subject) {
    controls.elements.subject.value = given.subject;
    controls.run();
  }
}
