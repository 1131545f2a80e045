// Keeps an open status page up to date. When it cannot, the page stops saying that anything is up.
"use strict";

const REFRESH_MS = 30000;
const TIMEOUT_MS = 20000;

function showUnknown() {
  const header = document.querySelector("header");
  header.className = "unknown";
  header.querySelector("path").setAttribute("d", header.dataset.unknownMark);
  header.querySelector("h1").textContent = "The status is unknown: this page cannot refresh";
  document.title = "Status: unknown";
  for (const state of document.querySelectorAll(".state")) {
    state.className = "state unknown";
    state.textContent = "Unknown";
  }
}

async function showLatest() {
  const reply = await fetch(location.href, { cache: "no-cache", signal: AbortSignal.timeout(TIMEOUT_MS) });
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  if (!page.querySelector("[data-unknown-mark]")) return showUnknown(); // an error, ours or a proxy's
  const [shown, fresh] = [document, page].map((each) => each.querySelector("main"));
  if (fresh.innerHTML !== shown.innerHTML) shown.replaceWith(fresh);
  document.title = page.title;
}

// A hidden tab refreshes too, since its title gives the status.
const refresh = () => showLatest().catch(showUnknown);
setInterval(refresh, REFRESH_MS);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
