import { get } from "../api.js";
import { chart } from "../chart.js";
import { form, period } from "../controls.js";
import { html } from "../render.js";

/** Only what became of writes. A withheld note would count again with every read. */
const SERIES = {
  stored: ["stored", "cache_stored", "released"],
  quarantined: ["quarantined"],
  blocked: ["blocked", "cache_blocked"],
  erased: ["forgotten", "rejected"],
};

export function open(page) {
  const results = html("div", { class: "results" });
  const submit = async ({ hours }) => {
    const seriesOf = (action) => Object.keys(SERIES).find((series) => SERIES[series].includes(action));
    const counts = (await get("activity", { hours })).counts.map((count) => ({ ...count, series: seriesOf(count.action) }));
    const colours = Object.fromEntries(Object.keys(SERIES).map((series) => [series, series]));
    results.replaceChildren(chart("Decisions over time", counts, Number(hours), colours));
  };
  const controls = form("Show", submit, period());
  page.append(html("h2", {}, "Decisions on writes"), controls, results);
  controls.run();
}
