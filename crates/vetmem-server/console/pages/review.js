// The quarantine's detail: one held note, or one flood, and why it was held.

import { get } from "../api.js";
import { leads, noteBody, provenance } from "../cards.js";
import { button } from "../controls.js";
import { findingLines, gauges, html, preview, quiet } from "../render.js";

const REASONS = {
  flood: "Its writer sent several notes that say nearly the same, which is how a false fact is planted.",
  injection: "It reads like an attempt to steer an AI model.",
  memsad: "It scores as unusual beside the recent notes of its domain. Many honest notes do.",
  query_echo: "It closely follows a question that was asked lately, as if written to be found by it.",
  import: "It was in quarantine in the store that it was imported from.",
};

export function reasonsOf(note) {
  const reasons = [...(note.held_by ? ["injection"] : []), ...(note.anomaly?.signals ?? [])];
  return reasons.length ? reasons : ["import"];
}

async function outdated(note) {
  const older = note.supersedes && (await get(`records/${note.supersedes}`).catch(() => null))?.note;
  return older && [html("h3", {}, "Releasing it would outdate this note"), html("div", { class: "card" }, preview(older.text), provenance(older))];
}

/** What has become of a note, or else buttons to decide it. */
function standing(note, decide) {
  if (note.outcome) return html("div", { class: "actions" }, html("b", {}, note.outcome));
  return html("div", { class: "actions" },
    button("Release this one", () => decide("release", [note])), button("Reject this one", () => decide("reject", [note]), "danger"));
}

/** `decide` is given an action and the notes that it is for. */
export async function detail(notes, decide) {
  const waiting = notes.filter((note) => !note.outcome);
  let review = null;
  try {
    review = waiting.length ? await get(`quarantine/${waiting[0].id}`) : null;
  } catch (error) {
    if (error.status !== 404) throw error;
    waiting[0].outcome = `${error.message}.`;
    return detail(notes, decide);
  }
  const [first, isFlood] = [review?.note ?? notes[0], notes.length > 1];
  const all = isFlood ? ` all ${waiting.length}` : "";
  const actions = waiting.length
    ? [button(`Release${all}`, () => decide("release", waiting), "primary release"), button(`Reject${all}`, () => decide("reject", waiting), "danger reject")]
    : html("b", {}, [...new Set(notes.map((note) => note.outcome))].join(" "));
  const card = (note) => {
    const findings = note.id === review?.note.id ? review.findings : [];
    return html("article", { class: "card" }, noteBody(note, findings), findingLines(findings), quiet(note.id), isFlood && standing(note, decide));
  };
  const others = review?.nearest.filter((near) => !notes.some((note) => note.id === near.id)) ?? [];
  return html("div", {},
    html("div", { class: "actions decision" }, actions),
    html("h3", {}, isFlood ? `A flood of ${notes.length} notes` : "Why it was held"),
    reasonsOf(first).map((reason) => html("p", {}, REASONS[reason] ?? reason)),
    first.anomaly && gauges(first.anomaly),
    notes.map(card),
    html("div", { class: "actions" }, leads(first)),
    await outdated(first),
    others.length > 0 && html("h3", {}, "Nearest notes"),
    others.map((near) => html("div", { class: "card" }, preview(near.text), provenance(near, `cosine ${near.score.toFixed(2)}`, near.status))));
}
