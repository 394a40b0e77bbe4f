// The requests in which the gateway found something. It shows only what the audit trail keeps.
import { get } from "../api.js";
import { field, form, loadInto, paged } from "../controls.js";
import { html, name, quiet, when } from "../render.js";

const OUTCOMES = {
  refused: ["blocked", "Refused"],
  held: ["blocked", "Held"],
  cleaned: ["quarantined", "Cleaned"],
  redacted: ["quarantined", "Redacted"],
  flagged: ["stored", "Let through"],
};

function intervention({ outcome, message, tool, call, rule, why }) {
  const [colour, word] = OUTCOMES[outcome];
  return html("li", {},
    html("b", { class: colour }, word, call != null && [" the call of ", name(call)], ". "), name(why),
    quiet(message != null && `message ${message}`, tool && ["from the tool ", name(tool)], ["rule ", name(rule)]));
}

/** A request and its reply are two events, and one card. */
function card(events) {
  const { request, writer, at } = events.at(-1);
  const unlisted = events.reduce((sum, event) => sum + event.unlisted, 0);
  return html("article", { class: "card" },
    quiet(request && ["request ", name(request)], ["by ", name(writer)], when(at)),
    events.some((event) => !event.intact) && html("b", { class: "blocked" }, "Its link in the audit trail is broken."),
    html("ul", {}, events.flatMap((event) => event.found).map(intervention)),
    unlisted > 0 && quiet(`The trail does not list ${unlisted} more.`));
}

async function incidents(request) {
  const draw = (page) => {
    const cards = [...Map.groupBy(page.incidents, (event) => event.request ?? event).values()].map(card);
    const none = "The trail has nothing under this id. Nothing was found in the request, or it was another tenant's, or its events were pruned.";
    return request && !cards.length ? [html("p", {}, none)] : cards;
  };
  return paged((cursor) => get("incidents", { request, cursor }), draw);
}

export function open(page) {
  const results = html("div", { class: "results" });
  const submit = ({ request }) => loadInto(results, () => incidents(request.trim()));
  const controls = form("Show", submit, field("X-Vetmem-Request", "request", { placeholder: "Empty for the newest" }));
  const advice = "Messages count from 0, in the order in which they were sent. No text of them is kept.";
  page.append(html("h2", {}, "Gateway requests in which something was found"), html("p", { class: "quiet" }, advice), controls, results);
  controls.run();
}
