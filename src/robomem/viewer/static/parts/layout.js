// Headings, panels and the controls that several pages share.

import { h } from "../dom.js";
import { number } from "../format.js";
import { icon } from "./icons.js";

export function pageHead(title, subtitle, ...tools) {
  return h("div.head", h("div", h("h1", title), h("p.muted", subtitle)), h("div.row", tools));
}

export function panel(title, ...content) {
  return h("section.panel", { key: title, "aria-label": title }, h("h2", title), content);
}

export function button(symbol, label, onclick, props = {}) {
  return h("button.button", { type: "button", onclick, ...props }, symbol && icon(symbol), label);
}

/** A button with only an icon. */
export function tool(symbol, label, onclick, props = {}) {
  const named = { type: "button", "aria-label": label, title: label, onclick };
  return h("button.tool", { ...named, ...props }, icon(symbol));
}

export function filterField(label, onwords, props = {}) {
  const oninput = (event) => onwords(event.target.value);
  const field = { type: "search", placeholder: label, "aria-label": label, maxlength: 200 };
  return h(
    "label.filter",
    icon("search"),
    h("input", { ...field, autocomplete: "off", oninput, ...props }),
  );
}

/** Previous and Next buttons. One with a falsy handler is disabled, but keeps the focus. */
export function stepper(back, between, onward, labels = ["Previous", "Next"]) {
  if (!back && !onward) return null;
  const step = (onclick, ...content) =>
    h("button.button", { onclick: onclick || null, "aria-disabled": !onclick }, content);
  return h(
    "nav.pager",
    { "aria-label": "Pages" },
    step(back, icon("left"), labels[0]),
    h("span.muted", between),
    step(onward, labels[1], icon("right")),
  );
}

export function pager(page, turnTo) {
  return stepper(
    page.number > 1 && (() => turnTo(page.number - 1)),
    `Page ${number(page.number)} of ${number(page.pages)}`,
    page.number < page.pages && (() => turnTo(page.number + 1)),
  );
}

export function meter(share, label) {
  return h("span.meter", { title: label, style: { "--share": share } }, h("i"), label);
}
