// Shows what a range resolves to as the user types. The server renders the result, as it does when
// the form is submitted.
{
  const input = document.querySelector("input#range");
  let controller;
  input?.addEventListener("input", async () => {
    controller?.abort();
    controller = new AbortController();
    const { signal } = controller;
    const output = document.querySelector("#resolved");
    const url = new URL(location.href);
    url.search = input.value ? new URLSearchParams({ range: input.value }) : "";
    await new Promise((resolve) => setTimeout(resolve, 120));
    try {
      const page = await fetchSitePage(url, { signal });
      output.replaceChildren(...page.querySelector("#resolved").childNodes);
      history.replaceState(null, "", url);
    } catch {
      if (!signal.aborted) output.textContent = "The registry did not respond.";
    }
  });
}

// The server checks few versions for breaking changes before it shows the page. This follows the
// links of the others, one at a time, as they come into view. A large version waits for a click.
{
  const inView = new Set();
  let isChecking = false;

  /** Replaces each row that the response has checked, and returns whether the link's is one. */
  async function check(link) {
    link.textContent = "checking for breaking changes…";
    const page = await fetchSitePage(link.href).catch(() => null);
    for (const row of document.querySelectorAll(".timeline li:has(a.unchecked)")) {
      const checked = page?.getElementById(row.id);
      if (!checked || checked.querySelector("a.unchecked")) continue;
      const hasFocus = row.querySelector("a.unchecked") === document.activeElement;
      row.className = checked.className;
      row.querySelector(".facts").replaceWith(checked.querySelector(".facts"));
      if (hasFocus) row.querySelector(".since").focus();
    }
    link.textContent = "check for breaking changes";
    // The note keeps its space, so that the list doesn't move under the pointer.
    if (!document.querySelector(".timeline a.unchecked")) document.getElementById("deferred").classList.add("over");
    return !link.isConnected;
  }

  async function checkThoseInView() {
    if (isChecking) return;
    isChecking = true;
    const next = () => [...document.querySelectorAll(".timeline a.unchecked")].find((link) => inView.has(link));
    for (let link = next(); link && !document.hidden; link = next()) {
      if (!(await check(link))) break;
    }
    isChecking = false;
  }

  const observer = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) inView[isIntersecting ? "add" : "delete"](target);
    checkThoseInView();
  });
  for (const link of document.querySelectorAll(".timeline a.unchecked:not(.large)")) observer.observe(link);
  document.addEventListener("visibilitychange", checkThoseInView);
}
