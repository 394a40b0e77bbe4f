// Buttons and forms. Each shows that it is busy, runs once at a time, and says why it failed.

import { Failure } from "./api.js";
import { html, visible } from "./render.js";

let underWay = 0;

function tell(id, text) {
  document.getElementById(id).replaceChildren(...(text ? [html("bdi", {}, visible(text))] : []));
}

export function say(text) {
  tell("failure", "");
  tell("message", text);
}

export function complain(text) {
  tell("message", "");
  tell("failure", text);
}

/** Asks for another page. What it is given stays out of the address, and so out of the history. */
export const go = (page, given = {}) => dispatchEvent(new CustomEvent("go", { detail: { page, given } }));

/** Runs `work` with `element` marked as busy, unless it already is. */
export async function busy(element, work) {
  if (element.ariaBusy === "true") return;
  element.ariaBusy = "true";
  document.body.classList.toggle("working", ++underWay > 0);
  say("");
  try {
    await work();
  } catch (error) {
    if (error.status === 401) dispatchEvent(new Event("signed-out"));
    if (error.name !== "AbortError") complain(error.message);
    if (error.name !== "AbortError" && !(error instanceof Failure)) throw error;
  } finally {
    element.ariaBusy = null;
    document.body.classList.toggle("working", --underWay > 0);
  }
}

export function button(label, work, kind = "") {
  const element = html("button", { type: "button", class: kind }, label);
  // Something else may stand in its place after the first click of two.
  element.addEventListener("click", (event) => event.detail < 2 && busy(element, work));
  return element;
}

/** `submit` is given its fields by name. They keep what was typed, whatever happens. */
export function form(label, submit, ...fields) {
  const send = html("button", { class: "primary" }, label);
  const element = html("form", { autocomplete: "off" }, fields, send);
  const typed = () => Object.fromEntries(new FormData(element));
  let [running, last] = [Promise.resolve(), null];
  // What was corrected meanwhile is sent next. The same again is a double click.
  element.run = () => {
    const fields = typed();
    if (send.ariaBusy === "true" && JSON.stringify(fields) === last) return running;
    last = JSON.stringify(fields);
    const start = () => busy(send, () => submit(fields));
    running = send.ariaBusy === "true" ? running.then(start, start) : start();
    return running;
  };
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    element.run();
  });
  return element;
}

export function field(label, name, attributes = {}) {
  const { rows, ...rest } = attributes;
  const input = html(rows ? "textarea" : "input", { name, dir: "auto", ...(rows && { rows }), ...rest });
  return html("label", rows ? { class: "wide" } : {}, label, input);
}

/** `options` are pairs of a value and its label. */
export function choice(label, name, options) {
  return html("label", {}, label, html("select", { name }, options.map(([value, text]) => html("option", { value }, text))));
}

export const period = () => choice("Over", "hours", [[48, "48 hours"], [720, "30 days"]]);

export function parseJson(text, what) {
  try {
    return text.trim() ? JSON.parse(text) : null;
  } catch {
    throw new Failure(`The ${what} is not JSON.`);
  }
}

/** Puts what `load` gives in `place`. If that fails, the place says so, and offers to try again. */
export async function loadInto(place, load) {
  try {
    place.replaceChildren(html("div", {}, await load()));
  } catch (error) {
    const again = button("Try again", () => loadInto(place, load));
    place.replaceChildren(html("div", { class: "card unloaded" }, html("p", {}, "This could not be loaded. ", visible(error.message)), again));
    throw error;
  }
}

/** Asks in a dialog, whose focus starts on "Cancel". `details` stand under the question. */
export function confirmed(question, label, ...details) {
  const answer = (value, text, attributes) => html("button", { value, ...attributes }, text);
  const answers = html("form", { method: "dialog" }, answer("", "Cancel", { autofocus: "" }), answer("yes", label, { class: "danger" }));
  const dialog = html("dialog", { "aria-label": label }, html("p", {}, question), details, answers);
  answers.addEventListener("click", (event) => event.detail > 1 && event.preventDefault());
  answers.addEventListener("submit", (event) => {
    event.preventDefault();
    dialog.close(event.submitter.value);
  });
  document.querySelector("main").append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    dialog.remove();
    resolve(dialog.returnValue === "yes");
  }));
}

/** The pages that `load` gives, each with a button that puts the next in its own place. */
export async function paged(load, draw, cursor) {
  const page = await load(cursor);
  const cards = draw(page).flat();
  const more = page.next == null ? null : button("More", async () => {
    const next = await paged(load, draw, page.next);
    more.replaceWith(next);
    next.focus();
  });
  return html("div", { tabindex: -1 }, cards.length ? cards : html("p", { class: "quiet" }, "Nothing here."), more);
}
