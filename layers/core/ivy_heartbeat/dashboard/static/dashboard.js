// Refreshes a visible page, and says so when it cannot. Every page also works without this script.
"use strict";

const REFRESH_MS = 15000;
const AFTER_ACTION_MS = [1500, 5000]; // queued work usually ends within these
const GIVE_UP_MS = 10000;

const address = document.body.dataset.address;
const liveParts = () => [...document.querySelectorAll("[data-live]")];
let refreshing = false;

function showStale(reason) {
  document.body.classList.toggle("stale", Boolean(reason));
  document.getElementById("stale").hidden = !reason;
  document.getElementById("stale-reason").textContent = reason;
}

function replacePart(part, fresh) {
  for (const details of part.querySelectorAll("details[id]")) {
    fresh.querySelector(`#${details.id}`)?.toggleAttribute("open", details.open);
  }
  if (fresh.innerHTML === part.innerHTML) return;
  // Skip one refresh while the user has text selected here. Only one, or an old state would stay on show.
  const selection = getSelection();
  const isSelected = !selection.isCollapsed && part.contains(selection.anchorNode);
  if (part.toggleAttribute("data-held", isSelected && !part.hasAttribute("data-held"))) return;
  const focused = part.contains(document.activeElement) ? document.activeElement : null;
  part.replaceChildren(...fresh.childNodes);
  if (focused) {
    const sameLink = [...part.querySelectorAll("a")].find((link) => link.href === focused.href);
    (document.getElementById(focused.id) ?? sameLink)?.focus({ preventScroll: true });
  }
}

async function fetchAgain() {
  const reply = await fetch(address, { headers: { "X-Refresh": "1" }, signal: AbortSignal.timeout(GIVE_UP_MS) });
  if (reply.redirected) return "Your sign-in has ended. Reload to sign in again.";
  if (!reply.ok) return `The server answered ${reply.status}. Reload to see why.`;
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  for (const part of liveParts()) {
    const fresh = page.getElementById(part.id);
    if (fresh) replacePart(part, fresh);
  }
  return "";
}

async function refresh() {
  if (refreshing || document.hidden || !document.querySelector("main [data-live]")) return;
  refreshing = true;
  showStale(await fetchAgain().catch(() => "The server does not answer. Check that it is running."));
  refreshing = false;
}

setInterval(refresh, REFRESH_MS);
document.addEventListener("visibilitychange", refresh);
if (document.querySelector(".flash")) AFTER_ACTION_MS.forEach((delay) => setTimeout(refresh, delay));

// After a refused form the address bar shows where it was posted. Restore the page's own, so a reload does not post again.
const formError = document.querySelector(".form-error");
if (formError) {
  history.replaceState(null, "", address);
  formError.focus();
}

// Shows that a form is on its way, and sends it only once.
document.addEventListener("submit", (event) => {
  if (event.target.querySelector("[aria-busy]")) return event.preventDefault();
  const button = event.submitter;
  button?.setAttribute("aria-busy", "true");
  setTimeout(() => button?.removeAttribute("aria-busy"), 30000); // loading may have been stopped
});
function endBusy() {
  for (const button of document.querySelectorAll("[aria-busy]")) button.removeAttribute("aria-busy");
}
addEventListener("pageshow", (event) => {
  endBusy();
  if (event.persisted) refresh();
});

// Asks before leaving a page with unsaved text, unless that text is in the form being sent or cancelled.
let closingForm = null;
const hasDraft = (form) =>
  [...form.querySelectorAll("input, textarea")].some((field) => field.value !== field.defaultValue);
document.addEventListener("click", (event) => (closingForm = event.target.closest(".buttons a")?.closest("form")));
document.addEventListener("submit", (event) => (closingForm = event.target));
addEventListener("beforeunload", (event) => {
  const drafts = [...document.querySelectorAll("form.fields")].filter((form) => form !== closingForm && hasDraft(form));
  closingForm = null;
  if (!drafts.length) return;
  event.preventDefault();
  endBusy();
});

// Adds and removes rows of traits and topics. Without JavaScript, each save offers one blank row, and an emptied row is removed.
for (const button of document.querySelectorAll("[data-row]")) button.hidden = false;
document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-row]");
  if (!button) return;
  const list = button.closest("fieldset");
  const add = list.querySelector("[data-row=add]");
  if (button === add) {
    add.before(list.querySelector("template").content.cloneNode(true));
    add.previousElementSibling.querySelector("[data-row]").hidden = false;
    add.previousElementSibling.querySelector(".field input").focus();
  } else {
    button.closest(".row").remove();
    add.focus();
  }
});
