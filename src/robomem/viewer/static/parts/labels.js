// Corrects what an object is: another class, or no object at all.

import { h } from "../dom.js";
import { atOnce, change } from "./changes.js";
import { closeDialogs, openDialog } from "./dialog.js";
import { button, field } from "./layout.js";

export function restore({ id, label }) {
  return atOnce("relabel", { id, label }, `Its class is ${label}.`);
}

function dismiss(card) {
  closeDialogs();
  const done = "Dismissed. It will not come back.";
  return atOnce("relabel", { id: card.id, label: null }, done, () => restore(card));
}

export function askForLabel(card) {
  const run = ({ label: { value: label } }) =>
    change("relabel", { id: card.id, label }, `Its class is ${label}.`, () => restore(card));
  openDialog({
    title: `What is ${card.title}?`,
    body: () => [
      field("Class", { name: "label", value: card.label, autofocus: true }),
      h("p.muted", "No detection will change the class that you give."),
    ],
    aside: button("gone", "No object at all", () => dismiss(card), { class: "risky" }),
    confirm: { label: "Save", run },
  });
}
