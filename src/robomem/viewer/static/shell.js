// The frame around every page: the sections, the connection's state and the ask box.

import { h, render } from "./dom.js";
import { showKeys } from "./keys.js";
import { live } from "./live.js";
import { ask } from "./pages/ask.js";
import { icon } from "./parts/icons.js";
import { currentRoute, href } from "./route.js";
import { SECTIONS } from "./sections.js";

export function drawShell() {
  const skip = () => document.querySelector("main").focus();
  render(
    document.getElementById("side"),
    h("button.button.skip", { onclick: skip }, "Skip to the page"),
    h("a.brand", { href: href("") }, h("img", { src: "static/icon.svg", alt: "" }), "robomem"),
    h("nav", { "aria-label": "Sections" }, SECTIONS.map(link)),
    h(
      "footer",
      status(),
      h("button.tool", { onclick: showKeys, "aria-label": "Keys", title: "Keys" }, icon("keys")),
    ),
  );
  const isAway = live.error && live.error.status !== 401;
  render(
    document.getElementById("top"),
    askBox(),
    isAway &&
      h("p.banner", { role: "alert" }, icon("alert"), `${live.error.message} Trying again…`),
  );
}

function link({ name, title, symbol }) {
  const isCurrent = currentRoute().name === name;
  return h("a", { href: href(name), "aria-current": isCurrent && "page" }, icon(symbol), title);
}

function status() {
  const { state, error } = live;
  const [tone, words] = error
    ? ["bad", error.status === 401 ? "Locked" : "Not connected"]
    : state?.paused_since
      ? ["warn", "Recording paused"]
      : ["good", "Live"];
  const about = state && h("small", { title: `Times are in ${state.time_zone}` }, state.robot);
  return h("div.status", { class: tone }, h("span", words), about);
}

function askBox() {
  const onsubmit = (event) => {
    event.preventDefault();
    const field = event.target.elements.question;
    if (field.value.trim()) ask(field.value.trim());
    field.value = "";
  };
  return h(
    "form.askbox",
    { onsubmit, role: "search", autocomplete: "off" },
    icon("ask"),
    h("input", {
      id: "question",
      maxlength: 2000,
      placeholder: "Ask the memory…",
      "aria-label": "Question",
    }),
    h("kbd", "/"),
    h("button.button.primary", "Ask"),
  );
}
