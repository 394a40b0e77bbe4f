// Signs in and out, and shows one page at a time. Each page builds all of its own nodes, so nothing
// of a tenant's is left once `main` is emptied.

import { Failure, dropKey, get, hasKey } from "./api.js";
import { busy, button, say } from "./controls.js";
import { open as cache } from "./pages/cache.js";
import { open as decisions } from "./pages/decisions.js";
import { open as forget } from "./pages/forget.js";
import { open as gateway } from "./pages/gateway.js";
import { open as notes } from "./pages/notes.js";
import { open as quarantine } from "./pages/quarantine.js";
import { open as refusals } from "./pages/refusals.js";
import { open as subject } from "./pages/subject.js";
import { open as tryText } from "./pages/try.js";
import { open as signIn } from "./pages/sign-in.js";
import { html, visible } from "./render.js";

const PAGES = { quarantine, notes, subject, forget, gateway, cache, refusals, decisions, try: tryText };

const [main, nav, who] = ["main", "nav", "#who"].map((selector) => document.querySelector(selector));

/** Whom the key stands for, once the server has said. */
let identity = null;

function section(view) {
  const element = html("section", { id: `view-${view}` });
  main.replaceChildren(element);
  for (const link of nav.querySelectorAll("a")) link.ariaCurrent = link.hash === `#${view}` ? "page" : null;
  return element;
}

function signOut() {
  dropKey();
  identity = null;
  nav.hidden = true;
  who.replaceChildren();
  say("");
  if (!main.querySelector("#view-sign-in")) signIn(section("sign-in"), enter);
}

async function enter() {
  const answer = await get("whoami");
  if (answer.role !== "admin") {
    signOut();
    throw new Failure(`That is a ${answer.role} key, and the console needs an admin's.`);
  }
  identity = answer;
  who.replaceChildren(html("bdi", {}, visible(identity.writer)), ", for ", html("bdi", {}, visible(identity.tenant)));
  nav.hidden = false;
  show();
}

function show(given = {}) {
  if (!identity) return;
  const view = Object.keys(PAGES).find((page) => location.hash === `#${page}`) ?? "quarantine";
  const element = section(view);
  say("");
  PAGES[view](element, given, identity);
  const heading = element.querySelector("h2");
  heading.tabIndex = -1;
  heading.focus();
}

addEventListener("hashchange", () => show());
addEventListener("signed-out", signOut);
addEventListener("go", ({ detail: { page, given } }) => {
  history.pushState(null, "", `#${page}`);
  show(given);
});
document.querySelector("#sign-out").addEventListener("click", signOut);

if (hasKey()) {
  const again = button("Connect", enter);
  section("connecting").append(again, " ", button("Use another key", signOut));
  busy(again, enter);
} else {
  signOut();
}
