// The floor from above: x to the right, y up. It can be dragged, zoomed and drawn on.

import { h } from "../dom.js";
import { pageWidth, redraw } from "../screen.js";
import * as layers from "./layers.js";
import { tool } from "./layout.js";

const MARGIN_PX = 44;
/** The margin, in metres, around the outermost markers. */
const MARKER_MARGIN_M = 0.5;
/** A pointer that moves less than this clicks, and does not drag. */
const CLICK_PX = 5;
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

/** Names a position's space: its frame and map. Different spaces cannot be drawn together. */
const spaceOf = ({ frame, map_id: mapId }) => `${frame} (${mapId})`;

/** Returns the spaces by their names, starting with the one to show first. */
export function spacesIn({ walls, areas, markers, robot }) {
  const isRobots = (each) => robot && spaceOf(each) === spaceOf(robot.position);
  const located = [
    walls.find(isRobots),
    ...walls.toReversed(),
    robot?.position,
    ...markers.map((marker) => marker.position),
    ...areas.flatMap((area) => area.regions),
  ];
  return new Map(located.filter(Boolean).map((each) => [spaceOf(each), each]));
}

/** Makes the floor plan of one space. Its extent only grows, so it stays still in playback. */
export function makePlan({ frame, map_id: mapId }) {
  const space = { frame, map_id: mapId };
  const extent = { left: Infinity, right: -Infinity, bottom: Infinity, top: -Infinity };
  const camera = { zoom: 1, x: 0, y: 0 };
  const holds = (located) => Boolean(located) && spaceOf(located) === spaceOf(space);
  let draggedPx = 0;

  function include(x, y, radius = MARKER_MARGIN_M) {
    extent.left = Math.min(extent.left, x - radius);
    extent.right = Math.max(extent.right, x + radius);
    extent.bottom = Math.min(extent.bottom, y - radius);
    extent.top = Math.max(extent.top, y + radius);
  }

  function includeWalls({ origin_xy_yaw: [x, y, yaw], width_m: width, height_m: height }) {
    const [cos, sin] = [Math.cos(yaw), Math.sin(yaw)];
    for (const u of [0, width]) {
      for (const v of [0, height]) include(x + u * cos - v * sin, y + u * sin + v * cos);
    }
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

  /** `onpoint(pixel)` is set while an outline is drawn. */
  const controls = (centre, onpoint) => ({
    onpointerdown: () => (draggedPx = 0),
    onpointermove({ buttons, movementX, movementY }) {
      if (buttons !== 1) return;
      draggedPx += Math.hypot(movementX, movementY);
      panBy(movementX, movementY);
    },
    ondragstart: (event) => event.preventDefault(),
    onclick(event) {
      const { left, top } = event.currentTarget.getBoundingClientRect();
      if (event.detail && draggedPx > CLICK_PX) event.preventDefault();
      else if (event.detail) onpoint?.([event.clientX - left, event.clientY - top]);
    },
    onkeydown(event) {
      const stepPx = onpoint && !event.shiftKey ? 15 : 60;
      if (event.key in ARROWS) panBy(...ARROWS[event.key].map((sign) => sign * stepPx));
      else if (event.key === "Enter" && onpoint) onpoint(centre);
      else return;
      event.preventDefault();
    },
  });

  /** `wholeTrack` and `corners`, the outline that is being drawn, may be missing. */
  function view(floor, wholeTrack, corners, setCorners) {
    const { walls, coverage } = floor;
    const markers = floor.markers.filter((marker) => holds(marker.position));
    const robot = holds(floor.robot?.position) && floor.robot;
    const [whole, recent] = [wholeTrack || [], floor.recent_track].map((all) => all.find(holds));
    const shapes = floor.areas.flatMap((area) =>
      area.regions
        .filter(holds)
        .map(({ points_xy: points, radius_m: radius }, index) => ({ area, index, points, radius })),
    );
    for (const { position } of [...markers, robot].filter(Boolean)) include(position.x, position.y);
    for (const { points, radius } of shapes) for (const [x, y] of points) include(x, y, radius);
    for (const [x, y] of (whole ?? recent)?.segments ?? []) include(x, y);
    // A map often has a wide margin of unknown cells, so its rooms set the extent if it has any.
    if (walls && !shapes.length) includeWalls(walls);
    if (extent.left === Infinity) include(0, 0);

    const width = pageWidth() - 2;
    const [across, down] = [extent.right - extent.left, extent.top - extent.bottom];
    const height = Math.round(
      Math.max(300, Math.min(innerHeight - 330, (width * down) / across + 2 * MARGIN_PX)),
    );
    const scale =
      camera.zoom * Math.min((width - MARGIN_PX) / across, (height - 2 * MARGIN_PX) / down);
    const project = (x, y) => [
      width / 2 + camera.x + scale * (x - extent.left - across / 2),
      height / 2 + camera.y - scale * (y - extent.bottom - down / 2),
    ];

    function addCorner([x, y]) {
      const isAt = ([cx, cy]) => Math.hypot(cx - x, cy - y) <= CLICK_PX;
      if (corners.some((corner) => isAt(project(...corner)))) return;
      const [x0, y0] = project(0, 0);
      const centimetres = (pixels) => Math.round((100 * pixels) / scale) / 100;
      setCorners([...corners, [centimetres(x - x0), centimetres(y0 - y)]]);
    }

    const centre = [width / 2, height / 2];
    const dots = markers.map(({ position }) => project(position.x, position.y));
    const taken = dots.map(([x, y]) => ({ left: x - 4, right: x + 4, middle: y }));
    const track = (name, lines) =>
      lines && floor.robot && layers.drawTrack(name, lines, floor.robot.time, project, scale);
    return h(
      "div.plan",
      { class: corners && "drawing" },
      h(
        "svg",
        {
          viewBox: `0 0 ${width} ${height}`,
          tabindex: 0,
          role: "group",
          "aria-label": "Floor plan",
          ...controls(centre, corners && addCorner),
        },
        layers.drawGrid(project, scale, width, height),
        coverage && layers.drawCoverage(coverage, project, scale),
        walls && layers.drawWalls(walls, project, scale),
        track("whole", whole),
        shapes.map((shape) => layers.drawShape(shape, project, scale, taken)),
        track("recent", recent),
        layers.drawMarkers(markers, dots, taken, width),
        robot && layers.drawRobot(robot, project),
        corners &&
          layers.drawOutline(
            corners.map((corner) => project(...corner)),
            centre,
          ),
      ),
      h(
        "div.zoom",
        { "data-repeats": true },
        tool("plus", "Zoom in", () => zoomBy(1.5)),
        tool("minus", "Zoom out", () => zoomBy(1 / 1.5)),
        tool("fit", "Show everything", () => move({ zoom: 1, x: 0, y: 0 })),
      ),
      (coverage || whole) &&
        h(
          "ul.plan-key",
          coverage && h("li.seen", "Floor seen by a camera"),
          whole && h("li.whole", "Whole track"),
          recent && h("li.recent", "Last 15 minutes"),
        ),
    );
  }

  return { space, holds, view };
}
