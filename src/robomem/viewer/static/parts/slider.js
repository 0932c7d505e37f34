// The map's time slider. Its stops are times at which something happened, not even steps.

import { h } from "../dom.js";
import { dayAndClock, fieldTime } from "../format.js";
import { redraw } from "../screen.js";
import { button, tool } from "./layout.js";

const FRAME_MS = 250;
const FRAMES_PER_PLAY = 100;

/** A time that was typed has no zone, and is in the memory's. */
const isTyped = (time) => !/(Z|[+-]\d\d:\d\d)$/.test(time);

/** `show(time)` shows a time, or with null the present, and resolves when it is drawn. */
export function makeSlider(show) {
  let playing = null;

  function stopAt(stops, at) {
    if (!at) return stops.length - 1;
    const exact = stops.indexOf(at);
    if (exact >= 0) return exact;
    const isPast = isTyped(at)
      ? (stop) => fieldTime(stop).slice(0, at.length) <= at
      : (stop) => new Date(stop) <= new Date(at);
    return Math.max(0, stops.findLastIndex(isPast));
  }

  return function slider(stops, at) {
    const [step, last] = [stopAt(stops, at), stops.length - 1];
    const slideTo = (next) => show(next < last ? stops[next] : null);

    function byHand(next) {
      playing = null;
      slideTo(next);
    }

    function typeTime({ target: { value } }) {
      // A year that is still being typed passes through 0002, 0020 and 0202.
      if (!value || value.startsWith("0")) return;
      playing = null;
      show(value);
    }

    async function play({ currentTarget }) {
      const run = (playing = playing ? null : {});
      const stride = Math.ceil(stops.length / FRAMES_PER_PLAY);
      let next = step < last ? step : -stride;
      while (run && playing === run && next < last && currentTarget.isConnected) {
        next += stride;
        await Promise.all([slideTo(next), new Promise((done) => setTimeout(done, FRAME_MS))]);
      }
      if (playing === run) playing = null;
      redraw();
    }

    const shown = at && isTyped(at) ? at : fieldTime(at ?? stops[last]);
    return h(
      "div.panel.slider",
      tool(playing ? "pause" : "play", playing ? "Pause" : "Play", play),
      h(
        "div",
        h("input", {
          type: "range",
          min: 0,
          max: last,
          value: step,
          "aria-label": "Time",
          "aria-valuetext": at ? shown.replace("T", " ") : "now",
          oninput: (event) => byHand(Number(event.target.value)),
        }),
        h("div.ends", h("small", dayAndClock(stops[0])), h("small", dayAndClock(stops[last]))),
      ),
      h("input", {
        type: "datetime-local",
        step: 1,
        value: shown,
        onchange: typeTime,
        "aria-label": "Exact time",
      }),
      button(null, "Now", () => byHand(last), { "aria-pressed": !at }),
    );
  };
}
