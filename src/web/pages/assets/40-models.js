// Adds filtering, collapsing and links to rows to the parameter tree and the list of models.
(() => {
  const input = document.querySelector(".tree-tools #filter");
  if (!input) return;
  input.parentElement.hidden = false;
  /** @type {() => string[]} */
  const words = () => input.value.toLowerCase().split(/\s+/).filter(Boolean);
  /** @type {(key: string) => void} */
  const saveInUrl = (key) => {
    const url = new URL(location.href);
    if (input.value) url.searchParams.set(key, input.value);
    else url.searchParams.delete(key);
    history.replaceState(null, "", url);
  };

  /** @type {(applyFilter: () => void) => void} */
  function watchInput(applyFilter) {
    input.addEventListener("input", () => {
      applyFilter();
      saveInUrl("filter");
    });
    input.value = new URLSearchParams(location.search).get("filter") ?? "";
    applyFilter();
  }

  /** @param {HTMLElement} tree */
  function filterTree(tree) {
    const rows = [...tree.querySelectorAll(".row")];
    const sections = [...tree.querySelectorAll("details")];
    const texts = rows.map((row) =>
      `${row.id.slice(2)} ${row.querySelector(":scope > .doc > .prose")?.textContent ?? ""}`.toLowerCase());
    const filterAllLink = document.getElementById("filter-all");
    /** Which rows were expanded before the filter was applied. @type {boolean[] | null} */
    let wasOpen = null;
    const applyFilter = () => {
      const wanted = words();
      const isUnfiltered = wanted.length === 0;
      const found = rows.filter((_, index) => wanted.every((word) => texts[index].includes(word)));
      for (const row of rows) row.hidden = !isUnfiltered;
      if (isUnfiltered) {
        wasOpen?.forEach((open, index) => { sections[index].open = open; });
        wasOpen = null;
      } else {
        wasOpen ??= sections.map((section) => section.open);
        for (const row of found) {
          for (let node = row; node.hidden; node = node.parentElement) {
            node.hidden = false;
            if (node.parentElement !== tree) node.parentElement.open = true;
          }
        }
      }
      for (const form of tree.querySelectorAll(".form")) {
        let next = form.nextElementSibling;
        while (next?.matches(".row[hidden]")) next = next.nextElementSibling;
        form.hidden = !next?.matches(".row");
      }
      document.getElementById("filter-count").textContent =
        `${isUnfiltered ? "" : `${found.length} of `}${rows.length} parameter${rows.length === 1 ? "" : "s"}`;
      if (filterAllLink) {
        filterAllLink.hidden = isUnfiltered;
        filterAllLink.search = new URLSearchParams({ q: input.value }).toString();
      }
    };
    const revealTarget = () => {
      const row = tree.querySelector(":target") ?? rows.find(({ id }) => `#${id}` === location.hash);
      if (!row) return;
      if (row.hidden) {
        input.value = "";
        input.dispatchEvent(new Event("input"));
      }
      for (let node = row.closest("details"); node; node = node.parentElement.closest("details")) node.open = true;
      row.scrollIntoView();
    };
    for (const button of input.parentElement.querySelectorAll("[data-open]")) {
      button.hidden = sections.length === 0;
      button.addEventListener("click", () => sections.forEach((section) => { section.open = button.dataset.open === "true"; }));
    }
    input.addEventListener("keydown", (event) => event.key === "Enter" && input.value && filterAllLink?.click());
    watchInput(applyFilter);
    addEventListener("hashchange", revealTarget);
    addEventListener("load", revealTarget);
    revealTarget();
  }

  function filterList() {
    input.form.addEventListener("submit", (event) => event.preventDefault());
    watchInput(() => {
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
      const query = input.value;
      const url = `${input.form.action}?${new URLSearchParams({ q: query })}`;
      // Errors are ignored here; submitting the form shows them.
      const html = await fetch(url).then((response) => response.text()).catch(() => "");
      const found = new DOMParser().parseFromString(html, "text/html").getElementById("models");
      if (!found || query !== input.value) return;
      // The links in the response are relative to the first part.
      for (const link of found.querySelectorAll("a")) link.href = new URL(link.getAttribute("href"), url).href;
      document.getElementById("models").replaceWith(found);
      if (!/\/~\d+\/?$/.test(location.pathname)) saveInUrl("q");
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
