// Search as you type: in place on the home page, and in a dropdown elsewhere.
(() => {
  /** @typedef {{total: number, results: Result[]}} SearchResults */

  const input = /** @type {?HTMLInputElement} */ (document.querySelector("form[role=search] input[name=q]"));
  const { mode } = document.documentElement.dataset;
  // A search changes the page's address, after which a relative root would be wrong.
  const root = new URL(document.documentElement.dataset.root || ".", location.href).href;

  /** @param {string} path @returns {Promise<any>} */
  async function get(path) {
    const response = await fetch(root + path).catch(() => { throw new Error("the server can't be reached"); });
    if (!response.ok) throw new Error(`the server responded with ${response.status}`);
    return response.json();
  }

  /** Caches the result of `load`, but retries after a failure. @template T @param {() => Promise<T>} load @returns {() => Promise<T>} */
  function once(load) {
    /** @type {?Promise<T>} */
    let loaded = null;
    return () => {
      loaded ??= load().catch((error) => { loaded = null; throw error; });
      return loaded;
    };
  }

  const loadTypes = once(() => get("search.json"));
  const loadOutlines = once(() => get("search-models.json"));

  /** @param {Query} query */
  const fieldsOf = (query) => new URLSearchParams(Object.entries(query).filter(([, value]) => value));

  let latestSearch = 0;
  let hasOutlines = false;
  /** Runs a search and shows its results or its error, unless a newer search has started.
   * @param {Query} query @param {number} limit @param {(body: SearchResults) => void} show @param {(message: string) => void} fail */
  async function runSearch(query, limit, show, fail) {
    const number = ++latestSearch;
    /** @param {SearchResults} body */
    const showIfLatest = (body) => number === latestSearch && show(body);
    /** @param {Result[]} all */
    const page = (all) => ({ total: all.length, results: all.slice(0, limit) });
    try {
      if (mode === "live") {
        const body = await get(`api/v1/${query.q ? "search" : "types"}?${fieldsOf(query)}&limit=${limit}`);
        showIfLatest({ total: body.total, results: body.results ?? body.types });
        return;
      }
      if (!hasOutlines) {
        // Matching types are shown without waiting for the larger index of models.
        const types = searchFiles(query, await loadTypes(), {});
        if (types.length || query.q.length < 2) showIfLatest(page(types));
        if (query.q.length < 2) return;
      }
      const [types, outlines] = [await loadTypes(), await loadOutlines()];
      hasOutlines = true;
      if (number === latestSearch) showIfLatest(page(searchFiles(query, types, outlines)));
    } catch (error) {
      if (number === latestSearch) fail(`Search failed: ${/** @type {Error} */ (error).message}.`);
    }
  }

  /** @param {string} url @param {string} className @param {...(Node|string)} children */
  const link = (url, className, ...children) => element("a", { className, href: root + url }, ...children);

  /** @param {Result} type */
  const typeLink = ({ name, version, newerWaiting, waiting, kind, deprecated }) => link(
    ["types", name, (waiting ? null : version) ?? newerWaiting, ""].filter((segment) => segment !== null).join("/"),
    "found-type", element("strong", {}, name), " ",
    version || newerWaiting ? element("span", { className: "muted" }, version ?? "") : element("span", { className: "badge bad" }, "no release"), " ",
    newerWaiting ? element("span", { className: "badge warn" }, `${newerWaiting} is waiting`) : "", " ",
    kind ? element("span", { className: "badge" }, kind) : "", " ",
    deprecated === null ? "" : element("span", { className: "badge warn" }, "deprecated"),
  );

  /** @param {Match} match */
  const matchLink = ({ model, path, url }) => link(
    url, "found-match", element("code", {}, path ?? model), " ",
    element("span", { className: "muted" }, path === null ? "model" : model === "parameters" ? "" : `in ${model}`),
  );

  /** Marks the chips of the active filters, and makes each chip's link toggle its filter. @param {Query} query */
  function updateChips(query) {
    const keywords = [...document.querySelectorAll("a[data-keyword]")];
    if (query.keyword && !keywords.some((chip) => chip.dataset.keyword === query.keyword)) {
      // An export has chips only for the most common keywords.
      const chip = element("a", {}, query.keyword);
      chip.dataset.keyword = query.keyword;
      [...document.querySelectorAll(".hero .chips")].at(-1).append(chip);
    }
    for (const key of /** @type {const} */ (["kind", "keyword"])) {
      for (const chip of document.querySelectorAll(`a[data-${key}]`)) {
        const isActive = chip.dataset[key] === query[key];
        chip.ariaCurrent = isActive ? "true" : null;
        chip.href = `${root}?${fieldsOf({ ...query, [key]: isActive ? "" : chip.dataset[key] })}`;
      }
    }
  }

  /** @param {HTMLInputElement} input @param {HTMLElement} results */
  function searchInPlace(input, results) {
    const [PAGE_SIZE, MAX_PAGE_SIZE] = [50, 1000];
    const fields = new URLSearchParams(location.search);
    // The server ignores the case of only the ASCII letters in a keyword.
    const keyword = (fields.get("keyword") ?? "").trim().replace(/[A-Z]/g, (letter) => letter.toLowerCase());
    /** @type {Query} */
    const query = { q: fields.get("q")?.trim() ?? "", kind: fields.get("kind") ?? "", keyword };
    const isFiltered = () => String(fieldsOf(query)) !== "";
    const unfiltered = mode === "live" && isFiltered() ? null : { address: location.pathname, nodes: [...results.childNodes] };
    const registry = document.querySelector(".brand span").textContent;
    const status = element("p", { className: "found-status" });
    status.role = "status";
    input.after(status);
    // Results have the address of the first part of the list, where this part's relative links would be wrong.
    for (const anchor of document.querySelectorAll("a[href]:not([href^='#'])")) anchor.setAttribute("href", anchor.href);
    let limit = PAGE_SIZE;

    const list = () => runSearch(query, limit, ({ total, results: found }) => {
      status.textContent = `${total} ${total === 1 ? "type" : "types"}`;
      const more = element("button", {}, "Show more");
      more.addEventListener("click", async () => {
        limit = Math.min(limit * 4, MAX_PAGE_SIZE);
        await list();
        results.querySelectorAll(".found-type")[found.length]?.focus({ preventScroll: true });
      });
      const rows = found.map((type) => element("li", {}, typeLink(type), element("p", {}, type.description), ...(type.matches ?? []).map(matchLink)));
      results.replaceChildren(
        element("p", { className: "muted" }, status.textContent),
        total ? element("ul", { className: "found" }, ...rows) : element("p", { className: "muted" }, "Nothing matches. Try fewer words."),
        total <= limit ? "" : limit < MAX_PAGE_SIZE ? more : element("p", { className: "muted" }, `These are the first ${limit}. Add a word to see the others.`),
      );
    }, (message) => {
      status.textContent = message;
      results.replaceChildren(element("p", { className: "banner bad" }, message));
    });

    /** @param {number} count The number of results to show. */
    async function update(count = PAGE_SIZE) {
      limit = count;
      history.replaceState(history.state, "", isFiltered() ? `${root}?${fieldsOf(query)}` : unfiltered?.address ?? root);
      document.title = `${query.q || "Types"} · ${registry}`;
      updateChips(query);
      if (isFiltered() || !unfiltered || limit > PAGE_SIZE) return list();
      latestSearch++;
      status.textContent = "";
      results.replaceChildren(...unfiltered.nodes);
    }

    const typed = () => { query.q = input.value.trim(); void update(); };
    input.addEventListener("input", typed);
    input.form?.addEventListener("submit", (event) => { event.preventDefault(); typed(); });
    document.addEventListener("click", (event) => {
      const filter = /** @type {Element} */ (event.target).closest("a[data-kind], a[data-keyword]");
      if (!filter || event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      const key = filter.hasAttribute("data-kind") ? "kind" : "keyword";
      const value = filter.getAttribute(`data-${key}`) ?? "";
      query[key] = query[key] === value ? "" : value;
      void update();
    });

    const saved = pageState.saved();
    pageState.keep(() => ({ limit }));
    if (saved?.limit > PAGE_SIZE || (mode !== "live" && isFiltered())) {
      input.value = query.q;
      void update(saved?.limit).then(() => saved && scrollTo(0, saved.scrollY));
    }
  }

  /** @param {HTMLInputElement} input */
  function dropdown(input) {
    const box = element("div", { className: "found-box", id: "found-box", role: "listbox", ariaLabel: "Results", hidden: true });
    Object.assign(input, { role: "combobox", ariaAutoComplete: "list", ariaExpanded: "false" });
    input.setAttribute("aria-controls", box.id);
    input.after(box);
    /** @type {HTMLElement[]} */
    let options = [];
    let active = -1;

    /** @param {number} index The option's index, or -1 for the input field. */
    function select(index) {
      active = index;
      options.forEach((option, position) => { option.ariaSelected = String(position === index); });
      options[index]?.scrollIntoView({ block: "nearest" });
      if (options[index]) input.setAttribute("aria-activedescendant", options[index].id);
      else input.removeAttribute("aria-activedescendant");
    }

    /** Shows the links or else the note, and closes the box if there is neither. @param {HTMLElement[]} links @param {string} note */
    function show(links, note) {
      options = links.map((anchor, index) => Object.assign(anchor, { id: `found-${index}`, role: "option", tabIndex: -1 }));
      box.replaceChildren(...(options.length ? options : [element("p", { className: "muted" }, note)]));
      box.hidden = !options.length && !note;
      input.ariaExpanded = String(!box.hidden);
      select(-1);
    }

    const close = () => { latestSearch++; show([], ""); };
    function open() {
      const q = input.value.trim();
      if (!q) return close();
      select(-1);
      void runSearch({ q, kind: "", keyword: "" }, 8, ({ results }) => show(
        results.flatMap((type) => [typeLink(type), ...(type.matches ?? []).slice(0, 2).map(matchLink)]), "Nothing matches.",
      ), (message) => show([], message));
    }

    input.addEventListener("input", open);
    input.addEventListener("blur", close);
    // Otherwise a mouse press would blur the input, which closes the box before the click.
    box.addEventListener("mousedown", (event) => event.preventDefault());
    box.addEventListener("click", () => setTimeout(close));
    input.addEventListener("keydown", (event) => {
      if (event.isComposing) return;
      const direction = event.key === "ArrowDown" ? 1 : event.key === "ArrowUp" ? -1 : 0;
      if (direction && box.hidden) open();
      else if (direction) select((active + direction + options.length + 2) % (options.length + 1) - 1);
      else if (event.key === "Enter" && options[active]) options[active].click();
      else if (event.key === "Escape" && !box.hidden) close();
      else return;
      event.preventDefault();
    });
  }

  if (!input) return;
  const results = document.getElementById("results");
  if (results && !input.closest("header.top")) searchInPlace(input, results);
  else dropdown(input);
  document.addEventListener("keydown", (event) => {
    const isTyping = /** @type {Element} */ (event.target).closest("input, textarea, select");
    if (event.key !== "/" || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    input.focus();
    input.select();
  });
})();
