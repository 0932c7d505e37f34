// The placeholder that is shown when there is no content, or when loading it failed.

import { h } from "../dom.js";
import { icon } from "./icons.js";

export function notice(symbol, title, text, ...more) {
  return h("div.notice", h("span.halo", icon(symbol)), h("h2", title), h("p", text), more);
}

export function command(text) {
  return h("code.command", text);
}
