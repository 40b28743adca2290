// The tree of parameters and the list of models: filtering, folding, and links to rows.
(() => {
  const input = document.querySelector(".tree-tools #filter");
  if (!input) return;
  input.parentElement.hidden = false;
  /** @type {() => string[]} */
  const words = () => input.value.toLowerCase().split(/\s+/).filter(Boolean);
  /** @type {(key: string) => void} */
  const remember = (key) => {
    const url = new URL(location.href);
    if (input.value) url.searchParams.set(key, input.value);
    else url.searchParams.delete(key);
    history.replaceState(null, "", url);
  };

  /** @type {(narrow: () => void) => void} */
  function watch(narrow) {
    input.addEventListener("input", () => {
      narrow();
      remember("filter");
    });
    input.value = new URLSearchParams(location.search).get("filter") ?? "";
    narrow();
  }

  /** @param {HTMLElement} tree */
  function filterTree(tree) {
    const rows = [...tree.querySelectorAll(".row")];
    const folds = [...tree.querySelectorAll("details")];
    const texts = rows.map((row) =>
      `${row.id.slice(2)} ${row.querySelector(":scope > .doc > .prose")?.textContent ?? ""}`.toLowerCase());
    const everywhere = document.getElementById("filter-all");
    /** How the folds were before the filter opened them. @type {boolean[] | null} */
    let before = null;
    const narrow = () => {
      const wanted = words();
      const isAll = wanted.length === 0;
      const found = rows.filter((_, at) => wanted.every((word) => texts[at].includes(word)));
      for (const row of rows) row.hidden = !isAll;
      if (isAll) {
        before?.forEach((open, at) => { folds[at].open = open; });
        before = null;
      } else {
        before ??= folds.map((fold) => fold.open);
        for (const row of found) {
          for (let it = row; it.hidden; it = it.parentElement) {
            it.hidden = false;
            if (it.parentElement !== tree) it.parentElement.open = true;
          }
        }
      }
      for (const form of tree.querySelectorAll(".form")) {
        let next = form.nextElementSibling;
        while (next?.matches(".row[hidden]")) next = next.nextElementSibling;
        form.hidden = !next?.matches(".row");
      }
      document.getElementById("filter-count").textContent =
        `${isAll ? "" : `${found.length} of `}${rows.length} parameter${rows.length === 1 ? "" : "s"}`;
      if (everywhere) {
        everywhere.hidden = isAll;
        everywhere.search = new URLSearchParams({ q: input.value }).toString();
      }
    };
    const reveal = () => {
      const row = tree.querySelector(":target") ?? rows.find((it) => `#${it.id}` === location.hash);
      if (!row) return;
      if (row.hidden) {
        input.value = "";
        input.dispatchEvent(new Event("input"));
      }
      for (let it = row.closest("details"); it; it = it.parentElement.closest("details")) it.open = true;
      row.scrollIntoView();
    };
    for (const button of input.parentElement.querySelectorAll("[data-open]")) {
      button.hidden = folds.length === 0;
      button.addEventListener("click", () => folds.forEach((it) => { it.open = button.dataset.open === "true"; }));
    }
    input.addEventListener("keydown", (event) => event.key === "Enter" && input.value && everywhere?.click());
    watch(narrow);
    addEventListener("hashchange", reveal);
    addEventListener("load", reveal);
    reveal();
  }

  function filterList() {
    input.form.addEventListener("submit", (event) => event.preventDefault());
    watch(() => {
      const wanted = words();
      for (const group of document.querySelectorAll(".model-group")) {
        const name = group.firstElementChild.textContent;
        for (const item of group.querySelectorAll("li")) {
          const text = `${name}.${item.textContent}`.toLowerCase();
          item.hidden = !wanted.every((word) => text.includes(word));
        }
        group.hidden = !group.querySelector("li:not([hidden])");
      }
    });
  }

  function searchList() {
    let timer = 0;
    const search = async () => {
      const asked = input.value;
      const url = `${input.form.action}?${new URLSearchParams({ q: asked })}`;
      // If the server is away, the form still says so when it is sent.
      const html = await fetch(url).then((reply) => reply.text()).catch(() => "");
      const found = new DOMParser().parseFromString(html, "text/html").getElementById("models");
      if (!found || asked !== input.value) return;
      // The links of the answer are relative to the first part.
      for (const link of found.querySelectorAll("a")) link.href = new URL(link.getAttribute("href"), url).href;
      document.getElementById("models").replaceWith(found);
      if (!/\/~\d+\/?$/.test(location.pathname)) remember("q");
    };
    input.addEventListener("input", () => {
      clearTimeout(timer);
      timer = setTimeout(search, 200);
    });
  }

  const tree = document.querySelector(".tree");
  if (tree) filterTree(tree);
  else if (document.documentElement.dataset.mode === "live") searchList();
  else filterList();
})();
