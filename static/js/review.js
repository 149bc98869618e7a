// The review panel's conveniences. Its keys are the `data-key` attributes, which portal.js presses.
// Whatever the network does, no key may give a verdict that was not meant, and none may be dropped in silence.
(() => {
  "use strict";

  if (!document.getElementById("review")) return;

  const SHORTCUTS = "abdfjknop/";
  const FIELD_KEYS = "n/";
  /** Keys this close together are taken for one stretch of typing. */
  const TYPING_PAUSE_MS = 1000;
  const NOTICE_MS = 6000;
  const TOO_SOON = "That verdict was not recorded, because the panel was still loading. Read the answer, then give it again.";

  const noteField = () => /** @type {HTMLTextAreaElement | null} */ (document.getElementById("review-note"));
  /** The verdicts on offer differ: pass and fail for one answer, or a preference between two. @param {string} key */
  const givesVerdict = (key) => document.querySelector(`.verdict-form button[data-key="${CSS.escape(key)}"]`) !== null;
  const focusCase = () => document.getElementById("case-title")?.focus({ preventScroll: true });

  let noticeTimer = 0;
  /** @param {string} text */
  const notify = (text) => {
    document.getElementById("review-notice")?.replaceChildren(text);
    clearTimeout(noticeTimer);
    if (text) noticeTimer = setTimeout(() => notify(""), NOTICE_MS);
  };

  /** @typedef {{ sourceElement: Element }} Request */
  /** @param {Event} event @returns {Request} */
  const requestOf = (event) => /** @type {CustomEvent} */ (event).detail.ctx;

  /**
   * The panel is loading. What is typed into the note meanwhile is meant for the answer that is on its way.
   * @type {{ request: Request, note: HTMLTextAreaElement | null, noteLength: number } | null}
   */
  let loading = null;
  let lastTypedAt = -Infinity;

  // A note that is not sent yet waits for the reviewer to come back to its cell. A verdict moves the revision on.
  /** @type {Map<string, string>} */
  const unsentNotes = new Map();
  const cellAndRevision = () => {
    const revision = document.querySelector(".verdict-form :is([name=expected_revision], [name=expected_review_count])");
    return `${document.getElementById("case-title")?.textContent} ${revision?.getAttribute("value")}`;
  };

  document.addEventListener("htmx:before:request", (event) => {
    const request = requestOf(event);
    if (!request.sourceElement.closest("#review")) return;
    const note = noteField();
    if (note) unsentNotes.set(cellAndRevision(), note.value);
    loading = { request, note, noteLength: note?.value.length ?? 0 };
  });

  document.addEventListener("htmx:finally:request", (event) => {
    if (loading?.request === requestOf(event)) loading = null;
  });

  // This fires in the same task as the swap, so no key falls between the old note and the new one.
  document.addEventListener("htmx:before:settle", () => {
    if (!loading || loading.request.sourceElement.isConnected) return;
    const typedAhead = loading.note?.value.slice(loading.noteLength) ?? "";
    loading = null;
    const note = noteField();
    if (note) note.value = (note.value || (unsentNotes.get(cellAndRevision()) ?? "")) + typedAhead;
    else if (typedAhead) lastTypedAt = performance.now();
    // A verdict's button would otherwise keep the focus, and the space bar would press it for the next answer.
    if (document.activeElement?.matches("body, .verdict-form button")) focusCase();
  });

  /** Runs before portal.js sees the key. @param {KeyboardEvent} event */
  const guardKeys = (event) => {
    if (event.key === "Escape") {
      lastTypedAt = -Infinity;
      if (document.activeElement?.matches("#review-note, #review-search")) focusCase();
      return;
    }
    const inField = document.activeElement?.matches("textarea, input, select");
    if (inField || event.key.length > 1 || event.ctrlKey || event.metaKey || event.altKey) return;
    const key = event.key.toLowerCase();
    if (FIELD_KEYS.includes(key)) {
      const note = noteField();
      note?.setSelectionRange(note.value.length, note.value.length);
      if (note) lastTypedAt = -Infinity;
      return;
    }

    const isTyping = performance.now() - lastTypedAt < TYPING_PAUSE_MS;
    if (isTyping || (key !== " " && !SHORTCUTS.includes(key) && !givesVerdict(key))) lastTypedAt = performance.now();
    if (!isTyping && !loading) return;
    event.stopPropagation();
    if (!givesVerdict(key) || event.repeat) return;
    notify(isTyping ? "That looked like typing, so no verdict was recorded. Press N to write a note." : TOO_SOON);
  };
  window.addEventListener("keydown", guardKeys, { capture: true });

  /** A link would cancel a verdict that is on its way, and a button would grade an answer that is being left. @param {Event} event */
  const guardClicks = (event) => {
    const control = event.target instanceof Element ? event.target.closest("#review :is(a, button)") : null;
    if (!loading || !control) return;
    const isVerdict = control.matches(".verdict-form button");
    const isSending = loading.request.sourceElement.matches(".verdict-form");
    if (!isVerdict && !isSending) return;
    event.preventDefault();
    event.stopPropagation();
    if (!isSending) notify(TOO_SOON);
  };
  window.addEventListener("click", guardClicks, { capture: true });

  const showPlace = () => {
    const current = document.querySelector(".queue [aria-current]");
    const list = current?.closest("ol");
    if (current instanceof HTMLElement && list) {
      list.scrollTop = current.offsetTop - (list.clientHeight - current.offsetHeight) / 2;
    }
  };
  showPlace();

  document.addEventListener("htmx:after:settle", () => {
    showPlace();
    const open = document.querySelector(".case");
    if (open && open.getBoundingClientRect().top < 0) open.scrollIntoView();
  });
})();
