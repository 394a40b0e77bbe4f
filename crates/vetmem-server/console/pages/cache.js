import { Failure, filled, get, post } from "../api.js";
import { entryCard } from "../cards.js";
import { busy, button, field, form, loadInto, paged, parseJson, say } from "../controls.js";
import { counted, html, marked, quiet, table } from "../render.js";

const MISSES = {
  no_candidate: "No cached question was near",
  conditions: "The nearest question had other words",
  numbers: "It had other numbers",
  operators: "It had other symbols",
  names: "It had other names",
  negation: "Only one of the two was negated",
  opposites: "A word had become its opposite",
  question_type: "It was another kind of question",
  swapped_arguments: "Its words had changed roles",
  long_text: "It was long, and not the same word for word",
  personal_data: "It had other personal data",
  rejected: "The pair had been rejected",
  expired: "The entry had expired",
  policy: "Today's rules refuse the entry",
  bad_seal: "The entry was tampered with",
};

function summary({ entries, max_entries, totals: { hits, misses, saved_tokens, saved_s, reasons } }) {
  const share = hits + misses ? ` (${Math.round((100 * hits) / (hits + misses))}% of look-ups)` : "";
  const rows = Object.entries(reasons).sort((a, b) => b[1] - a[1]).map(([reason, count]) => [MISSES[reason] ?? reason, count]);
  return html("div", { class: "card" },
    html("p", {}, `${counted(hits, "hit")}${share} and ${counted(misses, "miss", "misses")}. `,
      `The hits saved ${counted(saved_tokens, "token")} and ${counted(Math.round(saved_s), "second")}. `,
      `It holds ${entries} of at most ${counted(max_entries, "entry", "entries")}.`),
    rows.length > 0 && table("Why it missed", ["Reason", "Misses"], rows));
}

async function lookUp(request) {
  const found = await post("cache/check", request);
  if (found.status === "blocked") throw new Failure(found.message);
  if (found.status === "miss") return html("p", {}, `A miss. ${MISSES[found.reason] ?? found.reason}.`);
  const reject = button("Reject this pair", async () => {
    const { invalidated } = await post("cache/reject", { ...request, id: found.id });
    const outcome = invalidated ? "The entry was for exactly this question, and is removed." : "These two will never match again, for any subject that this key covers.";
    reject.replaceWith(html("b", {}, outcome));
    say(outcome);
  }, "danger");
  return html("div", { class: "card" },
    quiet(`A hit (${found.match}), on the cached question:`), marked(found.matched_query ?? "(another tenant's)"),
    html("div", { class: "answer" }, marked(typeof found.response === "string" ? found.response : JSON.stringify(found.response))),
    html("div", { class: "actions" }, reject));
}

async function entryWith(id) {
  const { entry } = await get(`records/${encodeURIComponent(id)}`).catch((error) => {
    if (error.status !== 404) throw error;
    return {};
  });
  return entry ? entryCard(entry) : html("p", {}, "No cached answer has this id. It may have been removed or replaced, or have expired.");
}

export function open(page) {
  const [totals, answer, found, entries] = [html("div"), html("div", { class: "results" }), html("div", { id: "entry" }), html("div")];
  const load = () => Promise.all([
    loadInto(totals, async () => summary(await get("cache/stats"))),
    loadInto(entries, () => paged((cursor) => get("cache/entries", { cursor }), (listed) => listed.entries.map(entryCard))),
  ]);
  const submit = async ({ query, subject, context }) => {
    answer.replaceChildren();
    answer.replaceChildren(await lookUp(filled({ query, subject, context: parseJson(context, "context") })));
  };
  const refresh = button("Refresh", load);
  page.append(
    html("h2", {}, "Cache"), totals, refresh,
    html("h3", {}, "Check a question, and reject a wrong hit"),
    form("Look up", submit, field("Question", "query", { required: "" }), field("Subject", "subject"), field("Context, as JSON", "context")),
    answer, html("h3", {}, "Find an answer that the gateway gave"),
    form("Find", ({ id }) => loadInto(found, () => entryWith(id.trim())), field("X-Vetmem-Entry", "id", { required: "" })), found,
    html("h3", {}, "Entries, newest first"), entries);
  busy(refresh, load);
}
