// Search as you type: in place on the home page, and in a dropdown elsewhere.
(() => {
  /** @typedef {{model: string, path: ?string, url: string}} Match */
  /** @typedef {{name: string, version: ?string, newerWaiting: ?string, kind: string, description: string, keywords: string[],
   *   deprecated: ?string, waiting: boolean, matches?: Match[]}} Result */
  /** @typedef {{q: string, kind: string, keyword: string}} Query */
  /** @typedef {{total: number, results: Result[]}} SearchResults */
  /** A model's id, its name (empty if the id ends with it), and its parameter paths by page part.
   * @typedef {[string, string, Record<string, string[]>]} IndexedModel */
  /** `text` is a path or a model's name, and `key` is its last segment in lower case.
   * @typedef {{key: string, text: string, model: string, part: ?string}} Item */

  const input = /** @type {?HTMLInputElement} */ (document.querySelector("form[role=search] input[name=q]"));
  const { root = "", mode } = document.documentElement.dataset;
  const [EXACT, SEGMENTS, NAME, PREFIX] = [0, 1, 2, 3];
  const MAX_MATCHES = 3;

  /** @param {string} path @returns {Promise<any>} */
  async function get(path) {
    const response = await fetch(root + path);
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

  /** @param {string} text */
  const split = (text) => text.toLowerCase().split(/[^\p{L}\p{N}]+/u).filter(Boolean);
  /** Returns the segments of a path, last first. @param {string} path */
  const reversedSegments = (path) => path.toLowerCase().split(".").map((segment) => segment.replace(/[[\]]+$/, "")).reverse();

  /** Returns the version in which a result was found. @param {Result} type */
  const versionOf = (type) => (type.waiting ? type.newerWaiting : type.version);

  const loadTypes = once(async () => /** @type {Result[]} */ (await get("search.json")).map((type) => ({
    type,
    name: [...split(type.name), split(type.name).join("")],
    keywords: split(type.keywords.join(" ")),
    description: split(type.description),
  })));

  const loadItems = once(async () => {
    /** @type {[string, IndexedModel[]][]} */
    const all = Object.entries(await get("search-models.json"));
    return new Map(all.map(([type, models]) => [type, models.flatMap(([model, name, parts]) => {
      /** @param {string} text @param {?string} part @returns {Item} */
      const item = (text, part) => ({ key: reversedSegments(text)[0], text, model, part });
      const rows = Object.entries(parts).flatMap(([part, paths]) => paths.map((path) => item(path, part)));
      return model === "parameters" ? rows : [item(name || model.slice(model.lastIndexOf(".") + 1), null), ...rows];
    })]));
  });

  /** Returns whether `typed` is within one edit of `word`, or two if it is long. @param {string} typed @param {string} word */
  function isTypo(typed, word) {
    /** @param {string} a @param {string} b @param {number} edits @returns {boolean} */
    const within = (a, b, edits) => {
      if (a === b) return true;
      if (edits === 0 || Math.abs(a.length - b.length) > edits) return false;
      if (a[0] === b[0]) return within(a.slice(1), b.slice(1), edits);
      const cuts = [[1, 1], [1, 0], [0, 1], ...(a[0] === b[1] && a[1] === b[0] ? [[2, 2]] : [])];
      return cuts.some(([i, j]) => within(a.slice(i), b.slice(j), edits - 1));
    };
    return typed.length > 3 && within(typed, word, typed.length > 7 ? 2 : 1);
  }

  /** Returns the items that match `word`, graded as the server grades them. @param {Item[]} items @param {string} word */
  function matchItems(items, word) {
    const [last, ...parents] = reversedSegments(word);
    const allowsPrefix = parents.length > 0 || last.length >= 3;
    return items.filter(({ key }) => (allowsPrefix ? key.startsWith(last) : key === last)).flatMap((item) => {
      const isComplete = item.key === last;
      if (parents.length === 0) {
        return [{ item, fit: !isComplete ? PREFIX : !item.part && item.text === word ? EXACT : NAME }];
      }
      const rest = reversedSegments(item.part ? item.text : item.model).slice(1);
      if (parents.some((segment, index) => rest[index] !== segment)) return [];
      return [{ item, fit: isComplete && rest.length === parents.length ? EXACT : SEGMENTS }];
    });
  }

  /** @param {Result} type @param {Item} item @returns {Match} */
  function matchOf(type, { model, text, part }) {
    const page = model === "parameters" ? model : `models/${encodeURIComponent(model)}`;
    const row = part ? `${part === "1" ? "" : `~${part}/`}#p-${encodeURIComponent(text)}` : "";
    return { model, path: part && text, url: `types/${type.name}/${versionOf(type)}/${page}/${row}` };
  }

  /** Ranks types as the server does, except that READMEs are not searched.
   * @param {Query} query @param {Map<string, Item[]>} items @returns {Promise<Result[]>} */
  async function searchFiles({ q, kind, keyword }, items) {
    const words = q.split(/\s+/).map((word) => word.replace(/^\.+|\.+$/g, "")).filter((word) => split(word).length).slice(0, 8);
    if (q && !words.length) return [];
    const ranked = (await loadTypes()).flatMap(({ type, name, keywords, description }) => {
      if (kind && type.kind !== kind) return [];
      if (keyword && !type.keywords.some((candidate) => candidate.toLowerCase() === keyword.toLowerCase())) return [];
      /** @type {[string[], number, number][]} */
      const fields = [[name, 22000, 21500], [keywords, 20200, 20100], [description, 20150, 20050]];
      /** @param {string} word */
      const weigh = (word) => Math.max(
        name.some((nameWord) => isTypo(word, nameWord)) ? 20030 : 0,
        ...fields.map(([all, whole, prefix]) => (all.includes(word) ? whole : all.some((candidate) => candidate.startsWith(word)) ? prefix : 0)),
      );
      let score = 0;
      /** @type {{item: Item, fit: number}[]} */
      let found = [];
      for (const word of words) {
        const matchesTypeName = words.length > 1 && type.name.includes(word.toLowerCase());
        const itemMatches = matchesTypeName ? [] : matchItems(items.get(`${type.name}:${versionOf(type)}`) ?? [], word);
        const weight = Math.min(...split(word).map(weigh));
        if (!weight && !itemMatches.length) return [];
        score += weight || (itemMatches.some(({ fit }) => fit < PREFIX) ? 15 : 7);
        found = found.concat(itemMatches);
      }
      found.sort((a, b) => a.fit - b.fit || Number(!!a.item.part) - Number(!!b.item.part) || a.item.text.length - b.item.text.length);
      const fit = words.length === 1 ? Math.min(found[0]?.fit ?? NAME, NAME) : NAME;
      const rank = q ? [Number(split(type.name).join() !== split(q).join()), fit, -score, Number(type.deprecated !== null), name.length] : [];
      return [{ rank, result: { ...type, matches: found.slice(0, MAX_MATCHES).map(({ item }) => matchOf(type, item)) } }];
    });
    ranked.sort((a, b) => a.rank.map((value, index) => value - b.rank[index]).find(Boolean) ?? 0);
    // A type is listed once. If both of its versions match equally, the published one comes first.
    const names = new Set();
    return ranked.map(({ result }) => result).filter(({ name }) => !names.has(name) && names.add(name));
  }

  /** @param {Query} query */
  const fieldsOf = (query) => new URLSearchParams(Object.entries(query).filter(([, value]) => value));

  let latestSearch = 0;
  let hasItems = false;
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
      if (!hasItems) {
        // Matching types are shown without waiting for the larger index of models.
        const types = await searchFiles(query, new Map());
        if (types.length || query.q.length < 2) showIfLatest(page(types));
        if (query.q.length < 2) return;
      }
      const items = await loadItems();
      hasItems = true;
      if (number === latestSearch) showIfLatest(page(await searchFiles(query, items)));
    } catch (error) {
      if (number === latestSearch) fail(`Search failed: ${/** @type {Error} */ (error).message}.`);
    }
  }

  /** Creates an element. String children become text nodes. @param {string} tag @param {string} className @param {...(Node|string)} children */
  function element(tag, className, ...children) {
    const created = Object.assign(document.createElement(tag), { className });
    created.append(...children);
    return created;
  }

  /** @param {string} url @param {string} className @param {...(Node|string)} children */
  const link = (url, className, ...children) => Object.assign(element("a", className, ...children), { href: root + url });

  /** @param {Result} type */
  const typeLink = ({ name, version, newerWaiting, waiting, kind, deprecated }) => link(
    `types/${name}/${waiting ? newerWaiting : version}/`, "found-type", element("strong", "", name), " ",
    element("span", "muted", version ?? ""), " ",
    newerWaiting ? element("span", "badge warn", `${newerWaiting} is waiting`) : "", " ",
    kind ? element("span", "badge", kind) : "", " ",
    deprecated === null ? "" : element("span", "badge warn", "deprecated"),
  );

  /** @param {Match} match */
  const matchLink = ({ model, path, url }) => link(
    url, "found-match", element("code", "", path ?? model), " ",
    element("span", "muted", path === null ? "model" : model === "parameters" ? "" : `in ${model}`),
  );

  /** @param {HTMLInputElement} input @param {HTMLElement} results */
  function searchInPlace(input, results) {
    const [PAGE_SIZE, MAX_PAGE_SIZE] = [50, 1000];
    const fields = new URLSearchParams(location.search);
    /** @type {Query} */
    const query = { q: fields.get("q")?.trim() ?? "", kind: fields.get("kind") ?? "", keyword: fields.get("keyword") ?? "" };
    const isFiltered = () => String(fieldsOf(query)) !== "";
    const unfiltered = mode === "live" && isFiltered() ? null : [...results.childNodes];
    const status = element("p", "found-status");
    status.role = "status";
    input.after(status);

    /** @param {number} limit */
    const list = (limit) => runSearch(query, limit, ({ total, results: found }) => {
      status.textContent = `${total} ${total === 1 ? "type" : "types"}`;
      const more = element("button", "", "Show more");
      more.addEventListener("click", () => list(Math.min(limit * 4, MAX_PAGE_SIZE)));
      const rows = found.map((type) => element("li", "", typeLink(type), element("p", "", type.description), ...(type.matches ?? []).map(matchLink)));
      results.replaceChildren(
        element("p", "muted", status.textContent),
        total ? element("ul", "found", ...rows) : element("p", "muted", "Nothing matches. Try fewer words."),
        total > limit && limit < MAX_PAGE_SIZE ? more : "",
      );
    }, (message) => {
      status.textContent = message;
      results.replaceChildren(element("p", "banner bad", message));
    });

    function update() {
      history.replaceState(null, "", isFiltered() ? `?${fieldsOf(query)}` : location.pathname);
      for (const key of /** @type {const} */ (["kind", "keyword"])) {
        for (const chip of document.querySelectorAll(`a[data-${key}]`)) {
          chip.ariaCurrent = chip.getAttribute(`data-${key}`) === query[key] ? "true" : null;
        }
      }
      if (isFiltered() || !unfiltered) return void list(PAGE_SIZE);
      latestSearch++;
      status.textContent = "";
      results.replaceChildren(...unfiltered);
    }

    const typed = () => { query.q = input.value.trim(); update(); };
    input.addEventListener("input", typed);
    input.form?.addEventListener("submit", (event) => { event.preventDefault(); typed(); });
    document.addEventListener("click", (event) => {
      const filter = /** @type {Element} */ (event.target).closest("a[data-kind], a[data-keyword]");
      if (!filter || event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      const key = filter.hasAttribute("data-kind") ? "kind" : "keyword";
      const value = filter.getAttribute(`data-${key}`) ?? "";
      query[key] = query[key] === value ? "" : value;
      update();
    });
    if (mode !== "live" && isFiltered()) {
      input.value = query.q;
      update();
    }
  }

  /** @param {HTMLInputElement} input */
  function dropdown(input) {
    const box = Object.assign(element("div", "found-box"), { id: "found-box", role: "listbox", ariaLabel: "Results", hidden: true });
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
      box.replaceChildren(...(options.length ? options : [element("p", "muted", note)]));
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
