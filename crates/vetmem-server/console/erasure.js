// A bulk erasure. The server erases only if the selection still holds exactly what was previewed.

import { post } from "./api.js";
import { plainCard, recordCard } from "./cards.js";
import { button, complain, say } from "./controls.js";
import { counted, html } from "./render.js";

const SHOWN_AT_ONCE = 20;

function describe({ notes, quarantined, cache_entries }) {
  return `${counted(notes, "note")}, ${counted(quarantined, "quarantined note")} and ${counted(cache_entries, "cache entry", "cache entries")}`;
}

export function others(preview) {
  return preview.others > 0 && `There ${preview.others > 1 ? "are" : "is"} also ${counted(preview.others, "record")} with no text: a report of a wrong hit, or the vector of a query. `;
}

/** Says how many of the records it shows, and offers the rest. */
async function records(ids) {
  const [list, status] = [html("div"), html("span")];
  const more = button("Show more", showMore);
  async function showMore() {
    const next = ids.slice(list.childElementCount, list.childElementCount + SHOWN_AT_ONCE);
    list.append(...(await Promise.all(next.map((id) => recordCard(id, plainCard)))));
    more.hidden = list.childElementCount === ids.length;
    status.textContent = more.hidden ? "All of them are below." : `Only ${list.childElementCount} of the ${ids.length} are shown below.`;
  }
  await showMore();
  return [html("p", {}, status), list, more];
}

export async function erasure(selection) {
  const preview = await post("forget", { ...selection, dry_run: true });
  if (!preview.ids.length && !preview.others) return html("p", { tabindex: -1 }, "Nothing matches, so there is nothing to erase.");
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
  const panel = html("div", { tabindex: -1 }, html("p", {}, `This would erase ${describe(preview)}. `, others(preview), erase),
    preview.current_again.length > 0 && [
      html("h3", { class: "blocked" }, `${counted(preview.current_again.length, "older note")} would be current again`),
      await records(preview.current_again),
      html("h3", {}, "These would be erased"),
    ],
    preview.ids.length > 0 && (await records(preview.ids)));
  function replace(next) {
    panel.replaceWith(next);
    next.focus();
  }
  return panel;
}
