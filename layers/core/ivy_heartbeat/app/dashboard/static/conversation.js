// A persona's conversation. It uses `refresh` from dashboard.js, and the page also works without it.
"use strict";

const QUICK_MS = 1000;
const SLOWER_AFTER_MS = 60000; // each further minute of waiting adds a second between two refreshes

// ---- Refreshing often while an answer is awaited

let awaited = null; // the id of the message that awaits an answer, and since when
let timer = null;

function refreshWhileAwaited() {
  const question = document.querySelector("[data-awaiting]")?.dataset.awaiting;
  if (question !== awaited?.question) {
    awaited = question ? { question, since: Date.now() } : null;
    clearTimeout(timer);
    timer = null;
  }
  if (!awaited || timer) return;
  const delay = QUICK_MS * (1 + Math.floor((Date.now() - awaited.since) / SLOWER_AFTER_MS));
  if (delay >= REFRESH_MS) return;
  timer = setTimeout(() => {
    timer = null;
    refresh().then(refreshWhileAwaited);
  }, delay);
}

// ---- Telling a screen reader what is new. The thread is replaced whole, so it cannot be the live region.

const newest = () => document.querySelector("#messages li:last-child");
let told = newest()?.id;

function tellOfNewest() {
  const [item, voice] = [newest(), document.getElementById("voice")];
  if (!item || !voice || item.id === told) return;
  told = item.id;
  voice.textContent = item.querySelector("p").textContent;
}

new MutationObserver(() => {
  refreshWhileAwaited();
  tellOfNewest();
}).observe(document.body, { childList: true, subtree: true });
refreshWhileAwaited();

// Enter alone starts a new line, since a phone has no other key for that.
document.addEventListener("keydown", (event) => {
  const form = event.target.closest("#form-reply");
  if (form && event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
