// Shows one page and keeps it loaded. A page is {title, view(data), load?(values)}.

import { h, render } from "./dom.js";
import { notice } from "./parts/notice.js";
import { currentRoute, href } from "./route.js";

const main = document.querySelector("main");
let opened = null;
let shown = null;

/** Opens a page. The previous one stays until this one has loaded, so nothing flashes. */
export function open(key, makePage) {
  if (opened?.key !== key) opened = { key, page: makePage(), serial: (opened?.serial ?? 0) + 1 };
  opened.isArriving = true;
  main.setAttribute("aria-busy", true);
  return reload();
}

/** Reloads the page's data. All calls made during a load trigger just one more load. */
export function reload() {
  const visit = opened;
  if (!visit) return Promise.resolve();
  visit.isStale = true;
  visit.loading ??= loadUntilFresh(visit).finally(() => (visit.loading = null));
  return visit.loading;
}

export function hasFailed() {
  return Boolean(opened?.error);
}

async function loadUntilFresh(visit) {
  while (visit.isStale && visit === opened) {
    const { isArriving } = visit;
    visit.isStale = visit.isArriving = false;
    try {
      Object.assign(visit, { data: await visit.page.load?.(currentRoute().values), error: null });
    } catch (error) {
      // If the server is unreachable, the old data stays and the page's frame shows a warning.
      Object.assign(visit, { error, data: error.status === 0 && !isArriving ? visit.data : null });
    }
    if (visit === opened) show(visit, isArriving);
  }
}

function show(visit, isArriving) {
  const isAnotherPage = shown !== null && shown !== visit;
  shown = visit;
  redraw();
  if (!isArriving) return;
  // The title goes into the browser's history, so it never holds a name.
  document.title = `${visit.page.title} · robomem`;
  main.setAttribute("aria-busy", false);
  scrollTo(0, 0);
  const isAsking = document.activeElement.closest("#top");
  if (isAnotherPage && !isAsking) main.focus({ preventScroll: true });
}

export function redraw() {
  if (!shown) return;
  const { page, data, error, serial } = shown;
  render(main, h("div.page", { key: serial }, error && !data ? failure(error) : page.view(data)));
}

export function pageWidth() {
  const { paddingLeft, paddingRight } = getComputedStyle(main);
  return main.clientWidth - parseFloat(paddingLeft) - parseFloat(paddingRight);
}

function failure(error) {
  if (error.status === 404) {
    const back = h("a.button", { href: href("") }, "Back to the overview");
    return notice("search", "Not in the memory", error.message, back);
  }
  const retry = h("button.button", { onclick: reload }, "Try again");
  return notice("alert", "This page could not be loaded", error.message, retry);
}
