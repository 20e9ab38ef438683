// Review pages and label forms: digits that rate, unsaved changes that last, and a live preview.
// It loads after viewer.js, and uses its `all`, `get` and `isTyping`.
"use strict";

const TWO_DIGITS_WITHIN = 1000;
const DRAFTS = `draft ${location.pathname} `;

// Each item has its own address, so that Back and reload return to it, and without the message.
function settleAddress() {
  const address = new URL(document.querySelector("link[rel=canonical]")?.href ?? location.href);
  if (document.querySelector("[data-just-saved]")) address.searchParams.delete("saved");
  address.hash = location.hash;
  history.replaceState(history.state, "", address);
}

let typed = { digit: "", at: -Infinity };

// A digit rates the scale that has the focus, and the focus moves on to the next scale.
function rate(digit, at) {
  const scales = all("[data-rating] .scale");
  const scale = scales.find((each) => each.contains(document.activeElement)) ?? scales.find((each) => each.matches(".active"));
  const step = (digits) => scale?.querySelector(`[data-digits="${digits}"]`);
  const chosen = (at - typed.at < TWO_DIGITS_WITHIN && step(typed.digit + digit)) || step(digit);
  typed = { digit, at };
  if (!chosen) return;
  chosen.click();
  const next = scales[scales.indexOf(scale) + 1];
  (next ? (next.querySelector(":checked") ?? next.querySelector("input")) : chosen).focus();
}

function markScale(current) {
  all("[data-rating] .scale").forEach((scale) => scale.classList.toggle("active", scale === current));
}

// A draft is the fields of a form that differ from what is saved. It stays in this browser.
function changes(form) {
  const isChanged = (field) =>
    field.matches("select") ? field.value !== (field.querySelector("[selected]")?.value ?? "")
    : field.matches("textarea") ? field.value !== field.defaultValue
    : field.checked && !field.defaultChecked;
  const fields = [...form.querySelectorAll("textarea, select, [type=radio]")].filter(isChanged);
  return Object.fromEntries(fields.map((field) => [field.name, field.value]));
}

function keepDraft(form) {
  const { draft, of, title } = form.dataset;
  const fields = changes(form);
  const isUnsaved = Object.keys(fields).length > 0;
  if (isUnsaved) localStorage[DRAFTS + draft] = JSON.stringify({ of, title, address: location.href, fields });
  else delete localStorage[DRAFTS + draft];
  // A label that is being filled in needs no warning, but one that was found again does.
  form.querySelector("[data-unsaved]").hidden = !isUnsaved || form.matches(":has(.scale):not([data-restored])");
  for (const field of form.querySelectorAll(".field")) {
    const original = field.querySelector(".original");
    original.hidden = field.querySelector("textarea").value.trim() === original.firstElementChild.textContent.trim();
  }
}

function restoreDraft(form) {
  const draft = JSON.parse(localStorage[DRAFTS + form.dataset.draft] ?? "{}");
  if (draft.of === form.dataset.of) {
    Object.entries(draft.fields).forEach(([name, value]) => form.elements[name] && (form.elements[name].value = value));
    form.dataset.restored = "";
    if (form.popover) form.showPopover();
  }
  keepDraft(form);
}

function listOtherDrafts(notice, form) {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(DRAFTS) && key !== DRAFTS + form?.dataset.draft);
  for (const [at, key] of keys.sort().entries()) {
    const { title, address } = JSON.parse(localStorage[key]);
    const link = Object.assign(document.createElement("a"), { href: address, textContent: title });
    notice.append(link, at + 1 < keys.length ? ", " : ".");
  }
  notice.hidden = !keys.length;
}

let latestPreview;

async function preview(form) {
  const address = (latestPreview = `${form.dataset.preview}?${new URLSearchParams(new FormData(form))}`);
  const html = await get(address);
  if (address !== latestPreview) return;
  const shown = form.querySelector(".preview");
  shown.innerHTML = html ?? "";
  shown.querySelector("pre")?.scrollTo(0, 1e9); // The checks are at the end.
  form.querySelector("button.main").disabled = Boolean(shown.querySelector("[data-refused]"));
}

function edited(form) {
  if (form?.dataset.draft) keepDraft(form);
  if (form?.dataset.preview) preview(form);
}

addEventListener("keydown", (event) => {
  const form = document.querySelector("[data-rating]");
  if (!form || isTyping() || event.ctrlKey || event.metaKey || event.altKey) return;
  if (/^\d$/.test(event.key)) rate(event.key, event.timeStamp);
  else if (event.key === "Enter" && !event.target.closest("a, button, summary")) form.requestSubmit();
  else return;
  event.preventDefault();
}, true);
addEventListener("focusin", ({ target }) => target.closest("[data-rating] .scale") && markScale(target.closest(".scale")));
addEventListener("input", ({ target }) => edited(target.form));
addEventListener("reset", ({ target }) => setTimeout(edited, 0, target));
addEventListener("toggle", ({ target, newState }) => newState === "open" && target.dataset?.preview && preview(target), true);
addEventListener("click", ({ target }) => {
  if (!target.matches("[data-restore]")) return;
  target.closest(".field").querySelector("textarea").value = target.previousElementSibling.textContent;
  edited(target.form);
});
// A page that the browser kept for Back shows what was saved before, so it is loaded again.
addEventListener("pageshow", ({ persisted }) => persisted && document.querySelector("[data-draft]") && location.reload());
addEventListener("DOMContentLoaded", () => {
  const [form, saved, others] = ["[data-draft]", "[data-just-saved]", "[data-other-drafts]"].map((part) => document.querySelector(part));
  settleAddress();
  if (saved) delete localStorage[DRAFTS + saved.dataset.justSaved];
  if (form) restoreDraft(form);
  if (others) listOtherDrafts(others, form);
  markScale(document.querySelector("[data-rating] .scale"));
});
