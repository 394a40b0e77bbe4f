// Counts over time, as stacked bars.

import { html, svg } from "./render.js";

const [WIDTH, HEIGHT, LEFT, TOP, BOTTOM] = [1000, 290, 70, 16, 32];
const HOUR = 3_600_000;

/** Each of `counts` has an `hour`, a `series` and a `count`. `unit` is what they count, and `colours` gives each series its class. */
export function chart(title, unit, counts, hours, colours) {
  const step = hours > 72 ? 24 * HOUR : HOUR;
  const length = (hours * HOUR) / step + 1;
  const first = Math.floor(Date.now() / step) - length + 1;
  const bars = Array.from({ length }, () => Object.fromEntries(Object.keys(colours).map((series) => [series, 0])));
  for (const { hour, series, count } of counts) {
    // This clock may differ from the server's.
    const index = Math.min(length - 1, Math.max(0, Math.floor(Date.parse(hour) / step) - first));
    if (series) bars[index][series] += count;
  }

  const sum = (values) => values.reduce((a, b) => a + b, 0);
  const most = 2 * Math.ceil(Math.max(1, ...bars.map((bar) => sum(Object.values(bar)))) / 2);
  const y = (count) => HEIGHT - BOTTOM - ((HEIGHT - BOTTOM - TOP) * count) / most;
  const width = (WIDTH - LEFT) / length;
  const format = step === HOUR ? { weekday: "short", hour: "numeric" } : { month: "short", day: "numeric", timeZone: "UTC" };

  const grid = [0, most / 2, most].map((count) => [
    svg("rect", { class: "rule", x: LEFT, y: y(count), width: WIDTH - LEFT, height: 1 }),
    svg("text", { x: LEFT - 8, y: y(count) + 4, "text-anchor": "end" }, String(count)),
  ]);
  const columns = bars.map((bar, index) => {
    const [x, when] = [LEFT + index * width, new Date((first + index) * step).toLocaleString([], format)];
    let below = 0;
    const stack = Object.entries(bar).filter(([, count]) => count).map(([name, count]) => {
      below += count;
      const box = { class: colours[name], x: x + 1, y: y(below), width: width - 2, height: y(0) - y(count) };
      return svg("rect", box, svg("title", {}, `${when}: ${count} ${name}`));
    });
    return [stack, index % 6 ? null : svg("text", { x: x + width, y: HEIGHT - 6, "text-anchor": "end", class: index && index % 12 === 0 ? "" : "dense" }, when)];
  });
  const entry = (series) => html("span", { class: colours[series] }, `■ ${sum(bars.map((bar) => bar[series]))} ${series}`);
  const legend = Object.keys(colours).map(entry);
  const picture = svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": title }, grid, columns);
  return html("div", { class: "card" }, html("div", { class: "quiet" }, `${unit} for each ${step === HOUR ? "hour" : "day"}`), html("div", { class: "legend" }, legend), picture);
}
