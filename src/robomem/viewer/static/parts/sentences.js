// Mends an utterance or a note: its words, its speaker, or that it is kept at all.

import { get } from "../api.js";
import { h } from "../dom.js";
import { atOnce, change } from "./changes.js";
import { closeDialogs, openDialog } from "./dialog.js";
import { askToErase } from "./forget.js";
import { button, tool } from "./layout.js";
import { makePicker } from "./picker.js";

export const isSentence = (item) => item.type === "utterance" || item.type === "note";

export function mendTool(item) {
  const mend = () => askToMend(item);
  return item.stored && isSentence(item) && tool("edit", `Mend this ${item.type}`, mend);
}

function askToMend(item) {
  const { id, type, subject } = item;
  let picker = null;

  function pickSpeaker() {
    const people = (words, page) => get("cards", { kind: "person", words, page, size: 12 });
    picker ??= makePicker("Find people", people, redraw);
    redraw();
  }

  function run({ text, english }) {
    const words = { text: text.value.trim(), english: english?.value.trim() };
    const isReworded = words.text !== item.text || words.english !== (item.english ?? undefined);
    const speaker = picker?.chosen?.id;
    if (!isReworded && !speaker) return undefined;
    const before = {
      ...(isReworded && { text: item.text, english: item.english }),
      speaker: speaker && subject?.id,
    };
    // A sentence cannot go back to having no speaker.
    const undo = (!speaker || subject) && (() => atOnce("mend", { id, ...before }, "As it was."));
    const after = { id, ...(isReworded && words), speaker };
    return change("mend", after, "Mended. Its facts are learnt again.", undo);
  }

  function erase() {
    closeDialogs();
    askToErase(item);
  }

  const words = (label, name, text) =>
    h(
      "label.field",
      label,
      h(
        "textarea",
        { name, rows: 3, required: true, dir: "auto", autofocus: name === "text" },
        text,
      ),
    );
  const redraw = openDialog({
    title: `Mend this ${type}`,
    size: "roomy",
    body: () => [
      words("Words", "text", item.text),
      item.english && words("In English", "english", item.english),
      type === "utterance" &&
        h(
          "div.row",
          h(
            "span",
            "Said by ",
            h("strong", (picker?.chosen ?? subject)?.title ?? "someone unknown"),
          ),
          button("person", "Someone else", pickSpeaker, { "aria-expanded": Boolean(picker) }),
        ),
      picker?.view(),
    ],
    aside: button("trash", "Erase", erase, { class: "risky" }),
    confirm: { label: "Save", run },
  });
}
