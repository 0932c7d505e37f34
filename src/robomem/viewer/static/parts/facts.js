// A list of facts, each of which expands to show its evidence.

import { h } from "../dom.js";
import { capitalised, counted, day, dayAndClock, dotted, percent } from "../format.js";
import { reinstate, retract, setPinned } from "./corrections.js";
import { evidenceList } from "./evidence.js";
import { icon } from "./icons.js";
import { button, meter, pager, tool } from "./layout.js";

export function factList(page, turnTo, isOpen = false) {
  const facts = page.items.map((each) => fact(each, isOpen));
  return [h("ul.facts", facts), pager(page, turnTo)];
}

function fact({ belief, state, pinned, tellings, sources }, isOpen) {
  const teller =
    belief.teller && (belief.hearsay ? `hearsay from ${belief.teller}` : `from ${belief.teller}`);
  const about = dotted(
    capitalised(belief.kind),
    teller,
    day(belief.time),
    tellings > 1 && `${tellings} times`,
  );
  const summary = h(
    "summary",
    icon("right"),
    h(
      "div",
      h("p", { dir: "auto" }, belief.text),
      h("small", about),
      state !== "holds" && h("small.ending", ending(belief, state)),
    ),
    state === "holds" && meter(belief.confidence, percent(belief.confidence)),
  );
  const evidence = [
    sources.length
      ? evidenceList(sources)
      : h("p.muted", "Its evidence is on another robot, or no longer kept."),
    sources.length > 0 &&
      tellings > sources.length &&
      h("small", `The latest of ${counted(tellings, "source")}.`),
  ];
  return h(
    "li",
    { key: belief.id, class: state },
    h("details", { open: isOpen }, summary, evidence),
    h(
      "div.row",
      state === "retracted" && button("undo", "Reinstate", () => reinstate(belief.id)),
      state === "holds" && [
        tool("pin", "Pin this fact", () => setPinned(belief.id, !pinned), {
          "aria-pressed": pinned,
        }),
        tool("gone", "Retract this fact", () => retract(belief.id), { class: "risky" }),
      ],
    ),
  );
}

function ending({ superseded_by: successor, valid_until: until }, state) {
  if (state === "retracted") return "Retracted";
  if (successor) return `Replaced on ${dayAndClock(successor.time)} by: ${successor.text}`;
  return until ? `Held until ${dayAndClock(until)}` : "Planners found it wrong";
}
