// Modal dialogs. They are outside the page's element, so that page updates leave them alone.

import { h, render } from "../dom.js";
import { tool } from "./layout.js";
import { toast } from "./toast.js";

/**
 * `body(redraw)` gives the content. With `confirm: {label, run(form), isReady?, isDestructive?}`
 * the dialog is a form that stays open, with the reason, if `run` fails. `aside` is another button
 * for its footer, and `size` is "roomy" or "wide".
 */
export function openDialog({ title, body, confirm, aside, size }) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  const close = () => dialog.close();
  let isBusy = false;
  let failure = null;

  async function onsubmit(event) {
    event.preventDefault();
    if (!confirm || isBusy || confirm.isReady?.() === false) return;
    [isBusy, failure] = [true, null];
    redraw();
    try {
      await confirm.run(event.target);
      close();
    } catch (error) {
      [isBusy, failure] = [false, error.message];
      if (dialog.open) redraw();
      else toast(failure, { isFailure: true });
    }
  }

  function buttons({ label, isDestructive, isReady }) {
    const state = { "aria-disabled": isBusy || isReady?.() === false, "aria-busy": isBusy };
    return h(
      "footer",
      aside,
      h(
        "div.row",
        h("button.button", { type: "button", onclick: close, autofocus: isDestructive }, "Cancel"),
        h("button.button", { class: isDestructive ? "grave" : "primary", ...state }, label),
      ),
    );
  }

  function redraw() {
    const form = h(
      "form",
      { onsubmit, autocomplete: "off" },
      h("header", h("h2", title), tool("close", "Close", close)),
      body(redraw),
      failure && h("p.failure", { role: "alert" }, failure),
      confirm && buttons(confirm),
    );
    render(dialog, form);
  }

  dialog.className = size ?? "";
  dialog.setAttribute("aria-label", title);
  dialog.onclose = () => dialog.remove();
  dialog.onmousedown = (event) => event.target === dialog && close();
  redraw();
  dialog.showModal();
  dialog.querySelector("input[autofocus]")?.select();
  return redraw;
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}
