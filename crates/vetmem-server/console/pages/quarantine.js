// The queue. Nothing in it moves until the reviewer refreshes or filters it: a decided item stays
// where it was, and says what became of it.

import { Failure, get, post } from "../api.js";
import { provenance, withheldCards } from "../cards.js";
import { busy, button, choice, complain, field, loadInto, say } from "../controls.js";
import { counted, html, preview } from "../render.js";
import { toReject, toRelease } from "./question.js";
import { detail, reasonsOf } from "./review.js";

const MOST_LOADED = 5000;
const REASONS = [["", "any"], ["flood", "flood"], ["injection", "injection"], ["memsad", "unusual"], ["query_echo", "echo of a query"], ["import", "imported"]];
const KEYS = "Keys: J and K move, X ticks, Shift+A releases and Shift+D rejects what is ticked, or else what is open. R refreshes.";

async function load() {
  const queue = { notes: [], withheld: [], isWhole: false };
  for (let cursor = null; !queue.isWhole && queue.notes.length < MOST_LOADED; ) {
    const page = await get("quarantine", { limit: 1000, cursor });
    queue.notes.push(...page.notes);
    queue.withheld.push(...page.withheld);
    cursor = page.next;
    queue.isWhole = cursor == null;
  }
  return queue;
}

function passes(note, { reason, writer, source, subject }) {
  const has = (value, part) => (value ?? "").toLowerCase().includes(part.toLowerCase());
  return (!reason || reasonsOf(note).includes(reason)) && has(note.writer, writer) && has(note.source_ref, source) && has(note.subject, subject);
}

/** Gives how many were decided. It goes on past a note that cannot be, and stops if the server fails. */
async function decideEach(action, notes, onStep) {
  let done = 0;
  for (const [index, note] of notes.entries()) {
    try {
      await post(`quarantine/${note.id}/${action}`, undefined, action === "release" ? { token: note.token } : {});
      note.outcome = action === "release" ? "Released." : "Rejected and erased.";
      done += 1;
    } catch (error) {
      if (![400, 404, 409].includes(error.status)) {
        throw error.name === "AbortError" ? error : new Failure(`${done} of ${notes.length} were decided. ${error.message}`, error.status);
      }
      note[error.status === 404 ? "outcome" : "trouble"] = `${error.message}.`;
    }
    onStep(index + 1);
  }
  return done;
}

class Item {
  /** One note, or those of one flood. */
  constructor(notes, onOpen) {
    this.notes = notes;
    this.key = notes[0].flood ?? notes[0].id;
    const named = (reason) => (reason === "flood" && notes.length > 1 ? `flood of ${notes.length}` : reason);
    const label = [...new Set(notes.flatMap(reasonsOf))].map(named).join(", ");
    this.tick = html("input", { type: "checkbox", "aria-label": `Select: ${notes[0].text.slice(0, 60)}` });
    this.state = html("b", { class: "state" });
    this.opener = html("button", { type: "button", class: "card" }, preview(notes[0].text || "(Its text was not kept.)"), provenance(notes[0], label), this.state);
    this.opener.addEventListener("click", () => onOpen(this));
    this.element = html("li", {}, this.tick, this.opener);
  }

  get waiting() {
    return this.notes.filter((note) => !note.outcome);
  }

  update() {
    const isDecided = !this.waiting.length;
    this.state.textContent = [...new Set(this.notes.map((note) => note.outcome ?? note.trouble))].filter(Boolean).join(" ");
    this.opener.classList.toggle("decided", isDecided);
    this.tick.disabled = isDecided;
    this.tick.checked &&= !isDecided;
  }
}

class Queue {
  /** It is null until it has loaded. */
  queue = null;
  trouble = html("div");
  items = [];
  current = null;
  isDeciding = false;

  list = html("ul", { id: "queue", "aria-label": "Held notes" });
  review = html("div", { id: "review", role: "region", "aria-label": "The open item", tabindex: 0 });
  count = html("p", { id: "count", tabindex: -1 });
  all = html("input", { type: "checkbox" });
  filters = html("form", { "aria-label": "Filters", autocomplete: "off" },
    choice("Reason", "reason", REASONS), field("Writer", "writer"), field("Source", "source"), field("Subject", "subject"));
  refresh = button("Refresh", () => loadInto(this.trouble, () => this.reload()));

  constructor(page) {
    const bulk = (label, action, kind) => button(label, () => this.decideTicked(action, { asksAlways: true }), kind);
    const toolbar = html("div", { class: "actions" },
      html("label", { class: "inline" }, this.all, "Select all shown"), bulk("Release selected…", "release"), bulk("Reject selected…", "reject", "danger"), this.refresh);
    page.append(html("h2", {}, "Waiting for review"), this.filters, this.trouble, this.count, toolbar, html("p", { class: "quiet keys" }, KEYS), html("div", { class: "split" }, this.list, this.review));
    this.filters.addEventListener("input", () => busy(html("span"), () => this.draw()));
    this.filters.addEventListener("submit", (event) => event.preventDefault());
    this.all.addEventListener("change", () => {
      for (const { tick } of this.items) tick.checked = this.all.checked && !tick.disabled;
      this.update();
    });
    this.list.addEventListener("change", () => this.update());
    page.addEventListener("keydown", (event) => this.onKey(event));
  }

