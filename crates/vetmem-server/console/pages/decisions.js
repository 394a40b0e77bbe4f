import { get } from "../api.js";
import { chart } from "../chart.js";
import { form, loadInto, period } from "../controls.js";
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
  const load = async ({ hours }) => {
    const seriesOf = (action) => Object.keys(SERIES).find((series) => SERIES[series].includes(action));
    const counts = (await get("activity", { hours })).counts.map((count) => ({ ...count, series: seriesOf(count.action) }));
    const colours = Object.fromEntries(Object.keys(SERIES).map((series) => [series, series]));
    return chart("Decisions over time", "Notes and cache entries", counts, Number(hours), colours);
  };
  const controls = form("Show", (fields) => loadInto(results, () => load(fields)), period());
  page.append(html("h2", {}, "Decisions on writes"), controls, results);
  controls.run();
}
