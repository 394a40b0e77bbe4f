// A bulk erasure. The server erases only if the selection still holds exactly what was previewed.

import { get, post } from "./api.js";
import { entryBody, noteBody } from "./cards.js";
import { button, complain, say } from "./controls.js";
import { counted, html, quiet } from "./render.js";

const SHOWN_AT_ONCE = 20;

function describe({ notes, quarantined, cache_entries }) {
  return `${counted(notes, "note")}, ${counted(quarantined, "quarantined note")} and ${counted(cache_entries, "cache entry", "cache entries")}`;
}

async function card(id) {
  try {
    const { note, entry } = await get(`records/${id}`);
    return html("article", { class: "card" }, note ? [noteBody(note), quiet(note.status)] : entryBody(entry));
  } catch (error) {
    if (![404, 409].includes(error.status)) throw error;
    return html("article", { class: "card quiet" }, `${id}: ${error.message}`);
  }
}

/** Says how many of the records it shows, and offers the rest. */
async function records(ids) {
  const [list, status] = [html("div"), html("span")];
  const more = button("Show more", showMore);
  async function showMore() {
    const next = ids.slice(list.childElementCount, list.childElementCount + SHOWN_AT_ONCE);
    list.append(...(await Promise.all(next.map(card))));
    more.hidden = list.childElementCount === ids.length;
    status.textContent = more.hidden ? "All of them are below." : `Only ${list.childElementCount} of the ${ids.length} are shown below.`;
  }
  await showMore();
  return [html("p", {}, status), list, more];
}

export async function erasure(selection) {
  const preview = await post("forget", { ...selection, dry_run: true });
  if (!preview.ids.length) return html("p", { tabindex: -1 }, "Nothing matches, so there is nothing to erase.");
  const erase = button("Erase them for good", async () => {
    try {
      const erased = `Erased ${describe(await post("forget", { ...selection, token: preview.token }))}.`;
      replace(html("p", { tabindex: -1 }, erased));
      say(erased);
    } catch (error) {
      if (error.status !== 409) throw error;
      replace(await erasure(selection));
      complain("The records have changed since the preview, so nothing was erased. This is how they stand now.");
    }
  }, "danger");
  const panel = html("div", { tabindex: -1 }, html("p", {}, `This would erase ${describe(preview)}. `, erase), await records(preview.ids));
  function replace(next) {
    panel.replaceWith(next);
    next.focus();
  }
  return panel;
}
