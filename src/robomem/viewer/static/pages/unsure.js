import { get } from "../api.js";
import { h } from "../dom.js";
import { dotted } from "../format.js";
import { working } from "../parts/changes.js";
import { askToMerge, keepApart, merge, reopen } from "../parts/corrections.js";
import { chip, lastSeen, portrait, whereabouts } from "../parts/entity.js";
import { clip } from "../parts/evidence.js";
import { icon } from "../parts/icons.js";
import { button, openEndedPager, pageHead, pager } from "../parts/layout.js";
import { giveName } from "../parts/naming.js";
import { notice } from "../parts/notice.js";
import { profileHref } from "../route.js";
import { reload } from "../screen.js";

const REASONS = {
  lips: "The voice spoke while this face was in view",
  name: "Their names are alike",
  face: "Their faces are alike",
  voice: "Their voices are alike",
  appearance: "They look alike, and were not seen together",
};

export function unsurePage() {
  const pages = { pairs: 1, strangers: 1, apart: 1 };
  const turn = (change) => {
    Object.assign(pages, change);
    reload();
  };

  function view({ pairs, more_pairs: hasMore, strangers, apart }) {
    const pairPager = openEndedPager(pages.pairs, hasMore, (page) => turn({ pairs: page }));
    const shelf = (title, ...content) =>
      h("section.shelf", { key: title, "aria-label": title }, h("header", h("h2", title)), content);
    const hasPairs = pairs.length > 0 || pages.pairs > 1;
    return [
      pageHead(
        "Unsure",
        "A wrong merge is worse than a missed one, so the memory leaves these to you",
      ),
      hasPairs && shelf("The same?", h("div.doubts", pairs.map(pair)), pairPager),
      strangers.total > 0 &&
        shelf(
          "Who is this?",
          h("div.doubts", strangers.items.map(stranger)),
          pager(strangers, (page) => turn({ strangers: page })),
        ),
      !hasPairs &&
        !strangers.total &&
        notice(
          "check",
          "Nothing to settle",
          "People with no name, and pairs that may be one person or one thing, will be listed here.",
        ),
      apart.total > 0 &&
        shelf(
          "Kept apart",
          h("div.doubts", apart.items.map(settled)),
          pager(apart, (page) => turn({ apart: page })),
        ),
    ];
  }

  return { title: "Unsure", load: () => get("unsure", pages), view };
}

function likeness(card) {
  return h(
    "div.likeness",
    h("a", { href: profileHref(card) }, portrait(card, 240), h("strong", h("bdi", card.title))),
    h("small", whereabouts(card)),
    h("small", lastSeen(card)),
    card.clip_id && clip(card.clip_id, "Listen"),
  );
}

function pair({ one, other, reason, likeness: cosine }) {
  return h(
    "article.panel.doubt",
    { key: one.id + other.id },
    h("div.pair", likeness(one), h("span.halo", icon("unsure")), likeness(other)),
    h("p.muted", dotted(REASONS[reason], cosine && `cosine ${cosine.toFixed(2)}`)),
    h(
      "div.row",
      button("merge", "The same", () => merge(one, other), { class: "primary" }),
      button("split", "Different", () => keepApart(one, other)),
    ),
  );
}

function settled([one, other]) {
  return h(
    "article.panel.settled",
    { key: one.id + other.id },
    h("div.row", portrait(one), portrait(other)),
    h("div.row", chip(one), chip(other)),
    button("undo", "Bring back", () => reopen(one, other)),
  );
}

function stranger(card) {
  const onsubmit = (event) => {
    event.preventDefault();
    working(card.id, () => giveName(card, event.target.given.value));
  };
  const field = {
    name: "given",
    required: true,
    maxlength: 200,
    placeholder: "Name",
    "aria-label": `Name for ${card.title}`,
  };
  return h(
    "article.panel.doubt",
    { key: card.id },
    likeness(card),
    h(
      "form.row",
      { onsubmit, autocomplete: "off" },
      h("input", { ...field, size: 14 }),
      h("button.button.primary", "Save"),
    ),
    h("button.link", { onclick: () => askToMerge(card) }, "Someone already known…"),
  );
}
