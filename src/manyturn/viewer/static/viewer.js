// Adds keys, folds that load when opened, and following a live run. All HTML comes from the server.
"use strict";

const FOLLOW_EVERY = 2000;
const root = document.documentElement;
const all = (selector) => [...document.querySelectorAll(selector)];
const isTyping = () => document.activeElement.matches("textarea, select, input:not([type=radio])");

if (localStorage.theme) root.dataset.theme = localStorage.theme;

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  localStorage.theme = root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
}

function tell(problem) {
  Object.assign(document.getElementById("status"), { textContent: problem, hidden: !problem });
}

async function get(address) {
  try {
    const response = await fetch(address);
    tell(response.ok ? "" : `That could not be loaded (${response.status}).`);
    return response.ok ? await response.text() : null;
  } catch {
    tell("The viewer is not answering. Is `manyturn view` still running?");
    return null;
  }
}

const loads = new WeakMap();

function load(fold) {
  const fill = async () => {
    const html = await get(fold.dataset.load);
    if (html === null) loads.delete(fold);
    else fold.lastElementChild.innerHTML = html;
    watchFolds();
  };
  if (!loads.has(fold)) loads.set(fold, fill());
  return loads.get(fold);
}

// A long conversation comes in parts, each of which ends with the fold that holds the rest.
const approaching = new IntersectionObserver(
  (entries) => entries.forEach((entry) => entry.isIntersecting && (entry.target.open = true)),
  { rootMargin: "0px 0px 3000px" },
);
const watchFolds = () =>
  all("[data-eager]:not([open])").forEach((fold) => approaching.observe(fold));

async function revealTarget() {
  const [, prefix, number] = location.hash.match(/^#(beside-|)turn-(\d+)$/) ?? [];
  const fold = all("[data-turns]:not([open])").find((details) => {
    const [, own, first, last] = details.dataset.turns.match(/^(beside-|)(\d+)-(\d+)$/);
    return own === prefix && +first <= +number && +number <= +last;
  });
  if (!fold) return;
  fold.open = true;
  await load(fold);
  await revealTarget();
  document.getElementById(location.hash.slice(1))?.scrollIntoView();
}

function step(by) {
  const stops = all("[data-nav]").filter((stop) => stop.checkVisibility());
  const at = stops.indexOf(document.activeElement.closest("[data-nav]"));
  stops[at < 0 ? 0 : at + by]?.focus();
}

function press(key) {
  const keyed = all("[data-key]").filter((control) => control.dataset.key === key);
  // A digit goes to the first scale that has no rating yet.
  const target = keyed.find((input) => !input.closest("fieldset:has(:checked)")) ?? keyed.at(-1);
  target?.focus();
  target?.click();
  return target;
}

async function follow() {
  const main = document.querySelector("main[data-follow]");
  const busy = () => isTyping() || document.querySelector(":popover-open") || String(getSelection());
  if (main && !document.hidden && !busy()) {
    const stamp = await get(main.dataset.follow);
    const html = stamp && stamp !== main.dataset.stamp && (await get(location.href));
    if (html && !busy()) replace(main, new DOMParser().parseFromString(html, "text/html").querySelector("main"));
  }
  if (main) setTimeout(follow, FOLLOW_EVERY);
}

// The reader keeps their place: what was open, and what had the focus.
function replace(main, fresh) {
  const opened = all("main details").map((details) => details.open);
  const focused = all("[data-nav]").indexOf(document.activeElement);
  main.replaceWith(fresh);
  all("main details").forEach((details, at) => (details.open = opened[at] ?? false));
  all("[data-nav]")[focused]?.focus({ preventScroll: true });
  watchFolds();
}

addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    (document.activeElement.form ?? document.querySelector("form[method=post]:not([popover])"))?.requestSubmit();
  } else if (event.key === "Escape" && isTyping()) {
    document.activeElement.blur();
  } else if (!isTyping() && !event.ctrlKey && !event.metaKey && !event.altKey) {
    if (event.key === "j" || event.key === "k") step(event.key === "j" ? 1 : -1);
    else if (press(event.key)) event.preventDefault();
  }
});
addEventListener("click", ({ target }) => {
  if (target.matches("[data-theme-switch]")) switchTheme();
  if (target.matches("[data-back]")) history.back();
});
addEventListener("change", ({ target }) => target.matches("[data-at-once] select") && target.form.submit());
addEventListener("toggle", ({ target }) => target.open && target.dataset?.load && load(target), true);
addEventListener("hashchange", revealTarget);
addEventListener("DOMContentLoaded", () => {
  const onward = document.querySelector("[data-go-on]");
  if (onward) location.replace(onward.href);
  watchFolds();
  revealTarget();
  setTimeout(follow, FOLLOW_EVERY);
});
