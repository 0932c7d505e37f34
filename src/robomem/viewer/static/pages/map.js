import { get } from "../api.js";
import { h } from "../dom.js";
import { dotted, number } from "../format.js";
import { live } from "../live.js";
import { button, filterField, pageHead } from "../parts/layout.js";
import { command, notice } from "../parts/notice.js";
import { outlineBar } from "../parts/outline.js";
import { makePlan, spacesIn } from "../parts/plan.js";
import { rooms } from "../parts/rooms.js";
import { makeSlider } from "../parts/slider.js";
import { currentRoute, replaceRoute } from "../route.js";
import { isShown, redraw, reload } from "../screen.js";

/** Browsers limit how often an address may change, so it follows the slider after a pause. */
const ADDRESS_PAUSE_MS = 200;
/** The whole track is read again this often. The recent track covers the time in between. */
const TRACK_AGE_MS = 10 * 60_000;

export function mapPage() {
  /** The time that is shown. With none, the map is live. */
  let at = currentRoute().values.at ?? null;
  let [words, chosenSpace, corners, stops, addressTimer] = ["", null, null, null, null];
  /** The whole track can be long, so it arrives after the rest. */
  let track = {};
  const layers = { track: true, coverage: true };
  const plans = new Map();

  const slider = makeSlider((time) => {
    at = time;
    clearTimeout(addressTimer);
    addressTimer = setTimeout(() => isShown(page) && replaceRoute("map", { at }), ADDRESS_PAUSE_MS);
    redraw();
    return reload();
  });

  async function loadTrack() {
    const key = `${live.state.erasures} ${Math.floor(performance.now() / TRACK_AGE_MS)}`;
    if (track.key === key) return;
    const own = (track = { key });
    const reply = await get("track").catch((error) => error);
    Object.assign(own, reply.message ? { failure: reply.message } : { lines: reply });
    redraw();
  }

  async function load() {
    const asked = { at, words };
    // The stops stay as they are while the past is shown, so that the slider does not shift.
    const [floor, found] = await Promise.all([get("map", asked), (at && stops) || get("stops")]);
    stops = found;
    for (const [key, space] of spacesIn(floor))
      if (!plans.has(key)) plans.set(key, makePlan(space));
    const plan = plans.get(chosenSpace) ?? [...plans.values()][0];
    const walls = floor.walls.find((each) => plan.holds(each));
    if (floor.robot && layers.track) loadTrack();
    const coverage =
      walls && layers.coverage && (await get("coverage", { map_id: walls.map_id, at: asked.at }));
    return {
      ...floor,
      plan,
      walls,
      coverage: coverage || null,
      isFiltered: /\S/.test(asked.words),
    };
  }

  function setCorners(next) {
    corners = next;
    redraw();
  }

  function tools({ plan, walls, robot }) {
    const choose = (event) => {
      [chosenSpace, corners] = [event.target.value, null];
      reload();
    };
    const filter = (typed) => {
      words = typed;
      reload();
    };
    const layer = (name, label) => {
      const toggle = () => {
        layers[name] = !layers[name];
        reload();
      };
      return button(null, label, toggle, { key: name, "aria-pressed": layers[name] });
    };
    const draw = () => {
      setCorners(corners ? null : []);
      document.querySelector(".plan > svg").focus();
    };
    const option = ([key, each]) => h("option", { selected: each === plan }, key);
    return [
      plans.size > 1 &&
        h("select", { "aria-label": "Frame and map", onchange: choose }, [...plans].map(option)),
      (robot || track.lines) && layer("track", "Whole track"),
      walls && layer("coverage", "Coverage"),
      plan && button("edit", "Draw a place", draw, { "aria-pressed": Boolean(corners) }),
      filterField("Filter people and objects", words, filter),
    ];
  }

  function view(floor) {
    const { plan, left_out: leftOut } = floor;
    if (!stops.length && !floor.areas.length && !plan) {
      const text =
        "Places and positions come from a robot's poses and map, or from a log's places.";
      return notice("map", "Nothing to map yet", text, command("robomem map load map.yaml"));
    }
    const about = dotted(
      plan ? "Where everything was last seen" : "By place, since there are no positions",
      plan && leftOut > 0 && `The plan marks the latest; the filter finds ${number(leftOut)} more`,
    );
    return [
      pageHead("Map", about, tools(floor)),
      corners ? outlineBar(plan.space, corners, setCorners) : stops.length > 0 && slider(stops, at),
      plan?.view(floor, layers.track && track.lines, corners, setCorners),
      layers.track && track.failure && h("p.failure", `The track is missing. ${track.failure}`),
      rooms(floor),
    ];
  }

  const page = { title: "Map", load, view };
  return page;
}
