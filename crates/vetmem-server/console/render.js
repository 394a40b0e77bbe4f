// Builds the page's nodes. Stored text is hostile, so it only ever becomes text nodes.

const HIDDEN = /([\u{e0020}-\u{e007e}]+|[^\P{Cc}\n\t]|[\p{Cf}\p{Default_Ignorable_Code_Point}\u2028\u2029])/u;
const TAGS_START = 0xe0000;
const PREVIEW_CHARS = 160;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "onclick") node.addEventListener("click", value);
    else node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child != null) node.append(child);
  return node;
}

export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Shows each hidden character by its code, and text in Unicode tags as what it spells. */
export function visible(text) {
  return text.split(HIDDEN).map((piece, index) => {
    if (index % 2 === 0) return piece;
    const codes = Array.from(piece, (character) => character.codePointAt(0));
    const isTags = codes[0] >= TAGS_START + 0x20 && codes[0] <= TAGS_START + 0x7e;
    const label = isTags
      ? `hidden: ${codes.map((code) => String.fromCodePoint(code - TAGS_START)).join("")}`
      : `U+${codes[0].toString(16).toUpperCase().padStart(4, "0")}`;
    return html("span", { class: "hidden-character" }, label);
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
  return html("div", { class: "text" }, nodes, piece(at));
}

export function preview(text) {
  const characters = Array.from(text.slice(0, 2 * PREVIEW_CHARS + 2).replaceAll("\n", " "));
  return marked(characters.slice(0, PREVIEW_CHARS).join("") + (characters.length > PREVIEW_CHARS ? "…" : ""));
}

export function quiet(...parts) {
  const line = parts.filter(Boolean).map((part, index) => [index ? " · " : "", html("bdi", {}, visible(part))]);
  return html("div", { class: "quiet" }, line);
}

export function provenance(note, ...before) {
  const source = [note.source_type, note.source_ref].filter(Boolean).join(" ");
  const when = new Date(note.created_at).toLocaleString();
  return quiet(...before, `by ${note.writer}`, `from ${source}`, note.domain, note.key && `key ${note.key}`, when);
}

export function findingLines(findings) {
  return findings.map(({ control, category, rule, start, end }) => quiet(`${control}: ${category}`, `rule ${rule}`, `${start}–${end}`));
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
    return html("div", { class: "gauge" }, signal, bar, `${score.toFixed(3)}, threshold ${threshold.toFixed(3)}`);
  });
}
