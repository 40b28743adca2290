// Filters the list of models: a server is asked, and in an export all parts of the list are loaded.
(() => {
  const form = document.getElementById("model-search");
  if (!form) return;
  const input = form.querySelector("input");
  const status = document.getElementById("filter-status");
  const list = document.getElementById("models");
  form.hidden = false;

  /** @param {string} text @param {boolean} isError */
  function report(text, isError = false) {
    status.textContent = text;
    status.className = isError ? "banner bad" : "muted";
  }

  /** @param {HTMLElement[]} parts */
  function joinParts(parts) {
    const groups = [];
    for (const group of parts.flatMap((part) => [...part.querySelectorAll(".model-group")])) {
      const isContinued = groups.at(-1)?.firstElementChild.textContent === group.firstElementChild.textContent;
      if (isContinued) groups.at(-1).lastElementChild.append(...group.lastElementChild.children);
      else groups.push(group);
    }
    for (const group of list.querySelectorAll(".model-group")) group.remove();
    list.append(...groups);
  }

  const loadAllParts = pageParts.loader("#models", joinParts, report);

  async function filterHere() {
    await loadAllParts();
    const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
    let count = 0;
    for (const group of list.querySelectorAll(".model-group")) {
      const name = group.firstElementChild.textContent;
      for (const item of group.querySelectorAll("li")) {
        const text = `${name}.${item.textContent}`.toLowerCase();
        item.hidden = !words.every((word) => text.includes(word));
        count += Number(!item.hidden);
      }
      group.hidden = !group.querySelector("li:not([hidden])");
    }
    for (const contents of list.querySelectorAll(".contents")) contents.hidden = words.length > 0;
    list.querySelector(".model-count").textContent = `${count} ${count === 1 ? "model" : "models"}${words.length ? " found" : ""}`;
    pageState.setField("filter", input.value);
    report("");
  }

  async function askServer() {
    const query = input.value;
    const found = await pageParts.fetchElement(`${form.action}?${new URLSearchParams({ q: query })}`, "#models");
    if (query !== input.value) return;
    list.replaceChildren(...found.childNodes);
    pageState.setField("q", query);
    report("");
  }

  const isLive = document.documentElement.dataset.mode === "live";
  let timer = 0;
  function filter() {
    clearTimeout(timer);
    return (isLive ? askServer() : filterHere()).catch((error) => {
      report(`The list was not filtered: ${error.message}. Press Enter to try again.`, true);
    });
  }

  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(filter, isLive ? 200 : 0);
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    void filter();
  });

  const saved = pageState.saved();
  pageState.keep(() => ({}));
  const fields = new URLSearchParams(location.search);
  const initial = fields.get("filter") ?? fields.get("q");
  if (!isLive && initial) {
    input.value = initial;
    void filter().then(() => saved && scrollTo(0, saved.scrollY));
  }
})();
