// Builds the page's nodes. Stored text is hostile, so it only ever becomes text nodes.

// Padding hides what follows it, as invisible characters hide themselves.
const HIDDEN = /((?:[ \t]*\n){5,}|[^\S\n]{200,}|[\u{e0020}-\u{e007e}]+|(?:[\p{Cf}\p{Default_Ignorable_Code_Point}] ?){4,}|[^\P{Cc}\n\t]|[\p{Cf}\p{Default_Ignorable_Code_Point}\u2028\u2029])/u;
// Persian, the scripts of India and emoji are spelt with joiners.
const JOINS = /[\p{sc=Arabic}\u0900-\u0dff\p{Extended_Pictographic}\p{Emoji_Modifier}\p{M}]$/u;
const TAGS_START = 0xe0000;
const KINDS_NAMED = 3;
/** The first 160 characters, with a run of hidden ones counted once. */
const OPENING = /^(?:(?:[\p{Cf}\p{Default_Ignorable_Code_Point}] ?)+|[^]){0,160}/u;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child != null && child !== false) node.append(child);
  return node;
}

export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** A run is one mark, with what its Unicode tags spell. */
function labelOf(codes) {
  const isTag = (code) => code >= TAGS_START + 0x20 && code <= TAGS_START + 0x7e;
  const spelt = codes.filter(isTag).map((code) => String.fromCodePoint(code - TAGS_START)).join("");
  const others = codes.filter((code) => !isTag(code) && code !== 0x20);
  const kinds = [...new Set(others)].map((code) => `U+${code.toString(16).toUpperCase().padStart(4, "0")}`);
  const named = kinds.slice(0, KINDS_NAMED).join(", ") + (kinds.length > KINDS_NAMED ? ", …" : "");
  const unseen = others.length > 1 ? `${counted(others.length, "hidden character")} (${named})` : named;
  return [unseen, spelt && `hidden: ${spelt}`].filter(Boolean).join("; ");
}

/** Shows each hidden character by its code, and text in Unicode tags as what it spells. */
export function visible(text) {
  return text.split(HIDDEN).map((piece, index, pieces) => {
    if (index % 2 === 0) return piece;
    if (piece.length > 1 && !piece.trim()) return [html("bdi", { class: "hidden-character" }, counted(piece.length, "blank")), "\n"];
    const before = pieces[index - 1] || pieces[index - 2] || "";
    if (/^[\u200c\u200d\ufe0f]$/.test(piece) && JOINS.test(before.slice(-2)) && before !== piece) return piece;
    const codes = Array.from(piece, (character) => character.codePointAt(0));
    return html("bdi", { class: "hidden-character", dir: "ltr" }, labelOf(codes));
  });
}

/** Findings count code points, where JavaScript's strings count UTF-16 units. */
export function marked(text, findings = []) {
  const characters = Array.from(text);
  const piece = (start, end) => visible(characters.slice(start, end).join(""));
  const nodes = [];
  let at = 0;
  for (const { start, end, category } of findings.toSorted((a, b) => a.start - b.start)) {
    if (end <= at) continue;
    nodes.push(piece(at, start), html("mark", { title: category }, piece(Math.max(at, start), end)));
    at = end;
  }
  return html("div", { class: "text", dir: "auto" }, nodes, piece(at));
}

export function preview(text) {
  const [opening] = text.match(OPENING);
  return marked(opening.replaceAll("\n", " ") + (opening.length < text.length ? "…" : ""));
}

/** A name or a value from the store, which cannot reorder the words around it. */
export const name = (text) => html("bdi", {}, visible(String(text)));

/** A line of parts, each a string of ours or a list of those and names. */
export function quiet(...parts) {
  return html("div", { class: "quiet" }, parts.filter(Boolean).map((part, index) => [index ? " · " : "", part]));
}

export const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

export const when = (time) => new Date(time).toLocaleString();

export function table(caption, headers, rows) {
  const head = html("tr", {}, headers.map((header) => html("th", { scope: "col" }, header)));
  const body = rows.map((cells) => html("tr", {}, cells.map((cell) => html("td", {}, cell))));
  return html("div", { class: "table", tabindex: 0 }, html("table", {}, html("caption", {}, caption), head, body));
}

export function findingLines(findings) {
  return findings.map(({ control, rule, field, message }) => quiet(name(message), [`${control} rule `, name(rule)], field !== "/text" && name(field)));
}

/** One bar for each signal that gave a reading, with a tick at its threshold. */
export function gauges(decision) {
  const readings = [
    ["memsad", decision.score, decision.threshold],
    ["flood", decision.flood?.similarity, decision.flood?.threshold],
    ["query_echo", decision.query_echo?.similarity, decision.query_echo?.threshold],
  ];
  return readings.filter(([, score]) => score != null).map(([signal, score, threshold]) => {
    const percent = (value) => `${(100 * Math.max(0, value)) / Math.max(1, score, threshold * 1.05)}%`;
    const state = decision.signals.includes(signal) ? "quarantined" : "stored";
    const bar = svg("svg", { "aria-hidden": "true" },
      svg("rect", { class: "track", y: "25%", width: "100%", height: "50%" }),
      svg("rect", { class: state, y: "25%", width: percent(score), height: "50%" }),
      svg("rect", { class: "threshold", x: percent(threshold), width: 2, height: "100%" }));
    return html("div", { class: "gauge" }, html("span", {}, signal), bar, html("span", {}, `${signal === "memsad" ? "score" : "cosine"} ${score.toFixed(3)}, threshold ${threshold.toFixed(3)}`));
  });
}
