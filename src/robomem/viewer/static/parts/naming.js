// Gives and removes names, and warns of a name that is taken.

import { get } from "../api.js";
import { h } from "../dom.js";
import { atOnce, change } from "./changes.js";
import { merge } from "./corrections.js";
import { closeDialogs, openDialog } from "./dialog.js";
import { entityOption } from "./entity.js";
import { button, field } from "./layout.js";

/**
 * Calls `run(false)` if no other entity has the name. Otherwise asks the user, and then calls
 * `same.run(namesake)`, or `run(true)` if `anyway` labels that choice.
 */
export async function unlessTaken({ kind, name, ownId, advice, same, anyway, run }) {
  const others = (await get("namesakes", { kind, name })).filter(({ id }) => id !== ownId);
  if (!others.length) return run(false);
  const choose = (other) => {
    closeDialogs();
    same.run(other);
  };
  const row = (other) =>
    h(
      "div.option",
      { key: other.id },
      entityOption(other),
      button(null, same.label, () => choose(other)),
    );
  openDialog({
    title: "That name is taken",
    body: () => [h("p", { role: "alert" }, advice), others.map(row)],
    confirm: anyway && { label: anyway, run: () => run(true) },
  });
  return undefined;
}

export function giveName(card, name) {
  return unlessTaken({
    kind: card.kind,
    name,
    ownId: card.id,
    advice: "If they are the same, merge them. If you keep both, a question may be ambiguous.",
    same: { label: "Merge", run: (other) => merge(other, card) },
    anyway: "Keep both",
    run: () => change("rename", { id: card.id, name }, `Named ${name}.`),
  });
}

export function unname({ id, title }, wrong) {
  // Undo is offered only for the displayed name, since restoring another would replace that.
  const undo = wrong === title && (() => atOnce("rename", { id, name: wrong }, `Named ${wrong}.`));
  return atOnce("unname", { id, name: wrong }, `Removed the name ${wrong}.`, undo);
}

export function askForName(card) {
  const value = card.named ? card.title : "";
  openDialog({
    title: card.named ? `Rename ${card.title}` : `Name this ${card.kind}`,
    body: () => [
      field("Name", { name: "given", value, autofocus: true }),
      card.named && h("p.muted", "The former name stays, until you remove it under Identity."),
    ],
    confirm: { label: "Save", run: ({ given }) => giveName(card, given.value) },
  });
}
