// Corrections to facts, pins, and who is who.

import { get } from "../api.js";
import { h } from "../dom.js";
import { sectionOf } from "../sections.js";
import { atOnce, change } from "./changes.js";
import { openDialog } from "./dialog.js";
import { makePicker } from "./picker.js";

export const reinstate = (id) => atOnce("reinstate", { id }, "The fact counts again.");
export const retract = (id) => atOnce("retract", { id }, "Retracted.", () => reinstate(id));

export function setPinned(id, isPinned) {
  if (isPinned) return atOnce("pin", { id }, "Pinned. No disk budget will drop it.");
  return atOnce("unpin", { id }, "Unpinned.");
}

export function setPrivate(id, isPrivate) {
  const done = isPrivate ? "Nothing more will be recorded there." : "Recording there again.";
  return atOnce("private", { id, private: isPrivate }, done, () => setPrivate(id, !isPrivate));
}

export function split({ entity_id: other, into_id: id }) {
  const undo = () => atOnce("merge", { id, other }, "Merged again.");
  return atOnce("split", { id: other }, "Split. They will be kept apart.", undo);
}

export function keepApart(one, other) {
  const pair = { id: one.id, other: other.id };
  return atOnce("keep-apart", pair, "They will be kept apart.", () => reopen(one, other));
}

export function reopen(one, other) {
  return atOnce("reopen", { id: one.id, other: other.id }, "They are no longer kept apart.");
}

function merging(keep, other) {
  const done = `Merged ${other.title} into ${keep.title}.`;
  const undo = () => atOnce("unmerge", { id: other.id }, "The merge is undone.");
  return ["merge", { id: keep.id, other: other.id }, done, undo];
}

export const merge = (keep, other) => atOnce(...merging(keep, other));

export function askToMerge(card) {
  const picker = makePicker(
    `Find ${sectionOf(card.kind).name}`,
    (words, page) => get("candidates", { id: card.id, words, page }),
    () => redraw(),
  );
  // If only one of the two has a name, that one is kept, so that the name survives the merge.
  const pair = () => {
    const { chosen } = picker;
    return chosen.named && !card.named ? [chosen, card] : [card, chosen];
  };
  const redraw = openDialog({
    title: `${card.title} is the same as…`,
    size: "roomy",
    body: () => [
      picker.view({ autofocus: true }),
      h(
        "p.muted",
        picker.chosen && `${pair()[1].title} will become ${pair()[0].title}. `,
        "A split undoes a merge exactly.",
      ),
    ],
    confirm: {
      label: "Merge",
      isReady: () => Boolean(picker.chosen),
      run: () => change(...merging(...pair())),
    },
  });
}
