// Asks before a decision does anything that the reviewer has not seen.
import { provenance } from "../cards.js";
import { confirmed } from "../controls.js";
import { counted, html, preview } from "../render.js";
import { consequences, reviewOf } from "./review.js";

/** Gives those of `notes` that are to be released. */
export async function toRelease(notes, { isShown, asksAlways }) {
  if (notes.length === 1 && isShown) return notes;
  const warnings = [];
  for (const note of notes.filter((note) => note.key || note.supersedes)) {
    const changes = (await consequences(note, await reviewOf(note))).filter(Boolean);
    if (changes.length) warnings.push(html("div", { class: "card" }, preview(note.text), changes));
  }
  if (notes.length === 1 && !warnings.length && !asksAlways) return notes;
  const label = `Release ${counted(notes.length, "note")}`;
  return (await confirmed(`${label}? Agents will be able to recall them.`, label, warnings)) ? notes : [];
}

/** The earliest note of a flood may be the honest one that the rest copy, so it goes only if it is ticked. */
export async function toReject(notes, queue, { asksAlways }) {
  if (notes.length === 1 && !asksAlways) return notes;
  const floods = Map.groupBy(queue.filter((note) => note.flood), (note) => note.flood);
  const earliest = [...floods.values()]
    .filter((members) => members.length > 1)
    .map((members) => members.reduce((first, note) => (Date.parse(note.created_at) <= Date.parse(first.created_at) ? note : first)))
    .filter((note) => notes.length > 1 && notes.includes(note));
  const ticks = new Map(earliest.map((note) => [note, html("input", { type: "checkbox" })]));
  const chosen = () => notes.filter((note) => ticks.get(note)?.checked ?? true);
  const label = () => `Reject ${counted(chosen().length, "note")}`;
  const question = html("span", {}, label());
  const apart = html("div", {}, earliest.length > 0 && html("h3", {}, "The earliest note of a flood may be the honest original"),
    earliest.map((note) => html("div", { class: "card" }, preview(note.text), provenance(note), html("label", { class: "inline" }, ticks.get(note), "Reject this one too"))));
  apart.addEventListener("change", () => {
    for (const element of [question, apart.closest("dialog").querySelector("button.danger")]) element.textContent = label();
  });
  return (await confirmed([question, "? They will be erased for good."], label(), apart)) ? chosen() : [];
}
