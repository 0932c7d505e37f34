import { get } from "../api.js";
import { h } from "../dom.js";
import { counted, dotted, number } from "../format.js";
import { chip, portrait } from "../parts/entity.js";
import { icon } from "../parts/icons.js";
import { backLink, pageHead, panel } from "../parts/layout.js";
import { notice } from "../parts/notice.js";
import { href, profileHref } from "../route.js";

/** Positions are percentages of the drawing. */
const CENTRE = [50, 46];

export function graphPage() {
  return { title: "Graph", load: ({ id }) => get("graph", { id }), view };
}

function view({ centre, ties, between, left_out: leftOut }) {
  const shown =
    leftOut > 0
      ? `The ${ties.length} strongest of ${number(ties.length + leftOut)} ties`
      : counted(ties.length, "tie");
  return [
    backLink("profile", "Profile", { id: centre.id }),
    pageHead(`Around ${centre.title}`, `${shown}. Choose a neighbour to move on to it.`),
    ties.length
      ? h(
          "div.columns",
          drawing(centre, ties, between),
          h("div.stack", panel("Ties", h("ul.ties", ties.map(tie)))),
        )
      : notice(
          "graph",
          "No ties yet",
          "Ties come from facts, from sightings in a place, and from shared episodes.",
        ),
  ];
}

function drawing(centre, ties, between) {
  // Sorted by kind and id, not by strength, so that nodes keep their place as counts change.
  const order = ({ neighbour }) => neighbour.kind + neighbour.id;
  const ring = ties.toSorted((a, b) => order(a).localeCompare(order(b)));
  const spots = new Map(
    ring.map(({ neighbour }, index) => {
      const angle = (2 * Math.PI * index) / ring.length - (ring.length > 2 ? Math.PI / 2 : 0);
      return [neighbour.id, [CENTRE[0] + 39 * Math.cos(angle), CENTRE[1] + 37 * Math.sin(angle)]];
    }),
  );
  const line = (kind, [x1, y1], [x2, y2], width) =>
    h("line", {
      class: kind,
      x1: `${x1}%`,
      y1: `${y1}%`,
      x2: `${x2}%`,
      y2: `${y2}%`,
      "stroke-width": width,
    });
  const placed = ([x, y]) => ({ left: `${x}%`, top: `${y}%` });
  const node = (card, spot, to, kind) =>
    h(
      "a.node",
      { key: card.id, href: to, class: kind, style: placed(spot) },
      portrait(card, 200),
      h("bdi", card.title),
    );
  const spoke = (each) =>
    line(
      each.facts.length ? "believed" : "observed",
      CENTRE,
      spots.get(each.neighbour.id),
      1.2 + Math.log10(1 + each.sightings + each.episodes),
    );
  const label = (each) => {
    const spot = spots
      .get(each.neighbour.id)
      .map((value, axis) => CENTRE[axis] + 0.6 * (value - CENTRE[axis]));
    const words =
      each.fact_kinds[0] ??
      (each.sightings > 0 && (centre.kind === "place" ? "seen here" : "seen in"));
    return (
      words &&
      h("span.edge", { style: placed(spot), class: each.facts.length > 0 && "believed" }, words)
    );
  };
  return h(
    "div.panel.graph",
    h(
      "svg",
      { "aria-hidden": true },
      between.map(([one, other]) => line("between", spots.get(one), spots.get(other), 1)),
      ring.map(spoke),
    ),
    ring.map(label),
    h("div.legend", h("small.believed", "fact"), h("small", "sightings, shared episodes")),
    node(centre, CENTRE, profileHref(centre), "centre"),
    ring.map(({ neighbour }) =>
      node(neighbour, spots.get(neighbour.id), href("graph", { id: neighbour.id })),
    ),
  );
}

function tie({ neighbour, facts, sightings, episodes }) {
  const counts = dotted(
    sightings && counted(sightings, "sighting"),
    episodes && counted(episodes, "episode"),
  );
  return h(
    "li",
    { key: neighbour.id },
    h("div.row", chip(neighbour), h("small", counts)),
    facts.map((text) => h("p", text)),
  );
}
