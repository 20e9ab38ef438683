// Adds keys, folds that load when opened, and following a live run. All HTML comes from the server.
"use strict";

const FOLLOW_EVERY = 2000;
const WHILE_WAITING = 300;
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
    highlightSearch();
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

async function unfoldTarget() {
  const [, prefix, number] = location.hash.match(/^#(beside-|)turn-(\d+)$/) ?? [];
  const fold = all("[data-turns]:not([open])").find((details) => {
    const [, own, first, last] = details.dataset.turns.match(/^(beside-|)(\d+)-(\d+)$/);
    return own === prefix && +first <= +number && +number <= +last;
  });
  if (!fold) return false;
  fold.open = true;
  await load(fold);
  await unfoldTarget();
  return true;
}

async function revealTarget() {
  const wasFolded = await unfoldTarget();
  const turn = document.getElementById(location.hash.slice(1));
  if (wasFolded) turn?.scrollIntoView();
  // The text that was searched for may be in a closed tool call, or far down a long reply.
  const match = highlightSearch().find((range) => turn?.contains(range.startContainer));
  if (!match) return;
  for (let outer = match.startContainer.parentElement; outer !== turn; outer = outer.parentElement) {
    if (outer.matches("details")) outer.open = true;
  }
  const { bottom } = match.getBoundingClientRect();
  if (bottom > innerHeight) scrollBy(0, bottom - innerHeight / 2);
}

function highlightSearch() {
  const search = document.querySelector("[data-search]")?.dataset.search;
  if (!search) return [];
  const pattern = new RegExp(search.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "giu");
  const ranges = [];
  for (const said of all(".turn .said")) {
    const texts = document.createTreeWalker(said, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
      for (const { index, 0: text } of texts.currentNode.data.matchAll(pattern)) {
        const range = new Range();
        range.setStart(texts.currentNode, index);
        range.setEnd(texts.currentNode, index + text.length);
        ranges.push(range);
      }
    }
  }
  CSS.highlights?.set("search", new Highlight(...ranges));
  return ranges;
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

const isEdited = (form) =>
  [...form.querySelectorAll("input, textarea, option")].some((field) => {
    if (field.matches("option")) return field.selected !== field.defaultSelected && field.index > 0;
    if (field.matches("[type=radio], [type=checkbox]")) return field.checked !== field.defaultChecked;
    return field.value !== field.defaultValue;
  });

// What the server last sent, before the reader opened or typed anything.
let served;

function followLater() {
  if (!document.querySelector("main[data-follow]")) return;
  setTimeout(follow, document.querySelector("[data-waiting]") ? WHILE_WAITING : FOLLOW_EVERY);
}

// A page with a stamp loads itself again when its run's stamp changes. One with none always does.
async function follow() {
  const main = document.querySelector("main");
  const { follow: address, stamp } = main.dataset;
  const busy = () => document.querySelector(":popover-open") || String(getSelection());
  if (!document.hidden && !busy() && (!stamp || ((await get(address)) ?? stamp) !== stamp)) {
    const html = await get(location.href);
    const fresh = html && new DOMParser().parseFromString(html, "text/html").querySelector("main");
    if (fresh && fresh.outerHTML !== served && !busy()) replace(main, fresh);
  }
  followLater();
}

// The reader keeps their place: what was open, what they were filling in, and what had the focus.
function replace(main, fresh) {
  served = fresh.outerHTML;
  const opened = new Map([...named(main, "details")].map(([name, details]) => [name, details.open]));
  const focused = document.activeElement;
  const freshForms = named(fresh, "form");
  for (const [name, form] of named(main, "form")) {
    if (isEdited(form) || form.contains(focused)) freshForms.get(name)?.replaceWith(form);
  }
  main.replaceWith(fresh);
  named(fresh, "details").forEach((details, name) => (details.open = opened.get(name) ?? details.open));
  const isItsTwin = (stop) => (stop.id || stop.href) === (focused.id || focused.href);
  (focused.isConnected ? focused : all("[data-nav]").find(isItsTwin))?.focus({ preventScroll: true });
  watchFolds();
  highlightSearch();
}

// Elements by a name that still fits them after others have been added to the page.
function named(within, selector) {
  const found = new Map();
  for (const element of within.querySelectorAll(selector)) {
    let name = `${element.closest("[id]").id} ${element.querySelector("summary")?.textContent.replace(/[\d,]+/g, "")}`;
    while (found.has(name)) name += "'";
    found.set(name, element);
  }
  return found;
}

addEventListener("keydown", (event) => {
  if (event.defaultPrevented) return;
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    (document.activeElement.form ?? document.querySelector("form[method=post]:not([popover])"))?.requestSubmit();
  } else if (event.key === "Escape" && isTyping()) {
    if (event.target.type === "search") event.preventDefault(); // The browser would empty it.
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
// After Back, a browser may keep what was chosen last, which is not what this page shows.
addEventListener("pageshow", () => all("form[data-at-once]").forEach((form) => form.reset()));
addEventListener("DOMContentLoaded", () => {
  served = document.querySelector("main").outerHTML;
  watchFolds();
  revealTarget();
  followLater();
});
