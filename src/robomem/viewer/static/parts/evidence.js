// A list of evidence records, with their pictures and voice clips.

import { evidenceUrl } from "../api.js";
import { h } from "../dom.js";
import { capitalised, dayAndClock, dotted } from "../format.js";
import { href } from "../route.js";
import { openDialog } from "./dialog.js";
import { icon } from "./icons.js";

const SYMBOLS = {
  utterance: "speech",
  sighting: "eye",
  absence: "gone",
  fact: "fact",
  episode: "time",
  visit: "place",
  keyframe: "eye",
  voice: "voice",
};
const IN_AN_EPISODE = ["utterance", "note", "sighting", "absence", "episode", "keyframe"];

export function symbolOf(item) {
  return icon(SYMBOLS[item.type] ?? "note");
}

/** Lists the records. `when` formats each one's time, which links to the timeline. */
export function evidenceList(items, when = dayAndClock) {
  return h(
    "ul.evidence",
    items.map((item) => evidenceRow(item, when)),
  );
}

function evidenceRow(item, when) {
  const isSpeech = item.type === "utterance";
  const onTimeline = IN_AN_EPISODE.includes(item.type) && href("timeline", { until: item.time });
  // A sighting or absence needs no source line, as its text already gives the type and place.
  const isSeen = item.type === "sighting" || item.type === "absence";
  const source =
    !isSeen && dotted(isSpeech ? (item.speaker ?? "Someone") : capitalised(item.type), item.place);
  return h(
    "li",
    { key: item.id, class: item.type },
    h("span.halo", symbolOf(item)),
    h(
      "div",
      h(isSpeech ? "q" : "p", { dir: "auto" }, item.text),
      item.english && h("p", `In English: ${item.english}`),
      h(
        "small",
        source && [h("bdi", source), " · "],
        h("a", { href: onTimeline }, when(item.time)),
      ),
    ),
    item.file_id && (item.type === "voice" ? clip(item.file_id) : thumbnail(item, 160)),
  );
}

export function thumbnail(item, size) {
  const onerror = (event) => (event.target.parentNode.hidden = true);
  return h(
    "button.thumb",
    { key: item.id, onclick: () => enlarge(item), "aria-label": `Enlarge: ${item.text}` },
    h("img", { loading: "lazy", src: evidenceUrl(item.file_id, size), alt: "", onerror }),
  );
}

function enlarge(item) {
  const [left, top, right, bottom] = (item.box ?? []).map((share) => 100 * share);
  const style = { inset: `${top}% ${100 - right}% ${100 - bottom}% ${left}%` };
  const image = h("img", { src: evidenceUrl(item.file_id), alt: item.text });
  openDialog({
    title: dayAndClock(item.time),
    isWide: true,
    body: () =>
      h(
        "figure",
        h("div.framed", image, item.box && h("i", { style })),
        h("figcaption", item.text),
      ),
  });
}

export function clip(id, label = "Play the voice") {
  const mark = (event) => event.target.parentNode.classList.toggle("playing", !event.target.paused);
  const onclick = (event) => {
    const audio = event.currentTarget.querySelector("audio");
    for (const other of document.querySelectorAll("audio")) if (other !== audio) other.pause();
    if (audio.paused) audio.play().catch(() => audio.pause());
    else audio.pause();
  };
  return h(
    "button.button.clip",
    { key: id, type: "button", onclick },
    icon("play"),
    icon("pause"),
    label,
    h("audio", { preload: "none", src: evidenceUrl(id), onplay: mark, onpause: mark }),
  );
}
