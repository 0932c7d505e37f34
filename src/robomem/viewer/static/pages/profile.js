import { get } from "../api.js";
import { h } from "../dom.js";
import { ago, capitalised, clock, counted, day, dayAndClock, dotted } from "../format.js";
import { askToMerge, setPinned, setPrivate, split } from "../parts/corrections.js";
import { chip, portrait, sensed, whereabouts } from "../parts/entity.js";
import { clip, evidenceList, thumbnail } from "../parts/evidence.js";
import { factList } from "../parts/facts.js";
import { askToForget } from "../parts/forget.js";
import { icon } from "../parts/icons.js";
import { askForLabel, restore } from "../parts/labels.js";
import { backLink, button, pager, panel, tool } from "../parts/layout.js";
import { askForName, unname } from "../parts/naming.js";
import { href } from "../route.js";
import { reload } from "../screen.js";
import { sectionOf } from "../sections.js";

const NAME_SOURCES = {
  user: "given by a user",
  log: "from a log",
  introduced: "introduced",
  addressed: "addressed so",
  guessed: "a guess",
};
const MERGE_REASONS = {
  user: "by a user",
  voice: "by lips and voice",
  likeness: "by likeness",
  name: "by name",
};
const STAYS = { seen: "Seen", moved: "Seen", told: "Said to be", gone: "No longer" };

export function profilePage() {
  const pages = { facts: 1, former: 1, contents: 1 };
  const turner = (list) => (number) => {
    pages[list] = number;
    reload();
  };

  function view(data) {
    const { card, facts, former_facts: former, utterances, summaries, contents } = data;
    const noFacts = h(
      "p.muted",
      "None yet. Facts are drawn in the background from what people say and from notes.",
    );
    return [
      backLink(sectionOf(card.kind).name, sectionOf(card.kind).title),
      hero(data),
      card.dismissed &&
        h(
          "div.row.spread.failure",
          "You said that this is no object, so it is left out of lists and answers.",
          button("undo", "Bring it back", () => restore(card)),
        ),
      h(
        "div.columns",
        h(
          "div.stack",
          contents.total > 0 &&
            panel(
              "Last seen here",
              h(
                "div.row",
                contents.items.map((each) => chip(each)),
              ),
              pager(contents, turner("contents")),
            ),
          panel("Facts", facts.total ? factList(facts, turner("facts")) : noFacts),
          former.total > 0 && panel("No longer believed", factList(former, turner("former"))),
          data.pictures.length > 0 &&
            panel(
              "Pictures",
              h(
                "div.gallery",
                data.pictures.map((each) => thumbnail(each, 240)),
              ),
            ),
          utterances.length > 0 &&
            panel(card.kind === "person" ? "Said lately" : "Talk", evidenceList(utterances)),
          summaries.length > 0 && panel("Summaries", evidenceList(summaries)),
        ),
        h("div.stack", stays(data), voice(data), identity(data)),
      ),
    ];
  }

  return { title: "Profile", load: ({ id }) => get("profile", { id, ...pages }), view };
}

function hero({ card, profile }) {
  const link = (symbol, label, to) => h("a.button", { href: to }, icon(symbol), label);
  const what = dotted(
    capitalised(card.label),
    whereabouts(card),
    card.last_time && `Last ${sensed(card)} ${ago(card.last_time)}`,
  );
  return h(
    "div.hero",
    portrait(card, 320),
    h(
      "div",
      h("h1", h("bdi", card.title)),
      h("p.muted", what),
      profile.usual?.where && h("p.muted", `Usually ${profile.usual.where}`),
    ),
    h(
      "div.row",
      button("edit", card.named ? "Rename" : "Name", () => askForName(card), {
        class: !card.named && "primary",
      }),
      card.kind === "object" && button("label", "Relabel", () => askForLabel(card)),
      card.kind === "place" &&
        button("lock", "Private", () => setPrivate(card.id, !card.private), {
          "aria-pressed": card.private,
        }),
      button("merge", "Merge", () => askToMerge(card)),
      button("pin", card.pinned ? "Pinned" : "Pin", () => setPinned(card.id, !card.pinned), {
        "aria-pressed": card.pinned,
      }),
      link("time", "Timeline", href("timeline", { about: card.id })),
      link("task", "Tasks", href("tasks", { about: card.id })),
      link("graph", "Graph", href("graph", { id: card.id })),
      card.kind !== "place" &&
        button("trash", "Forget", () => askToForget(card), { class: "risky" }),
    ),
  );
}

function stays({ whereabouts: all }) {
  const stay = ({ placement: { state, where, time, end, position }, evidence }) => {
    const spot =
      where || (position ? `at (${position.x.toFixed(1)}, ${position.y.toFixed(1)})` : "");
    const until =
      day(end) !== day(time) ? dayAndClock(end) : clock(end) !== clock(time) && clock(end);
    const isHeard = evidence.every((item) => item.type === "utterance");
    const words = `${isHeard ? "Heard" : STAYS[state]} ${spot || (state === "gone" ? "there" : "")}`;
    const summary = h(
      "summary",
      h("p", words),
      h("small", dayAndClock(time), until && ` to ${until}`, state === "moved" && " · moved"),
    );
    return h(
      "li",
      { key: `${state} ${time}`, class: state },
      h("details", summary, evidenceList(evidence)),
    );
  };
  return all.length > 0 && panel("Whereabouts", h("ol.stays", all.map(stay)));
}

function voice({ clips }) {
  return (
    clips.length > 0 &&
    panel(
      "Voice",
      h(
        "div.row",
        clips.map((each) => clip(each.id, dayAndClock(each.time))),
      ),
    )
  );
}

function identity({ card, profile, parts }) {
  const samples = [
    [profile.faces, "face sample"],
    [profile.voices, "voice sample"],
    [profile.appearances, "view"],
  ];
  const knownBy = samples.filter(([count]) => count).map((each) => counted(...each));
  // Each name's sources are sorted by trust, so the first one is shown.
  const names = [...Map.groupBy(profile.names, ({ name }) => name)].map(([name, [{ source }]]) =>
    h(
      "div.name",
      { key: name },
      h("span", h("bdi", name), " ", h("small", NAME_SOURCES[source])),
      tool("close", `Remove the name ${name}`, () => unname(card, name), { class: "risky" }),
    ),
  );
  const entry = (term, value) => value && [h("dt", term), h("dd", value)];
  return panel(
    "Identity",
    h(
      "dl.entries",
      entry("Names", names.length > 0 && names),
      entry("Known by", knownBy.join(", ")),
      entry("Known since", profile.first_seen && dayAndClock(profile.first_seen)),
    ),
    h("code.muted", { title: "The id, as commands take it" }, card.id),
    parts.length > 0 && [h("h3", "Merged from"), h("ul.parts", parts.map(part))],
  );
}

function part({ merge, name, file }) {
  const id = merge.entity_id;
  return h(
    "li",
    { key: id },
    file && (file.type === "voice" ? clip(file.id, "Play") : thumbnail(file, 160)),
    h(
      "div",
      h("p", name ?? id.replace(/_(.{4}).*/, " $1")),
      h("small", dotted(MERGE_REASONS[merge.reason], day(merge.time))),
    ),
    button("split", "Split", () => split(merge)),
  );
}
