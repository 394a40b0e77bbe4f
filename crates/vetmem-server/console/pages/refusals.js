// Which rules fire, for whom and when: what enforcing would cost.

import { get } from "../api.js";
import { chart } from "../chart.js";
import { choice, field, form, loadInto, period } from "../controls.js";
import { html, name, table, when } from "../render.js";

const CONTROLS = [["", "all"], ["injection", "injection"], ["pii", "personal data"], ["anomaly", "anomaly gate"], ["size", "size"]];

function rows(firings) {
  const sum = (some) => some.reduce((total, { count }) => total + count, 0);
  const groups = [...Map.groupBy(firings, ({ control, rule, writer }) => JSON.stringify([control, rule, writer])).values()];
  return groups.sort((a, b) => sum(b) - sum(a)).map((group) => {
    const { control, rule, writer, hour } = group.at(-1);
    const refused = sum(group.filter((firing) => firing.refused));
    return [[`${control}: `, name(rule)], name(writer), refused, sum(group) - refused, when(hour)];
  });
}

export function open(page) {
  const results = html("div", { class: "results" });
  const load = async ({ hours, control, rule, writer }) => {
    const isWanted = (firing) => (!control || firing.control === control) && firing.rule.includes(rule) && firing.writer.includes(writer);
    const firings = (await get("firings", { hours })).firings.filter(isWanted);
    const counts = firings.map((firing) => ({ ...firing, series: firing.refused ? "refused" : "let through" }));
    return [
      chart("Rules that fired over time", "Rules that fired", counts, Number(hours), { refused: "blocked", "let through": "quarantined" }),
      html("div", { class: "card" }, table("By rule and writer", ["Rule", "Writer", "Requests refused", "Requests let through", "Last, in the hour from"], rows(firings))),
    ];
  };
  const controls = form("Show", (fields) => loadInto(results, () => load(fields)), period(), choice("Control", "control", CONTROLS), field("Rule", "rule"), field("Writer", "writer"));
  const advice = "What was let through was only reported, as in audit mode, or was redacted or cleaned. Enforcing would refuse what was reported. A request counts once for each rule.";
  page.append(html("h2", {}, "Refusals"), html("p", { class: "quiet" }, advice), controls, results);
  controls.run();
}
