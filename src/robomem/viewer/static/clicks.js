// Makes a double click, a double tap or a held key act once. The first click may change what is
// under the pointer, so the second would otherwise correct the next item of a list.

const DOUBLE_CLICK_MS = 500;
const CONTROLS = "button, a[href]";
/** Zooming and paging change nothing, and are meant to be pressed quickly. */
const REPEATING = "[data-repeats]";

let followsControl = false;

export function actOnce() {
  for (const type of ["mousedown", "click"]) addEventListener(type, dropRepeat, true);
  addEventListener("click", ({ detail, clientX, clientY }) => {
    if (followsControl && detail > 0) shield(clientX, clientY);
  });
  addEventListener("keydown", dropHeldKey, true);
}

function dropRepeat(event) {
  if (followsControl && (event.detail > 1 || event.target.matches(".shield"))) stop(event);
  else if (event.type === "click")
    followsControl = Boolean(event.target.closest(CONTROLS)) && !event.target.closest(REPEATING);
}

function dropHeldKey(event) {
  const presses = event.key === "Enter" || (event.key === "z" && !event.target.form);
  if (event.repeat && presses && !event.target.closest(REPEATING)) stop(event);
}

function stop(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** Covers the clicked spot for a moment, since a browser does not count taps as it does clicks. */
function shield(x, y) {
  const cover = Object.assign(document.createElement("i"), { className: "shield" });
  Object.assign(cover.style, { left: `${x}px`, top: `${y}px` });
  // Only the top dialog takes clicks, so the cover follows as dialogs open and close.
  const raise = () => {
    const top = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body;
    if (cover.parentNode !== top) top.append(cover);
  };
  const watcher = new MutationObserver(raise);
  watcher.observe(document.body, { subtree: true, childList: true, attributeFilter: ["open"] });
  raise();
  setTimeout(() => {
    watcher.disconnect();
    cover.remove();
  }, DOUBLE_CLICK_MS);
}
