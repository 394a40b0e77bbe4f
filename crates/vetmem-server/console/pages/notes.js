import { Failure, filled, get, post } from "../api.js";
import { noteCard, withheldCards } from "../cards.js";
import { field, form, loadInto, paged } from "../controls.js";
import { html } from "../render.js";

const MOST_FOUND = 100;

async function search(query, subject) {
  const found = await post("recall", { ...filled({ query, subject }), all_subjects: !subject, k: MOST_FOUND, copies: true });
  if (found.status === "blocked") throw new Failure(`The query was ${found.reason}`);
  const copies = Map.groupBy(found.results, (note) => note.text);
  const card = (note) => {
    const count = copies.get(note.text).length;
    return noteCard(note, !note.subject && "common to all", `cosine ${note.similarity.toFixed(2)}`, count > 1 && `one of ${count} with this text`);
  };
  const among = subject ? "this subject's notes and the common ones" : "the notes of every subject. This search is in the audit trail";
  const extent = found.results.length === MOST_FOUND ? `The best ${MOST_FOUND}` : `${found.results.length} found`;
  return [html("p", { class: "quiet" }, `${extent} among ${among}.`), found.results.map(card), withheldCards(found)];
}

export function open(page) {
  const results = html("div", { class: "results" });
  const newest = (subject) => paged((cursor) => get("notes", { subject, cursor }), (listed) => [listed.notes.map((note) => noteCard(note)), withheldCards(listed)]);
  const submit = ({ query, subject }) => loadInto(results, () => (query ? search(query, subject) : newest(subject)));
  const controls = form("Search", submit, field("Search", "query", { type: "search", placeholder: "Empty for the newest" }), field("Subject", "subject", { placeholder: "Empty for all" }));
  page.append(html("h2", {}, "Notes"), controls, results);
  controls.run();
}
