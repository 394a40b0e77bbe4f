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

/** What releasing `note` would do to notes that are stored. */
export async function consequences(note, review) {
  const warning = (verb, other) => other && [html("h3", { class: "blocked" }, `Releasing it would ${verb} this note`), html("div", { class: "card" }, noteBody(other))];
  return [warning("erase", review?.replaces), warning("outdate", note.supersedes && (await stored(note.supersedes)))];
}

async function stored(id) {
  try {
    return (await get(`records/${id}`)).note;
  } catch (error) {
    if (![404, 409].includes(error.status)) throw error;
  }
}

/** It leaves its token on the note, so that a release is of what was last shown. */
export async function reviewOf(note) {
  try {
    const review = await get(`quarantine/${note.id}`);
    note.token = review.token;
    return review;
  } catch (error) {
    if (error.status !== 404) throw error;
    note.outcome = `${error.message}.`;
  }
}

/** The reviews of the first note that still waits, and of each other that has more to tell. */
async function reviewsOf(notes) {
  const reviews = new Map();
  for (const note of notes) {
    const review = !note.outcome && (!reviews.size || note.held_by || note.key) && (await reviewOf(note));
    if (review) reviews.set(note.id, review);
  }
  return reviews;
}

/** What has become of a note, or else buttons to decide it. */
function standing(note, decide) {
  if (note.outcome) return html("div", { class: "actions" }, html("b", {}, note.outcome));
  return html("div", { class: "actions" },
    button("Release this one", () => decide("release", [note])), button("Reject this one", () => decide("reject", [note]), "danger"));
}

/** `decide` is given an action and the notes that it is for. */
export async function detail(notes, decide) {
  const reviews = await reviewsOf(notes);
  const [review] = reviews.values();
  const waiting = notes.filter((note) => !note.outcome);
  const [first, isFlood] = [review?.note ?? notes[0], notes.length > 1];
  const all = isFlood ? ` all ${waiting.length}` : "";
  const actions = waiting.length
    ? [button(`Release${all}`, () => decide("release", waiting), "primary release"), button(`Reject${all}`, () => decide("reject", waiting), "danger reject")]
    : html("b", {}, [...new Set(notes.map((note) => note.outcome))].join(" "));
  const card = async (note) => {
    const findings = reviews.get(note.id)?.findings ?? [];
    return html("article", { class: "card" }, noteBody(note, findings), findingLines(findings), quiet(note.id),
      !note.outcome && (await consequences(note, reviews.get(note.id))), isFlood && standing(note, decide));
  };
  const changing = waiting.filter((note) => note.supersedes || reviews.get(note.id)?.replaces);
  const others = review?.nearest.filter((near) => !notes.some((note) => note.id === near.id)) ?? [];
  return html("div", {},
    html("div", { class: "actions decision" }, actions),
    html("h3", {}, isFlood ? `A flood of ${notes.length} notes` : "Why it was held"),
    [...new Set(notes.flatMap(reasonsOf))].map((reason) => html("p", {}, REASONS[reason] ?? reason)),
    isFlood && changing.length > 0 && html("p", { class: "blocked" }, `${changing.length} of them would erase or outdate a stored note.`),
    first.anomaly && gauges(first.anomaly),
    await Promise.all(notes.map(card)),
    html("div", { class: "actions" }, leads(first)),
    others.length > 0 && html("h3", {}, "Nearest notes"),
    others.map((near) => html("div", { class: "card" }, preview(near.text), provenance(near, `cosine ${near.score.toFixed(2)}`, near.status))));
}
