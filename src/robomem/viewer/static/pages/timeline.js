import { get } from "../api.js";
import { h } from "../dom.js";
import { clock, clockWithSeconds, counted, duration, longDay } from "../format.js";
import { setPinned } from "../parts/corrections.js";
import { chip, tint } from "../parts/entity.js";
import { symbolOf, thumbnail } from "../parts/evidence.js";
import { button, pageHead, stepper, tool } from "../parts/layout.js";
import { command, notice } from "../parts/notice.js";
import { currentRoute, go, profileHref } from "../route.js";
import { redraw } from "../screen.js";

const FIRST_LINES = 6;
const MAX_CHIPS = 8;

export function timelinePage() {
  const unfolded = new Set();

  function view({ scenes, about, newer, older }) {
    const { until, skip } = currentRoute().values;
    const turnTo = (cursor) => go("timeline", { about: about?.id, ...cursor });
    // A year that is still being typed passes through 0002, 0020 and 0202.
    const onchange = ({ target: { value } }) => !value.startsWith("0") && turnTo({ until: value });
    const days = Map.groupBy(scenes, (scene) => longDay(scene.time));
    return [
      pageHead(
        "Timeline",
        "Episodes, the newest first",
        about && [
          chip(about),
          tool("close", "Show everyone's episodes", () => go("timeline", { until })),
        ],
        h(
          "label.inline",
          "Up to",
          h("input", { type: "date", onchange, value: until?.length === 10 ? until : "" }),
        ),
        until && button(null, "Newest", () => turnTo({})),
      ),
      [...days].map(([day, ofDay]) =>
        h("section.day", { key: day }, h("h2", day), ofDay.map(episode)),
      ),
      !scenes.length && nothing(Boolean(until || about || skip)),
      stepper(newer && (() => turnTo(newer)), "", older && (() => turnTo(older)), [
        "Newer",
        "Older",
      ]),
    ];
  }

  function episode(scene) {
    const { id, lines, company, pinned } = scene;
    const isUnfolded = unfolded.has(id);
    const shown = isUnfolded ? lines : gist(lines);
    const fold = () => {
      unfolded[isUnfolded ? "delete" : "add"](id);
      redraw();
    };
    return h(
      "article.episode",
      { key: id },
      h(
        "div.when",
        h("strong", clock(scene.time)),
        h("small", scene.open ? "going on" : duration(scene.time, scene.end)),
      ),
      h(
        "div.panel",
        h(
          "header",
          h(
            "div.row",
            [scene.place, ...company.slice(0, MAX_CHIPS)].map((each) => each && chip(each)),
            company.length > MAX_CHIPS && h("small", `and ${company.length - MAX_CHIPS} more`),
          ),
          tool("pin", "Pin this episode", () => setPinned(id, !pinned), { "aria-pressed": pinned }),
        ),
        scene.description && h("p.description", scene.description),
        scene.keyframes.length > 0 &&
          h(
            "div.film",
            scene.keyframes.map((each) => thumbnail(each, 360)),
          ),
        shown.length > 0 && h("ol.transcript", shown.map(line)),
        isUnfolded &&
          scene.lines_left_out > 0 &&
          h("small", `${counted(scene.lines_left_out, "later record")} not shown.`),
        lines.length > FIRST_LINES &&
          h(
            "button.link",
            { onclick: fold, "aria-expanded": isUnfolded },
            isUnfolded ? "Show less" : `Show all ${lines.length}`,
          ),
      ),
    );
  }

  return {
    title: "Timeline",
    load: ({ about, until, skip }) => get("timeline", { about, until, skip }),
    view,
  };
}

/** Picks an episode's preview lines, preferring speech and notes. The chips cover sightings. */
function gist(lines) {
  const isWords = (item) => item.type === "utterance" || item.type === "note";
  const chosen = new Set(lines.toSorted((a, b) => isWords(b) - isWords(a)).slice(0, FIRST_LINES));
  return lines.filter((item) => chosen.has(item));
}

function line(item) {
  const { subject, type } = item;
  const speaker = subject
    ? h("a.speaker", { href: profileHref(subject), style: tint(subject) }, h("bdi", subject.title))
    : h("span.speaker", "Someone");
  return h(
    "li",
    { key: item.id, class: type },
    h("small", clockWithSeconds(item.time)),
    symbolOf(item),
    h("p", type === "utterance" && [speaker, " "], h("bdi", item.text)),
  );
}

function nothing(isNarrowed) {
  if (isNarrowed) {
    return notice(
      "search",
      "No episodes here",
      "Try a later day. Under a disk budget, old episodes give way to summaries, which profiles show.",
    );
  }
  return notice(
    "time",
    "No episodes yet",
    "Whatever the robot sees and hears is grouped into episodes.",
    command("robomem ingest kitchen.mp4"),
  );
}
