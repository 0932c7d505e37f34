// The bar and the dialog with which a place's outline is drawn on the map and named.

import { h } from "../dom.js";
import { counted } from "../format.js";
import { atOnce, change } from "./changes.js";
import { openDialog } from "./dialog.js";
import { button, field } from "./layout.js";
import { unlessTaken } from "./naming.js";

/** `setCorners(corners)` changes the outline, and with null ends the drawing. */
export function outlineBar(space, corners, setCorners) {
  const isClosed = corners.length >= 3;
  const finish = () => askForPlace(space, corners, () => setCorners(null));
  return h(
    "div.panel.outlining",
    h(
      "p",
      { role: "status" },
      h("strong", corners.length ? `${counted(corners.length, "corner")}. ` : ""),
      "Click each corner, or aim with the arrows and press Enter.",
    ),
    button("undo", "Undo corner", () => setCorners(corners.slice(0, -1)), {
      "aria-disabled": !corners.length,
    }),
    button(null, "Cancel", () => setCorners(null)),
    button(null, "Name it", isClosed ? finish : null, {
      class: "primary",
      "aria-disabled": !isClosed,
    }),
  );
}

function askForPlace({ frame, map_id: mapId }, polygon, ondone) {
  function run({ given, secluded }) {
    // An unticked box leaves a redrawn place as it was, so that it cannot lose its privacy unseen.
    const body = { polygon, frame, map_id: mapId, private: secluded.checked || null };
    const redrawn = async ({ id, title }) =>
      (await atOnce("redraw-place", { ...body, id }, `Redrew ${title}.`)) && ondone();
    const name = given.value;
    return unlessTaken({
      kind: "place",
      name,
      advice: "Give the known place this outline, or close this and choose another name.",
      same: { label: "Redraw", run: redrawn },
      run: () => change("draw-place", { ...body, name }, `Added ${name}.`).then(ondone),
    });
  }

  openDialog({
    title: "Name this place",
    body: () => [
      field("Name", { name: "given", autofocus: true }),
      h("label.inline", h("input", { type: "checkbox", name: "secluded" }), "Private"),
      h("p.muted", "Nothing is recorded in a private place. What was recorded there before stays."),
    ],
    confirm: { label: "Save", run },
  });
}
