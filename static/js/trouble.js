// Says so when a request fails, and leaves the page as it is, with whatever was typed in it.
(() => {
  "use strict";

  const KEPT = "What you typed is still here.";

  const clear = () => document.getElementById("trouble")?.remove();

  /** @param {...(string | Node)} parts */
  const say = (...parts) => {
    const body = Object.assign(document.createElement("div"), { className: "banner-body" });
    body.append(...parts);
    // A page that polls fails again and again, and a screen reader should hear of it once.
    if (document.getElementById("trouble")?.textContent === body.textContent) return;
    clear();
    const banner = Object.assign(document.createElement("div"), { id: "trouble", className: "banner bad", role: "alert" });
    banner.append(body);
    document.body.append(banner);
  };

  /** @param {boolean} wasSending */
  const sayUnreachable = (wasSending) =>
    say(
      "Switchproof cannot be reached, so ",
      wasSending ? `that may not have been saved. ${KEPT} Sending it again is safe.` : "this page may be out of date.",
    );

  const saySignedOut = () => {
    const href = `/sign-in?next=${encodeURIComponent(location.pathname + location.search)}`;
    const link = Object.assign(document.createElement("a"), { href, target: "_blank", textContent: "Sign in in a new tab" });
    say(`Your session has ended, so that was not saved. ${KEPT} `, link, ", then send it again from this one.");
  };

  /** @param {Event} event @returns {{ request: { method: string }, response: { status: number, headers: Headers } }} */
  const exchangeOf = (event) => /** @type {CustomEvent} */ (event).detail.ctx;

  document.addEventListener("htmx:error", (event) => sayUnreachable(exchangeOf(event)?.request.method === "POST"));

  document.addEventListener("htmx:before:response", (event) => {
    const { request, response } = exchangeOf(event);
    const isSignedOut = response.status === 401 && !response.headers.has("hx-refresh");
    if (!isSignedOut && response.status < 500) return clear();
    event.preventDefault();
    if (isSignedOut) saySignedOut();
    else if (request.method === "POST") say(`The server failed, so that may not have been saved. ${KEPT} Try again shortly.`);
    else say("The server failed to answer, so this page may be out of date.");
  });

  // Offline, a plain form would give way to the browser's error page. A server on this machine answers even then.
  let isReachable = false;
  window.addEventListener("submit", async (event) => {
    const form = event.target;
    if (navigator.onLine || isReachable || event.defaultPrevented || !(form instanceof HTMLFormElement)) return;
    event.preventDefault();
    const answer = await fetch("/healthz", { cache: "no-store" }).catch(() => null);
    if (!answer) return say(`You are offline, so nothing was sent. ${KEPT} Send it again once you are back online.`);
    isReachable = true;
    // Any question that the form asks first has been answered.
    delete form.dataset.confirm;
    form.requestSubmit(event.submitter);
  });
  window.addEventListener("online", clear);
})();
