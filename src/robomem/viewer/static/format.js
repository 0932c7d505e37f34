// Formats times, in the memory's time zone, and numbers.

import { live } from "./live.js";

const formats = new Map();
const relative = new Intl.RelativeTimeFormat("en");
const DAY_S = 86400;

function formatted(time, options, locale = "en-GB") {
  const zoned = { ...options, timeZone: live.state?.time_zone };
  const key = locale + JSON.stringify(zoned);
  if (!formats.has(key)) formats.set(key, new Intl.DateTimeFormat(locale, zoned));
  return formats.get(key).format(new Date(time));
}

export const clock = (time) => formatted(time, { timeStyle: "short" });
export const clockWithSeconds = (time) => formatted(time, { timeStyle: "medium" });
export const day = (time) => formatted(time, { dateStyle: "medium" });
export const longDay = (time) => formatted(time, { dateStyle: "full" });
export const dayAndClock = (time) => `${day(time)}, ${clock(time)}`;

/** Formats a time as the value of a `datetime-local` input. */
export function fieldTime(time) {
  return formatted(time, { dateStyle: "short", timeStyle: "medium" }, "sv-SE").replace(" ", "T");
}

/** Formats a time in the past week as "3 days ago", and any other by its date. */
export function ago(time) {
  const seconds = (Date.now() - new Date(time)) / 1000;
  if (Math.abs(seconds) < 60) return "just now";
  if (seconds < 0 || seconds > 7 * DAY_S) return dayAndClock(time);
  const [unit, unitS] =
    seconds < 3600 ? ["minute", 60] : seconds < DAY_S ? ["hour", 3600] : ["day", DAY_S];
  return relative.format(-Math.floor(seconds / unitS), unit);
}

export function duration(start, end) {
  const seconds = Math.round((new Date(end) - new Date(start)) / 1000);
  if (seconds < 90) return seconds ? `${seconds} s` : "";
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export const number = (count) => count.toLocaleString("en");
export const percent = (share) => `${Math.round(100 * share)} %`;
export const capitalised = (text) => text.replace(/^./u, (letter) => letter.toUpperCase());

export function counted(count, one, many = `${one}s`) {
  return `${number(count)} ${count === 1 ? one : many}`;
}

export function shortened(text, most) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text;
}

/** Joins the non-empty parts with dots. */
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");
