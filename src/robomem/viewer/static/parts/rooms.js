// Lists the places and what is in each. Without positions, this is the map's only view.

import { h } from "../dom.js";
import { counted, dayAndClock, dotted, number, percent } from "../format.js";
import { profileHref } from "../route.js";
import { chip, tint } from "./entity.js";
import { icon } from "./icons.js";

const MAX_EMPTY_ROOMS = 12;
const NO_PLACES =
  "Places come from a robot's poses, from a log, or from words such as “This is the kitchen”.";

export function rooms({ areas, elsewhere, here, coverage, isFiltered }) {
  const isBusy = ({ place, contents }) => contents.listed.length > 0 || place.id === here?.id;
  const shown = areas.filter((area) => isBusy(area) || areas.length <= MAX_EMPTY_ROOMS);
  shown.sort((a, b) => a.place.title.localeCompare(b.place.title, "en", { numeric: true }));

  function room({ place, private: isPrivate, contents }) {
    const seen = coverage?.seen_shares[place.id];
    const none = isFiltered
      ? "Nothing here matches the filter"
      : isPrivate
        ? "Private: nothing is recorded"
        : "Nothing is known to be here";
    return h(
      "section.room",
      { key: place.id, style: tint(place), "aria-label": place.title },
      h(
        "header",
        h("a", { href: profileHref(place) }, icon(isPrivate ? "lock" : "place"), place.title),
        seen !== undefined && !isPrivate && h("small", `${percent(seen)} seen`),
        place.id === here?.id && h("span.badge", "Robot"),
      ),
      contents.listed.length ? things(contents, place) : h("small", none),
    );
  }

  const hidden = counted(areas.length - shown.length, "more place");
  return [
    h(
      "div.rooms",
      shown.map(room),
      elsewhere.listed.length > 0 &&
        h(
          "section.room.nowhere",
          h("header", "No named place"),
          things(elsewhere),
          !areas.length && h("small", NO_PLACES),
        ),
    ),
    shown.length < areas.length &&
      h("small", `${hidden} with ${isFiltered ? "no match" : "nothing known in them"}.`),
  ];
}

function things({ listed, more }, place) {
  const thing = ({ entity, gone, where, time }) =>
    chip(entity, {
      class: gone && "gone",
      title: dotted(gone ? `No longer ${where}` : where, dayAndClock(time)),
    });
  const order = ({ entity }) => `${entity.kind === "person" ? 0 : 1}${entity.title}`;
  const sorted = listed.toSorted((a, b) => order(a).localeCompare(order(b)));
  const rest = `and ${number(more)} more`;
  return h(
    "div.row",
    sorted.map(thing),
    more > 0 && h("small", place ? h("a", { href: profileHref(place) }, rest) : rest),
  );
}