  async reload() {
    const queue = await load().catch((error) => {
      this.count.textContent = this.queue ? "The list below may be out of date." : "";
      throw error;
    });
    if (this.isDeciding) throw new Failure("The last decision is still under way.");
    // A decision may have ended while the queue was on its way.
    const decided = new Set(this.queue?.notes.filter((note) => note.outcome).map((note) => note.id));
    this.queue = { ...queue, notes: queue.notes.filter((note) => !decided.has(note.id)) };
    await this.draw();
  }

  /** Ticks go, so that none can be left on an item that has changed or is no longer shown. */
  async draw() {
    if (!this.queue) return;
    const wanted = Object.fromEntries(new FormData(this.filters));
    const shown = this.queue.notes.filter((note) => !note.outcome && passes(note, wanted));
    this.items = [...Map.groupBy(shown, (note) => note.flood ?? note.id).values()].map((notes) => new Item(notes, (item) => this.choose(item)));
    // The keys work only while the focus is in this page.
    if (this.list.contains(document.activeElement) || this.review.contains(document.activeElement)) this.count.focus({ preventScroll: true });
    this.list.replaceChildren(...this.items.map((item) => item.element), ...withheldCards(this.queue).map((card) => html("li", {}, card)));
    this.all.checked = false;
    this.update();
    await this.open(this.items.find((item) => item.key === this.current?.key));
  }

  update() {
    if (!this.queue) return;
    this.items.forEach((item) => item.update());
    const waiting = this.queue.notes.filter((note) => !note.outcome).length;
    const [shown, ticked] = [this.items.flatMap((item) => item.waiting).length, this.ticked().length];
    const more = this.queue.isWhole ? "" : " Older ones will show once these are decided.";
    this.count.textContent = `${counted(waiting, "note")} waiting, ${shown} shown, ${ticked} selected.${more}`;
  }

  ticked() {
    return this.items.filter((item) => item.tick.checked).flatMap((item) => item.waiting);
  }

  choose(item) {
    item.opener.focus();
    return busy(html("span"), () => this.open(item));
  }

  async open(item) {
    this.current = item;
    for (const other of this.items) other.opener.ariaCurrent = String(other === item);
    // The last item's buttons go at once, and this one's come only with its text.
    const place = html("div", {}, html("p", { class: "quiet" }, item ? "Loading…" : "Choose an item to read it."));
    this.review.replaceChildren(place);
    this.review.classList.toggle("empty", !item);
    if (!item) return;
    try {
      place.replaceChildren(await detail(item.notes, (action, notes) => this.decide(action, notes, { isShown: true })));
    } catch (error) {
      place.replaceChildren(html("p", {}, "It could not be loaded. Choose it again."));
      throw error;
    }
    this.update();
  }

  async decideTicked(action, how) {
    const notes = this.ticked();
    if (!notes.length) throw new Failure("Select some items first.");
    await this.decide(action, notes, how);
  }

  async decide(action, asked, how = {}) {
    if (this.isDeciding) throw new Failure("The last decision is still under way.");
    const notes = await (action === "release" ? toRelease(asked, how) : toReject(asked, this.queue.notes, how));
    if (!notes.length) return;
    if (this.isDeciding) throw new Failure("The last decision is still under way.");
    this.isDeciding = true;
    let done;
    try {
      done = await decideEach(action, notes, (count) => notes.length > 1 && say(`${count} of ${notes.length}…`));
    } finally {
      this.isDeciding = false;
      this.update();
    }
    if (this.current?.notes.some((note) => notes.includes(note))) {
      this.current.opener.focus({ preventScroll: true });
      const { scrollTop } = this.review;
      await this.open(this.current);
      this.review.scrollTop = scrollTop;
    }
    const summary = `${action === "release" ? "Released" : "Rejected"} ${counted(done, "note")}.`;
    const other = notes.find((note) => note.trouble ?? note.outcome.includes(note.id));
    if (done === notes.length) say(summary);
    else complain(`${summary} ${notes.length - done} could not be. ${other?.outcome ?? other?.trouble ?? ""}`);
  }

  onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input:not([type=checkbox]), select, dialog *")) return;
    const move = (step) => {
      const next = this.items[this.items.indexOf(this.current) + step];
      if (next) this.choose(next);
    };
    // A held key must not decide, Caps Lock is not Shift, and the focus may be on an item that is not open.
    const isElsewhere = this.list.contains(event.target) && !this.current?.element.contains(event.target);
    const press = (action) => {
      if (!event.shiftKey || event.repeat) return;
      if (this.ticked().length) busy(html("span"), () => this.decideTicked(action));
      else if (!isElsewhere) this.review.querySelector(`.decision .${action}`)?.click();
    };
    const actions = { j: () => move(1), k: () => move(-1), x: () => this.current?.tick.click(), r: () => this.refresh.click(), a: () => press("release"), d: () => press("reject") };
    actions[event.key.toLowerCase()]?.();
  }
}

export function open(page) {
  new Queue(page).refresh.click();
}
