import { post } from "../api.js";
import { choice, field, form, parseJson } from "../controls.js";
import { findingLines, html, marked } from "../render.js";

const LEVELS = ["untrusted", "unknown", "user", "trusted"];

const verdict = (action) => html("b", { class: { allow: "stored", redact: "quarantined" }[action] ?? "blocked" }, action);

const shown = (heading, text) => text != null && [html("h3", {}, heading), marked(text)];

export function open(page, _, identity) {
  const results = html("div", { class: "results" });
  const submit = async (fields) => {
    const { text, cleaned, metadata } = await post("try", { ...fields, metadata: parseJson(fields.metadata, "metadata") });
    results.replaceChildren(html("div", {},
      html("div", { class: "card" },
        "Text: ", verdict(text.action), marked(fields.text, text.findings), findingLines(text.findings),
        shown("What would be kept", text.text), shown("What cleaning would leave", cleaned?.text)),
      metadata && html("div", { class: "card" },
        "Metadata: ", verdict(metadata.action), findingLines(metadata.findings),
        metadata.action === "redact" && shown("What would be kept", JSON.stringify(metadata.value, null, 2)))));
  };
  const allowed = LEVELS.slice(0, LEVELS.indexOf(identity.trust) + 1);
  const controls = form("Scan", submit,
    field("Text", "text", { rows: 6, required: "" }),
    field("Metadata, as JSON", "metadata", { rows: 2 }),
    choice("As a", "as", ["note", "query", "response"].map((kind) => [kind, kind])),
    choice("Trust", "trust", allowed.map((level) => [level, level])));
  controls.elements.trust.value = allowed.includes("unknown") ? "unknown" : allowed[0];
  const ceiling = allowed.length < LEVELS.length ? " For a higher trust, sign in with a key that was made with --trust trusted." : "";
  page.append(html("h2", {}, "Try a text against the policy"), html("p", { class: "quiet" }, `Nothing is stored or audited.${ceiling}`), controls, results);
}
