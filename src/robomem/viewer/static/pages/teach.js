// Teaches an object: choose a keyframe, draw a box round the thing, and name it.

import { evidenceUrl, get } from "../api.js";
import { h } from "../dom.js";
import { dayAndClock, dotted } from "../format.js";
import { change, working } from "../parts/changes.js";
import { boxOutline } from "../parts/evidence.js";
import { backLink, field, openEndedPager, pageHead } from "../parts/layout.js";
import { unlessTaken } from "../parts/naming.js";
import { notice } from "../parts/notice.js";
import { currentRoute, go, href } from "../route.js";
import { redraw } from "../screen.js";

const SIDES = ["Left", "Top", "Right", "Bottom"];

export function teachPage() {
  const title = "Teach an object";
  if (currentRoute().values.id) return { title, ...marking() };
  return { title, load: ({ page }) => get("keyframes", { page }), view: choice };
}

function choice({ keyframes, has_more: hasMore }) {
  const link = ({ id, time, text }) =>
    h(
      "figure",
      { key: id },
      h(
        "a.thumb",
        { href: href("teach", { id }), "aria-label": text },
        h("img", { loading: "lazy", src: evidenceUrl(id, 360), alt: "" }),
      ),
      h("small", dayAndClock(time)),
    );
  const none = "Keyframes come from a camera. With a photo of your own, use robomem enroll.";
  return [
    backLink("objects", "Objects"),
    pageHead("Teach an object", "Choose a keyframe that shows it clearly"),
    keyframes.length ? h("div.pictures", keyframes.map(link)) : notice("eye", "No keyframes", none),
    openEndedPager(Number(currentRoute().values.page ?? 1), hasMore, (page) =>
      go("teach", { page }),
    ),
  ];
}

function marking() {
  /** Left, top, right and bottom, as fractions of the picture. */
  let box = [null, null, null, null];
  let corner = null;
  const isDrawn = () => !box.includes(null) && box[0] < box[2] && box[1] < box[3];

  function pointAt({ clientX, clientY, currentTarget }) {
    const { left, top, width, height } = currentTarget.getBoundingClientRect();
    const shares = [(clientX - left) / width, (clientY - top) / height];
    return shares.map((share) => Math.min(1, Math.max(0, share)));
  }

  const dragging = {
    onpointerdown(event) {
      corner = pointAt(event);
      event.currentTarget.setPointerCapture(event.pointerId);
    },
    onpointermove(event) {
      if (!corner) return;
      const point = pointAt(event);
      box = [Math.min, Math.max].flatMap((end) => point.map((at, axis) => end(at, corner[axis])));
      redraw();
    },
    onlostpointercapture: () => (corner = null),
  };

  function side(label, index) {
    const oninput = ({ target }) => {
      box[index] = target.value === "" ? null : target.valueAsNumber / 100;
      redraw();
    };
    const value = box[index] === null ? "" : Math.round(100 * box[index]);
    return field(label, { type: "number", min: 0, max: 100, required: false, value, oninput });
  }

  async function teach(id, name) {
    if (!isDrawn()) throw new Error("Draw a box round the thing first.");
    const send = async (called, isNew) => {
      const done = `Taught ${name}. The robot will know it by its looks.`;
      go("profile", {
        id: (await change("teach", { id, name: called, box, new: isNew }, done)).id,
      });
    };
    await unlessTaken({
      kind: "object",
      name,
      advice: "If it is the same object, this picture is added to those that it has.",
      same: { label: "The same", run: (known) => working("teach", () => send(known.id, false)) },
      anyway: "Teach another",
      run: (isNew) => send(name, isNew),
    });
  }

  function view({ id, time, text, place }) {
    const onsubmit = (event) => {
      event.preventDefault();
      working("teach", () => teach(id, event.target.given.value));
    };
    const picture = h("img", { src: evidenceUrl(id), alt: text, draggable: "false" });
    return [
      backLink("teach", "Other keyframes"),
      pageHead("Teach an object", dotted("Drag a box round it", dayAndClock(time), place)),
      h(
        "div.columns",
        h("div.framed.marking", dragging, picture, isDrawn() && boxOutline(box)),
        h(
          "form.panel",
          { onsubmit, autocomplete: "off" },
          field("Name", { name: "given", placeholder: "Ana's mug" }),
          h(
            "fieldset.sides",
            h("legend", h("small", "The box, in % of the picture")),
            SIDES.map(side),
          ),
          h("button.button.primary", "Teach"),
          h("small", "The memory then looks for it in earlier keyframes, which can take a minute."),
        ),
      ),
    ];
  }

  return { load: ({ id }) => get("keyframe", { id }), view };
}
