// Headings, panels and the controls that several pages share.

import { h } from "../dom.js";
import { number } from "../format.js";
import { currentRoute, href } from "../route.js";
import { icon } from "./icons.js";

export function pageHead(title, subtitle, ...tools) {
  return h("div.head", h("div", h("h1", title), h("p.muted", subtitle)), h("div.row", tools));
}

export function backLink(name, label, values) {
  return h("a.back", { href: href(name, values) }, icon("left"), label);
}

/** Links that set the page's `show` value. `choices` gives each value's label. */
export function tabs(name, choices, values = {}) {
  const current = currentRoute().values.show ?? "";
  const tab = ([show, label]) =>
    h("a", { href: href(name, { ...values, show }), "aria-current": show === current }, label);
  return h("nav.tabs", { "aria-label": "Show" }, Object.entries(choices).map(tab));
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

/** A labelled field that must be filled in. */
export function field(label, props) {
  return h("label.field", label, h("input", { maxlength: 200, required: true, ...props }));
}

export function filterField(label, value, onwords, props = {}) {
  const oninput = (event) => onwords(event.target.value);
  const search = { type: "search", placeholder: label, "aria-label": label, maxlength: 200 };
  return h(
    "label.filter",
    icon("search"),
    h("input", { ...search, autocomplete: "off", value, oninput, ...props }),
  );
}

/** Previous and Next buttons. One with a falsy handler is disabled, but keeps the focus. */
export function stepper(back, between, onward, labels = ["Previous", "Next"]) {
  if (!back && !onward) return null;
  const step = (onclick, ...content) =>
    button(null, content, onclick || null, { "aria-disabled": !onclick });
  return h(
    "nav.pager",
    { "aria-label": "Pages", "data-repeats": true },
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

/** The pager of a list whose length is not known. */
export function openEndedPager(page, hasMore, turnTo) {
  const [back, onward] = [page - 1, page + 1].map((turned) => () => turnTo(turned));
  return stepper(page > 1 && back, `Page ${number(page)}`, hasMore && onward);
}

export function meter(share, label) {
  return h("span.meter", { title: label, style: { "--share": share } }, h("i"), label);
}
