// Shows what a range resolves to while it is typed. The server words the answer, as it does for the form.
{
  const input = document.querySelector("input#range");
  let newest;
  input?.addEventListener("input", async () => {
    newest?.abort();
    newest = new AbortController();
    const { signal } = newest;
    const output = document.querySelector("#resolved");
    const url = new URL(location.href);
    url.search = input.value ? new URLSearchParams({ range: input.value }) : "";
    await new Promise((resume) => setTimeout(resume, 120));
    try {
      const text = await (await fetch(url, { signal })).text();
      const page = new DOMParser().parseFromString(text, "text/html");
      output.replaceChildren(...page.querySelector("#resolved").childNodes);
      history.replaceState(null, "", url);
    } catch {
      if (!signal.aborted) output.textContent = "The registry did not answer.";
    }
  });
}

// The server checks only so many versions for breaks at a time. This asks for the rest, as their links would.
(async () => {
  const next = () => document.querySelector(".timeline a.unchecked");
  for (let link = next(); link; link = next()) {
    const answer = await fetch(link.href).catch(() => null);
    if (!answer?.ok) return;
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    for (const waiting of document.querySelectorAll(".timeline li:has(a.unchecked)")) {
      const row = page.getElementById(waiting.id);
      if (row && !row.querySelector("a.unchecked")) waiting.replaceWith(row);
    }
    if (link.isConnected) return;
  }
})();
