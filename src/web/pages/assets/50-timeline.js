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
      const text = await (await fetch(url, { signal })).text();
      const page = new DOMParser().parseFromString(text, "text/html");
      output.replaceChildren(...page.querySelector("#resolved").childNodes);
      history.replaceState(null, "", url);
    } catch {
      if (!signal.aborted) output.textContent = "The registry did not respond.";
    }
  });
}

// The server checks a limited number of versions for breaking changes in one request. This follows
// the links of the unchecked versions to fill in the rest.
(async () => {
  const next = () => document.querySelector(".timeline a.unchecked");
  for (let link = next(); link; link = next()) {
    const response = await fetch(link.href).catch(() => null);
    if (!response?.ok) return;
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    for (const uncheckedRow of document.querySelectorAll(".timeline li:has(a.unchecked)")) {
      const row = page.getElementById(uncheckedRow.id);
      if (row && !row.querySelector("a.unchecked")) uncheckedRow.replaceWith(row);
    }
    if (link.isConnected) return;
  }
})();
