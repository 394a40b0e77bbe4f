// The views. The key goes in a header and never in a cookie, so no other site can act with it.

import { chart } from "./chart.js";
import { findingLines, gauges, html, marked, preview, provenance, quiet, visible } from "./render.js";

const PREVIEWED_NOTES = 10;

const $ = (selector) => document.querySelector(selector);
const put = (selector, ...children) => $(selector).replaceChildren(html("div", {}, children));

function say(text, failed = false) {
  $("#message").replaceChildren(...visible(text));
  $("#message").classList.toggle("failed", failed);
}

async function call(method, path, body) {
  const headers = { authorization: `Bearer ${sessionStorage.getItem("key")}`, "content-type": "application/json" };
  const response = await fetch(`v1/${path}`, { method, headers, body: body && JSON.stringify(body) });
  const reply = await response.json();
  if (response.status === 401) signOut();
  if (reply.error) throw new Error(reply.error.message);
  return reply;
}

/** Wraps a handler so that its failure is shown. */
const reporting = (handler) => async (event) => {
  say("");
  try {
    await handler(event);
  } catch (error) {
    say(error.message, true);
  }
};

const button = (label, kind, handler) => html("button", { class: kind, onclick: reporting(handler) }, label);

function onSubmit(view, handler) {
  $(`#view-${view} form`).addEventListener("submit", reporting((event) => {
    event.preventDefault();
    return handler(Object.fromEntries(new FormData(event.target)));
  }));
}

function show(view) {
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== `view-${view}`;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${view}` ? "page" : null;
  $("nav").hidden = view === "sign-in";
}

function signOut() {
  sessionStorage.removeItem("key");
  for (const node of document.querySelectorAll(".results, #queue, #review")) node.replaceChildren();
  show("sign-in");
}

const withheldCards = ({ withheld }) => withheld.map(({ id, reason, findings }) =>
  html("div", { class: "card" }, html("b", { class: "blocked" }, `Note ${id} is withheld: ${reason}`), findingLines(findings)));

/** A page of a listing, with a button that puts the next page in its own place. */
async function listing(path, card, cursor) {
  const page = await call("GET", cursor ? `${path}?cursor=${cursor}` : path);
  const more = page.next && button("More", "", async () => more.replaceWith(await listing(path, card, page.next)));
  const cards = [page.notes.map(card), withheldCards(page)].flat();
  return html("div", {}, cards.length ? cards : quiet("Nothing here."), more);
}

async function openQuarantine() {
  const card = (note) => html("button", { class: "card", "data-id": note.id, onclick: reporting(() => openReview(note.id)) },
    preview(note.text || "(its text was not kept)"), provenance(note, note.anomaly?.reason));
  put("#queue", await listing("quarantine", card));
  put("#review");
  const first = $("#queue [data-id]");
  if (first) await openReview(first.dataset.id);
}

async function openReview(id) {
  const { note, findings, nearest } = await call("GET", `quarantine/${id}`);
  for (const card of document.querySelectorAll("#queue [data-id]")) card.ariaCurrent = String(card.dataset.id === id);
  const decide = (action, done) => async (event) => {
    // The next note's button will stand in the same place, and a double click must not reach it.
    if (event.detail > 1) return;
    await call("POST", `quarantine/${id}/${action}`);
    await openQuarantine();
    say(`${done} ${id}.`);
  };
  put("#review",
    html("h2", {}, `Note ${id}`),
    html("div", { class: "card" },
      marked(note.text, findings), provenance(note), note.metadata && quiet(`metadata ${JSON.stringify(note.metadata)}`), findingLines(findings),
      html("h3", {}, "Why it was held"), note.anomaly ? gauges(note.anomaly) : quiet("It was imported from a quarantine."),
      html("div", { class: "actions" }, button("Release", "primary", decide("release", "Released")), button("Reject", "danger", decide("reject", "Erased")))),
    html("h3", {}, "Nearest notes"),
    nearest.map((near) => html("div", { class: "card" }, preview(near.text), provenance(near, `cosine ${near.score.toFixed(2)}`, near.status))));
}

const noteCard = (note) => html("div", { class: "card" }, marked(note.text), provenance(note, note.score?.toFixed(2), note.id));

async function openNotes({ query } = {}) {
  if (!query) return put("#view-notes .results", await listing("notes", noteCard));
  const found = await call("POST", "recall", { query, k: 20 });
  if (found.status === "blocked") throw new Error(`The query was ${found.reason}`);
  put("#view-notes .results", found.results.length ? found.results.map(noteCard) : quiet("Nothing here."), withheldCards(found));
}

async function previewForget({ by, value, since }) {
  const selection = { [by]: value, since: since ? new Date(since).toISOString() : null };
  const describe = (it) => `${it.notes} notes, ${it.quarantined} quarantined notes and ${it.cache_entries} cache entries`;
  const doomed = await call("POST", "forget", { ...selection, dry_run: true });
  const { notes } = await call("GET", `notes?${new URLSearchParams({ [by]: value, limit: PREVIEWED_NOTES })}`);
  const erase = button("Erase them for good", "danger", async () => {
    say(`Erased ${describe(await call("POST", "forget", selection))}.`);
    put("#view-forget .results");
  });
  put("#view-forget .results",
    html("p", {}, `This would erase ${describe(doomed)}. `, doomed.ids.length ? erase : null),
    notes.filter((note) => doomed.ids.includes(note.id)).map(noteCard));
}

async function openDecisions({ hours } = { hours: $("#view-decisions select").value }) {
  put("#view-decisions .results", chart((await call("GET", `activity?hours=${hours}`)).counts, Number(hours)));
}

async function tryText(request) {
  const { action, findings, text } = await call("POST", "scan", request);
  const colour = { allow: "stored", redact: "quarantined" }[action] ?? "blocked";
  put("#view-try .results", html("div", { class: "card" },
    html("b", { class: colour }, action), marked(request.text, findings), findingLines(findings),
    text == null ? null : [html("h3", {}, "What would be kept"), marked(text)]));
}

const VIEWS = { quarantine: openQuarantine, notes: openNotes, forget() {}, decisions: openDecisions, try() {} };

async function route() {
  if (!sessionStorage.getItem("key")) return show("sign-in");
  const { tenant, writer, role } = await call("GET", "whoami");
  if (role !== "admin") {
    signOut();
    throw new Error(`That is a ${role} key, and the console needs an admin's.`);
  }
  $("#who").replaceChildren(...visible(`${writer}, for ${tenant}`));
  const view = Object.keys(VIEWS).find((name) => location.hash === `#${name}`) ?? "quarantine";
  show(view);
  await VIEWS[view]();
}

onSubmit("sign-in", ({ key }) => {
  sessionStorage.setItem("key", key.trim());
  $("#view-sign-in form").reset();
  return route();
});
onSubmit("notes", openNotes);
onSubmit("forget", previewForget);
onSubmit("decisions", openDecisions);
onSubmit("try", tryText);
// A preview stands only for the selection that it was made of.
$("#view-forget form").addEventListener("input", () => put("#view-forget .results"));
$("#sign-out").addEventListener("click", signOut);
addEventListener("hashchange", reporting(route));
reporting(route)();
