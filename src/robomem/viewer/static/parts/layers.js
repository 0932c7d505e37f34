// The layers of the floor plan. `project(x, y)` turns metres into pixels, at `scale` to the metre.

import { withQuery } from "../api.js";
import { h } from "../dom.js";
import { clock, dotted, shortened } from "../format.js";
import { profileHref } from "../route.js";
import { tint } from "./entity.js";

const LETTER_PX = 6.6;

export function drawGrid(project, scale, width, height) {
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

export function drawShape({ area, index, points, radius }, project, scale, taken) {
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

/** Draws an occupancy map's picture, and its doorways. */
export function drawWalls(walls, project, scale) {
  const { map_id: mapId, fingerprint, origin_xy_yaw: origin } = walls;
  const [width, height] = [walls.width_m * scale, walls.height_m * scale];
  const href = withQuery("api/map-picture", { map_id: mapId, fingerprint });
  const transform = placed(project(origin[0], origin[1]), origin[2]);
  const doorways = walls.doorways.map((ends) => `M${ends.map((end) => project(...end)).join("L")}`);
  return h(
    "g.walls",
    h("image", { href, transform, y: -height, width, height, preserveAspectRatio: "none" }),
    h("path.doorways", { d: doorways.join("") }),
  );
}

/** The paths of long lists, which would take too long to write out at each step of a drag. */
const paths = new WeakMap();

function pathOf(rows, write, count = rows.length) {
  if (paths.get(rows)?.count !== count) {
    paths.set(rows, { count, d: rows.slice(0, count).map(write).join("") });
  }
  return paths.get(rows).d;
}

/** The transform from metres to pixels. */
const inMetres = (project, scale) => `translate(${project(0, 0)}) scale(${scale} ${-scale})`;
const placed = (point, yaw) => `translate(${point}) rotate(${(-yaw * 180) / Math.PI})`;

export function drawCoverage({ strips, tile_m: tile }, project, scale) {
  const d = pathOf(strips, ([x, y, length]) => `M${x} ${y}h${length}v${tile}h${-length}z`);
  return h("path.coverage", { d, transform: inMetres(project, scale) });
}

/** Draws the segments that were driven by the time `until`. */
export function drawTrack(name, { segments }, until, project, scale) {
  const untilS = new Date(until) / 1000 + 0.002; // Both times are rounded to milliseconds.
  const count = segments.findLastIndex((segment) => segment[4] <= untilS) + 1;
  const d = pathOf(segments, ([x0, y0, x1, y1]) => `M${x0} ${y0}L${x1} ${y1}`, count);
  return h(`path.track.${name}`, { d, transform: inMetres(project, scale) });
}

/** Draws the outline of a new place, and the cross at which Enter puts a corner. */
export function drawOutline(corners, [x, y]) {
  return h(
    "g.outline",
    h("polygon", { points: corners.join(" ") }),
    corners.map(([cx, cy]) => h("circle", { cx, cy, r: 4 })),
    h("path.cross", { d: `M${x - 9} ${y}h18M${x} ${y - 9}v18` }),
  );
}

export function drawRobot({ position, yaw_rad: yaw, time }, project) {
  const transform = placed(project(position.x, position.y), yaw ?? 0);
  return h(
    "g.robot",
    { transform },
    h("title", `The robot at ${clock(time)}`),
    yaw !== null && h("path.sight", { d: "M0 0 34-17A38 38 0 0 1 34 17z" }),
    h("circle", { r: 10 }),
    yaw !== null && h("path", { d: "m-3-4.5 8 4.5-8 4.5z" }),
  );
}

/** Draws the markers. The most recently seen get their labels placed first, and lie on top. */
export function drawMarkers(markers, dots, taken, width) {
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
