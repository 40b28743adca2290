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
