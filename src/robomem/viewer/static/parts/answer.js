// An answer with its evidence and steps, and the buttons that mark it right or wrong.

import { h } from "../dom.js";
import { percent } from "../format.js";
import { atOnce } from "./changes.js";
import { chip } from "./entity.js";
import { evidenceList } from "./evidence.js";
import { icon } from "./icons.js";
import { button, meter } from "./layout.js";

const STATUSES = { answered: "Answered", unknown: "Not known", ambiguous: "Ambiguous" };

export function grounds(evidence, steps) {
  return h(
    "div.grounds",
    evidence.length > 0 &&
      h("section", { key: "evidence" }, h("h3", "Evidence"), evidenceList(evidence)),
    steps.length > 0 &&
      h("section", { key: "steps" }, h("h3", "Steps"), h("ol.steps", steps.map(stepRow))),
  );
}

/** `mark` is true, false or null. Pressing the chosen button again removes the mark. */
export function markButtons(id, mark, onmarked = () => {}) {
  async function set(right, before) {
    const done = right === null ? "The mark is removed." : `Marked ${right ? "right" : "wrong"}.`;
    const undo = before !== undefined && (() => set(before));
    if ((await atOnce("mark", { id, right }, done, undo)) !== undefined) onmarked(right);
  }
  const choice = (symbol, label, right) =>
    button(symbol, label, () => set(mark === right ? null : right, mark), {
      "aria-pressed": mark === right,
    });
  return h(
    "div.row.marks",
    { role: "group", "aria-label": "Mark this answer for training" },
    choice("check", "Right", true),
    choice("close", "Wrong", false),
  );
}

export function verdict({ answer, entities }) {
  const { status, confidence, candidates } = answer;
  const elsewhere = candidates.map(
    (each) => each.where + (each.probability == null ? "" : ` (${percent(each.probability)})`),
  );
  return [
    h("p.answer", { dir: "auto" }, answer.answer),
    h(
      "div.row",
      h(
        "span.badge",
        { class: status },
        icon(status === "answered" ? "check" : "unsure"),
        STATUSES[status],
      ),
      answer.value && h("strong.value", { dir: "auto" }, answer.value),
      status === "answered" && meter(confidence, `${percent(confidence)} sure`),
      entities.map((each) => chip(each)),
    ),
    elsewhere.length > 0 && h("p.muted", `Other places to look: ${elsewhere.join("; ")}.`),
    answer.notice && h("p.muted", answer.notice),
    answer.local_only &&
      h("p.muted", "The other robots could not be asked in time, and may know better."),
  ];
}

function stepRow({ operator, arguments: given, summary }) {
  const listed = Object.entries(given).map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
  const gist = given.text ?? given.entity ?? given.what ?? given.question;
  const head = h(
    "summary",
    { title: "Show the arguments" },
    h("strong", operator),
    " ",
    gist && h("q", gist),
  );
  return h("li", h("div", h("details", head, h("code", listed.join(", "))), h("p.muted", summary)));
}
