import { setKey } from "../api.js";
import { field, form } from "../controls.js";
import { html } from "../render.js";

export function open(page, enter) {
  const submit = ({ key }) => {
    setKey(key.trim());
    return enter();
  };
  page.append(
    html("h2", {}, "Sign in"),
    form("Sign in", submit, field("Admin key", "key", { type: "password", required: "" })),
    html("p", { class: "quiet" }, "Make one with ", html("code", {}, "vetmem keys create --role admin --name me"), ". It is kept for this tab only."),
  );
  page.querySelector("input").focus();
}
