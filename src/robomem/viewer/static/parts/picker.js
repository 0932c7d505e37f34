// Lets a dialog choose one entity from a list that has pictures, a filter and pages.

import { h } from "../dom.js";
import { number } from "../format.js";
import { entityOption } from "./entity.js";
import { filterField, pager } from "./layout.js";

/** `load(words, page)` gives a page of cards. The result has `view()`, and the `chosen` card. */
export function makePicker(label, load, redraw) {
  let [found, words, failure, serial] = [null, "", null, 0];

  async function show(typed, page) {
    const own = ++serial;
    words = typed;
    const reply = await load(words, page).catch((error) => error);
    if (own !== serial) return;
    [found, failure] = reply.items ? [reply, null] : [null, reply.message];
    redraw();
  }

  function option(card) {
    const onchange = () => {
      picker.chosen = card;
      redraw();
    };
    const radio = { type: "radio", name: "chosen", checked: card.id === picker.chosen?.id };
    return h(
      "label.option",
      { key: card.id },
      h("input", { ...radio, onchange }),
      entityOption(card),
    );
  }

  const picker = {
    chosen: null,
    view: (props) => [
      h(
        "div.row.spread",
        filterField(label, words, (typed) => show(typed, 1), props),
        found && h("small", `${number(found.total)} to choose from`),
      ),
      h(
        "div.options",
        { key: found?.number },
        found?.items.map(option),
        (failure || found?.total === 0) && h("p.muted", failure ?? "No other fits."),
      ),
      found && pager(found, (page) => show(words, page)),
    ],
  };
  show("", 1);
  return picker;
}
