import { Failure } from "../api.js";
import { choice, field, form, loadInto } from "../controls.js";
import { erasure } from "../erasure.js";
import { html } from "../render.js";

export function open(page, given) {
  let results = html("div", { class: "results" });
  const submit = async ({ by, value, since }) => {
    if (since && by !== "writer") throw new Failure("A time goes only with a writer.");
    await loadInto(results, () => erasure({ [by]: value, since: since ? new Date(since).toISOString() : undefined }));
  };
  const controls = form("Preview", submit,
    choice("By", "by", [["source_ref", "source"], ["writer", "writer"]]),
    field("Exactly", "value", { required: "" }),
    field("Since (writers only)", "since", { type: "datetime-local" }));
  // A preview stands only for the selection that it was made of, even if it is still on its way.
  controls.addEventListener("input", () => results.replaceWith((results = html("div", { class: "results" }))));
  page.append(html("h2", {}, "Undo a source or a writer"), controls, results);
  if (given.value) {
    controls.elements.by.value = given.by;
    controls.elements.value.value = given.value;
    controls.run();
  }
}
