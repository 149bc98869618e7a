// The review panel's conveniences. Its keys are the `data-key` attributes, which portal.js presses.
(() => {
  "use strict";

  if (!document.getElementById("review")) return;

  const focusCase = () => document.getElementById("case-title")?.focus({ preventScroll: true });

  // Runs before portal.js sees the key. A held or hasty key must not grade a cell that has not been on screen.
  /** @param {KeyboardEvent} event */
  const guardKeys = (event) => {
    if (event.key === "Escape") {
      if (document.activeElement?.matches("#review-note, #review-search")) focusCase();
      return;
    }
    const loading = document.querySelector("#review .htmx-request");
    if (loading || (event.repeat && "pf".includes(event.key))) event.stopPropagation();
  };
  window.addEventListener("keydown", guardKeys, { capture: true });

  const showPlace = () => {
    const current = document.querySelector(".queue [aria-current]");
    const list = current?.closest("ol");
    if (current instanceof HTMLElement && list) {
      list.scrollTop = current.offsetTop - (list.clientHeight - current.offsetHeight) / 2;
    }
  };
  showPlace();

  // A note that is not sent yet waits for the reviewer to come back to its cell. A verdict moves the revision on.
  /** @type {Map<string, string>} */
  const unsentNotes = new Map();
  const cellAndRevision = () => {
    const fields = document.querySelectorAll(".verdict-form > input");
    return [document.getElementById("case-title")?.textContent, ...[...fields].map((field) => field.outerHTML)].join();
  };
  document.addEventListener("input", ({ target }) => {
    if (target instanceof HTMLTextAreaElement) unsentNotes.set(cellAndRevision(), target.value);
  });

  document.addEventListener("htmx:after:settle", () => {
    const note = document.getElementById("review-note");
    if (note instanceof HTMLTextAreaElement) note.value ||= unsentNotes.get(cellAndRevision()) ?? "";
    showPlace();
    if (document.activeElement === document.body) focusCase();
    const open = document.querySelector(".case");
    if (open && open.getBoundingClientRect().top < 0) open.scrollIntoView();
  });
})();
