import { get } from "../api.js";
import { h } from "../dom.js";
import { counted, dayAndClock, dotted, fieldTime, number } from "../format.js";
import { chip, tint } from "../parts/entity.js";
import { icon } from "../parts/icons.js";
import { button, filterField, pageHead, tool } from "../parts/layout.js";
import { command, notice } from "../parts/notice.js";
import { makePlan, spacesIn } from "../parts/plan.js";
import { profileHref } from "../route.js";
import { redraw, reload } from "../screen.js";

const STEPS = 200;
const FRAME_MS = 250;
const MAX_EMPTY_ROOMS = 12;
const NO_PLACES =
  "Places come from a robot's poses, from a log, or from words such as “This is the kitchen”.";

export function mapPage() {
  /** The slider's step, or a typed time in the memory's zone. With neither, the map is live. */
  let [step, at] = [STEPS, null];
  let [words, chosenSpace, playing, span] = ["", null, null, null];
  const plans = new Map();

  function slideTo(next) {
    step = next;
    at =
      step < STEPS
        ? new Date(span.first + ((span.last - span.first) * step) / STEPS).toISOString()
        : null;
    redraw();
    return reload();
  }

  function typeTime({ target: { value } }) {
    if (!value || value.startsWith("0")) return;
    // The typed time's offset from the start. Both are parsed as UTC, so the zone cancels out.
    const offset = new Date(`${value}Z`) - new Date(`${fieldTime(span.first)}Z`);
    [at, playing] = [value, null];
    step = Math.round(STEPS * Math.min(1, Math.max(0, offset / (span.last - span.first || 1))));
    reload();
  }

  async function play({ currentTarget }) {
    const run = (playing = playing ? null : {});
    if (run && step >= STEPS) step = -2;
    while (run && playing === run && step < STEPS && currentTarget.isConnected) {
      await Promise.all([
        slideTo(step + 2),
        new Promise((resolve) => setTimeout(resolve, FRAME_MS)),
      ]);
    }
    if (playing === run) playing = null;
    redraw();
  }

  function slider() {
    const byHand = (next) => {
      playing = null;
      slideTo(next);
    };
    const shown = at && !at.endsWith("Z") ? at : fieldTime(at ?? span.last);
    const range = {
      type: "range",
      min: 0,
      max: STEPS,
      value: step,
      "aria-label": "Time",
      "aria-valuetext": at ? shown.replace("T", " ") : "now",
    };
    return h(
      "div.panel.slider",
      tool(playing ? "pause" : "play", playing ? "Pause" : "Play", play),
      h(
        "div",
        h("input", { ...range, oninput: (event) => byHand(Number(event.target.value)) }),
        h("div.ends", h("small", dayAndClock(span.first)), h("small", dayAndClock(span.last))),
      ),
      h("input", {
        type: "datetime-local",
        step: 1,
        value: shown,
        onchange: typeTime,
        "aria-label": "Exact time",
      }),
      button(null, "Now", () => byHand(STEPS), { "aria-pressed": !at }),
    );
  }

  function view(floor) {
    if (!floor.first && !floor.areas.length) {
      const text =
        "Places and positions come from a robot's poses, or from a log's places. You can also draw a place.";
      return notice(
        "map",
        "Nothing to map yet",
        text,
        command("robomem place add kitchen --centre 0 0 --radius 2"),
      );
    }
    span = floor.first && { first: +new Date(floor.first), last: +new Date(floor.last) };
    for (const each of spacesIn(floor)) if (!plans.has(each)) plans.set(each, makePlan(each));
    const space = chosenSpace ?? [...plans.keys()][0];
    const choose = (event) => {
      chosenSpace = event.target.value;
      redraw();
    };
    const filter = (typed) => {
      words = typed;
      reload();
    };
    const shown =
      floor.left_out > 0 &&
      `Showing those seen last; the filter finds ${number(floor.left_out)} more`;
    return [
      pageHead(
        "Map",
        dotted(
          space ? "Where everything was last seen" : "By place, since there are no positions",
          shown,
        ),
        plans.size > 1 &&
          h(
            "select",
            { "aria-label": "Frame and map", onchange: choose },
            [...plans.keys()].map((each) => h("option", each)),
          ),
        filterField("Filter people and objects", filter),
      ),
      span && slider(),
      space && plans.get(space)(floor),
      rooms(floor),
    ];
  }

  return { title: "Map", load: () => get("map", { at, words }), view };
}

/** Lists the places and what is in each. Without positions, this is the only view. */
function rooms({ areas, markers, here }) {
  const byPlace = Map.groupBy(markers, (marker) => marker.place_id);
  const isBusy = ({ place }) => byPlace.has(place.id) || place.id === here?.id;
  const shown = areas.filter((area) => isBusy(area) || areas.length <= MAX_EMPTY_ROOMS);
  shown.sort((a, b) => a.place.title.localeCompare(b.place.title));
  const room = ({ place, private: isPrivate }) =>
    h(
      "section.room",
      { key: place.id, style: tint(place), "aria-label": place.title },
      h(
        "header",
        h("a", { href: profileHref(place) }, icon(isPrivate ? "lock" : "place"), place.title),
        place.id === here?.id && h("span.badge", "Robot"),
      ),
      things(byPlace.get(place.id)),
    );
  return [
    h(
      "div.rooms",
      shown.map(room),
      byPlace.has(null) &&
        h(
          "section.room.nowhere",
          h("header", "No named place"),
          things(byPlace.get(null)),
          !areas.length && h("small", NO_PLACES),
        ),
    ),
    shown.length < areas.length &&
      h("small", `${counted(areas.length - shown.length, "more place")} with none of these.`),
  ];
}

function things(markers = []) {
  const thing = ({ entity, gone, where, time }) =>
    chip(entity, {
      class: gone && "gone",
      title: dotted(gone ? `No longer ${where}` : where, dayAndClock(time)),
    });
  const sorted = markers.toSorted((a, b) => a.entity.title.localeCompare(b.entity.title));
  return sorted.length
    ? h("div.row", sorted.map(thing))
    : h("small", "Nothing is known to be here");
}
