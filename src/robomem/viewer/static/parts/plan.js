// Draws the floor from above: x to the right, y up. It can be dragged and zoomed.

import { h } from "../dom.js";
import { clock, dotted, shortened } from "../format.js";
import { profileHref } from "../route.js";
import { pageWidth, redraw } from "../screen.js";
import { tint } from "./entity.js";
import { tool } from "./layout.js";

const MARGIN_PX = 44;
const LETTER_PX = 6.6;
/** The margin, in metres, around the outermost markers. */
const MARKER_MARGIN_M = 0.5;
/** Poses further apart in time than this are not joined by a line. */
const MAX_GAP_MS = 10 * 60_000;

/** Names a position's space: its frame and map. Different spaces cannot be drawn together. */
const spaceOf = ({ frame, map_id: mapId }) => `${frame} (${mapId})`;

export function spacesIn({ areas, markers, track }) {
  const located = [...track.toReversed(), ...markers].map((each) => each.position).filter(Boolean);
  return [...new Set([...located, ...areas.flatMap((area) => area.regions)].map(spaceOf))];
}

/** Makes the floor plan of one space. Its extent only grows, so it stays still in playback. */
export function makePlan(space) {
  const extent = { left: Infinity, right: -Infinity, bottom: Infinity, top: -Infinity };
  const camera = { zoom: 1, x: 0, y: 0 };
  const isHere = (located) => located && spaceOf(located) === space;

  function include(x, y, radius = MARKER_MARGIN_M) {
    extent.left = Math.min(extent.left, x - radius);
    extent.right = Math.max(extent.right, x + radius);
    extent.bottom = Math.min(extent.bottom, y - radius);
    extent.top = Math.max(extent.top, y + radius);
  }

  function move(change) {
    Object.assign(camera, change);
    redraw();
  }

  function zoomBy(factor) {
    const zoom = Math.min(64, Math.max(0.5, camera.zoom * factor));
    move({ zoom, x: (camera.x * zoom) / camera.zoom, y: (camera.y * zoom) / camera.zoom });
  }

  const panBy = (x, y) => move({ x: camera.x + x, y: camera.y + y });
  const controls = {
    onpointermove: (event) => event.buttons === 1 && panBy(event.movementX, event.movementY),
    ondragstart: (event) => event.preventDefault(),
    onkeydown(event) {
      const step = {
        ArrowLeft: [60, 0],
        ArrowRight: [-60, 0],
        ArrowUp: [0, 60],
        ArrowDown: [0, -60],
      }[event.key];
      if (!step) return;
      event.preventDefault();
      panBy(...step);
    },
  };

  return function plan(floor) {
    const markers = floor.markers.filter((marker) => isHere(marker.position));
    const track = floor.track.filter((point) => isHere(point.position));
    const shapes = floor.areas.flatMap((area) =>
      area.regions
        .filter(isHere)
        .map(({ points_xy: points, radius_m: radius }, index) => ({ area, index, points, radius })),
    );
    for (const { position } of [...markers, ...track]) include(position.x, position.y);
    for (const { points, radius } of shapes) for (const [x, y] of points) include(x, y, radius);

    const width = pageWidth() - 2;
    const [across, down] = [extent.right - extent.left, extent.top - extent.bottom];
    const height = Math.round(
      Math.max(300, Math.min(innerHeight - 330, (width * down) / across + MARGIN_PX)),
    );
    const scale =
      camera.zoom * Math.min((width - MARGIN_PX) / across, (height - 2 * MARGIN_PX) / down);
    const project = (x, y) => [
      width / 2 + camera.x + scale * (x - extent.left - across / 2),
      height / 2 + camera.y - scale * (y - extent.bottom - down / 2),
    ];
    const dots = markers.map(({ position }) => project(position.x, position.y));
    const taken = dots.map(([x, y]) => ({ left: x - 4, right: x + 4, middle: y }));
    return h(
      "div.plan",
      h(
        "svg",
        {
          viewBox: `0 0 ${width} ${height}`,
          tabindex: 0,
          role: "group",
          "aria-label": "Floor plan",
          ...controls,
        },
        grid(project, scale, width, height),
        shapes.map((shape) => drawShape(shape, project, scale, taken)),
        drawTrack(track, project),
        drawMarkers(markers, dots, taken, width),
        track.length > 0 && drawRobot(track.at(-1), project),
      ),
      h(
        "div.zoom",
        tool("plus", "Zoom in", () => zoomBy(1.5)),
        tool("minus", "Zoom out", () => zoomBy(1 / 1.5)),
        tool("fit", "Show everything", () => move({ zoom: 1, x: 0, y: 0 })),
      ),
    );
  };
}

