// The pages' URLs. A browser keeps them in its history, so they hold ids, never names or text.

import { withQuery } from "./api.js";

export function currentRoute() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  return { name: path, values: Object.fromEntries(new URLSearchParams(query)) };
}

export function href(name, values) {
  return withQuery(`#/${name}`, values);
}

export function profileHref(entity) {
  return href("profile", { id: entity.id });
}

/** Changes the address without a new entry in the history, and without loading the page. */
export function replaceRoute(name, values) {
  history.replaceState(history.state, "", href(name, values));
}

export function go(name, values) {
  location.hash = href(name, values);
}
