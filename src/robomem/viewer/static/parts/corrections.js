// The user's corrections: each one's dialog, API call and confirmation toast.

import { get, post } from "../api.js";
import { h } from "../dom.js";
import { dotted } from "../format.js";
import { poll } from "../live.js";
import { sectionOf } from "../sections.js";
import { openDialog } from "./dialog.js";
import { lastSeen, portrait, whereabouts } from "./entity.js";
import { filterField } from "./layout.js";
import { toast } from "./toast.js";

const underWay = new Set();

async function change(name, body, done, undo) {
  await post(name, body);
  await poll();
  toast(done, { undo });
}

/** Sends a correction that has no dialog. Repeated clicks are ignored until it is done. */
async function atOnce(name, body, done, undo) {
  const key = JSON.stringify([name, body]);
  if (underWay.has(key)) return;
  underWay.add(key);
  document.body.classList.add("working");
  await change(name, body, done, undo).catch((error) => toast(error.message, { isFailure: true }));
  underWay.delete(key);
  document.body.classList.toggle("working", underWay.size > 0);
}

export const split = (id) =>
  atOnce("split", { id }, "Split. They will not be merged by themselves again.");
export const reinstate = (id) => atOnce("reinstate", { id }, "The fact counts again.");
export const retract = (id) => atOnce("retract", { id }, "Retracted.", () => reinstate(id));
export const name = (id, given) => atOnce("rename", { id, name: given }, `Named ${given}.`);

export function unname({ id, title }, wrong) {
  // Undo is offered only for the displayed name, since restoring another would replace that.
  const undo = wrong === title && (() => name(id, wrong));
  return atOnce("unname", { id, name: wrong }, `Removed the name ${wrong}.`, undo);
}

export function setPinned(id, isPinned) {
  if (isPinned) return atOnce("pin", { id }, "Pinned. No disk budget will drop it.");
  return atOnce("unpin", { id }, "Unpinned.");
}

export function keepApart(one, other) {
  return atOnce("keep-apart", { id: one.id, other: other.id }, "They will be kept apart.");
}

function merging(keep, other) {
  const done = `Merged ${other.title} into ${keep.title}.`;
  return ["merge", { id: keep.id, other: other.id }, done, () => split(other.id)];
}

export const merge = (keep, other) => atOnce(...merging(keep, other));

export function askForName(card) {
  const value = card.named ? card.title : "";
  openDialog({
    title: card.named ? `Rename ${card.title}` : `Name this ${card.kind}`,
    body: () => [
      h(
        "label.field",
        "Name",
        h("input", { name: "given", value, maxlength: 200, required: true, autofocus: true }),
      ),
      card.named && h("p.muted", "The former name stays, until you remove it under Identity."),
    ],
    confirm: {
      label: "Save",
      run: ({ given }) =>
        change("rename", { id: card.id, name: given.value }, `Named ${given.value}.`),
    },
  });
}

export function askToMerge(card) {
  let [found, chosen, words, failure] = [null, null, "", null];
  // If only one of the two has a name, that one is kept, so that the name survives the merge.
  const pair = () => (chosen.named && !card.named ? [chosen, card] : [card, chosen]);

  async function search(typed) {
    words = typed;
    const page = await get("cards", { kind: card.kind, words, size: 7 }).catch((error) => error);
    if (typed !== words) return;
    failure = page.message;
    found = page.items?.filter((other) => other.id !== card.id) ?? [];
    chosen = found.find((other) => other.id === chosen?.id) ?? null;
    redraw();
  }

  function option(other) {
    const onchange = () => {
      chosen = other;
      redraw();
    };
    return h(
      "label.option",
      { key: other.id },
      h("input", { type: "radio", name: "other", onchange }),
      portrait(other),
      h("span", h("strong", other.title), h("small", dotted(whereabouts(other), lastSeen(other)))),
    );
  }

  const redraw = openDialog({
    title: `${card.title} is the same as…`,
    body: () => [
      filterField(`Find ${sectionOf(card.kind).name}`, search, { autofocus: true }),
      h(
        "div.options",
        found?.map(option),
        found?.length === 0 && h("p.muted", failure ?? "No other fits."),
      ),
      h(
        "p.muted",
        chosen ? `Both will be ${pair()[0].title}. ` : "",
        "A split undoes a merge exactly.",
      ),
    ],
    confirm: {
      label: "Merge",
      isReady: () => Boolean(chosen),
      run: () => change(...merging(...pair())),
    },
  });
  search("");
}