function grid(project, scale, width, height) {
  const metres =
    [0.1, 0.5, 1, 5, 10, 50].find((each) => each * scale > 28) ??
    10 ** Math.ceil(Math.log10(28 / scale));
  const [[x, y], step] = [project(0, 0), metres * scale];
  const cell = {
    id: "cell",
    x: x % step,
    y: y % step,
    width: step,
    height: step,
    patternUnits: "userSpaceOnUse",
  };
  return h(
    "g.grid",
    h("pattern", cell, h("path", { d: `M${step} 0H0V${step}` })),
    h("rect", { width, height, fill: "url(#cell)" }),
    h("path.ruler", { d: `M16 ${height - 20}v5h${step}v-5` }),
    h("text", { x: 24 + step, y: height - 13 }, `${metres} m`),
  );
}

/** Returns whether a label fits without overlap, and if so reserves its box in `taken`. */
function claim(taken, left, middle, text) {
  const box = { left, right: left + LETTER_PX * text.length + 6, middle };
  const isFree = taken.every(
    (other) =>
      box.left > other.right || box.right < other.left || Math.abs(middle - other.middle) > 13,
  );
  if (isFree) taken.push(box);
  return isFree;
}

function drawShape({ area, index, points, radius }, project, scale, taken) {
  const corners = points.map((point) => project(...point));
  const title = shortened(area.place.title, 24) + (area.private ? " (private)" : "");
  const [xs, ys] = [0, 1].map((axis) => corners.map((corner) => corner[axis]));
  const [isRound, r] = [corners.length === 1, radius * scale];
  const [top, bottom] = [Math.min(...ys) - r, Math.max(...ys) + r];
  const x = isRound
    ? xs[0] - (LETTER_PX * title.length) / 2
    : Math.min(...xs) + (area.guessed ? 0 : 10);
  const rows = [...(area.guessed ? [] : [top + 19, bottom - 9]), top - 6, bottom + 15];
  const y = index === 0 && rows.find((row) => claim(taken, x, row - 4, title));
  return h(
    "g.area",
    {
      key: `${area.place.id} ${index}`,
      class: (area.guessed || area.private) && "dashed",
      style: tint(area.place),
    },
    h("title", area.place.title),
    isRound
      ? h("circle", { cx: xs[0], cy: ys[0], r })
      : h("polygon", { points: corners.join(" ") }),
    y ? h("a", { href: profileHref(area.place) }, h("text", { x, y }, title)) : null,
  );
}

function drawTrack(track, project) {
  const legs = track.slice(1).map((point, index) => {
    const before = track[index];
    if (new Date(point.time) - new Date(before.time) > MAX_GAP_MS) return null;
    const ends = [before, point].map(({ position }) => project(position.x, position.y));
    return h("path", {
      d: `M${ends.join("L")}`,
      opacity: 0.12 + 0.78 * ((index + 1) / track.length) ** 2,
    });
  });
  return h("g.track", legs);
}

function drawRobot({ position, yaw_rad: yaw, time }, project) {
  const transform = `translate(${project(position.x, position.y)}) rotate(${(-yaw * 180) / Math.PI})`;
  return h(
    "g.robot",
    { transform },
    h("title", `The robot at ${clock(time)}`),
    h("path.sight", { d: "M0 0 34-17A38 38 0 0 1 34 17z" }),
    h("circle", { r: 10 }),
    h("path", { d: "m-3-4.5 8 4.5-8 4.5z" }),
  );
}

/** Draws the markers. The most recently seen get their labels placed first, and lie on top. */
function drawMarkers(markers, dots, taken, width) {
  return markers.map((marker, index) => drawMarker(marker, dots[index], taken, width)).reverse();
}

function drawMarker({ entity, where, gone }, [x, y], taken, width) {
  const title = shortened(entity.title, 22);
  const lefts = [x + 11, x - 11 - LETTER_PX * title.length];
  const left = lefts.find(
    (each) => each > 0 && each + LETTER_PX * title.length < width && claim(taken, each, y, title),
  );
  const label = left === lefts[1] ? { x: x - 11, "text-anchor": "end" } : { x: x + 11 };
  return h(
    "a.marker",
    { key: entity.id, href: profileHref(entity), class: gone && "gone", style: tint(entity) },
    h("title", dotted(entity.title, gone ? `no longer ${where || "there"}` : where)),
    h("circle", { cx: x, cy: y, r: entity.kind === "person" ? 7.5 : 5.5 }),
    h("text", { ...label, y: y + 4, class: !left && "crowded" }, title),
  );
}
