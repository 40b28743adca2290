// Search as you type: in place on the home page, and in a dropdown elsewhere.
(() => {
  /** @typedef {{model: string, path: ?string, url: string}} Match */
  /** @typedef {{name: string, version: string, newerWaiting: ?string, kind: string, description: string, keywords: string[],
   *   deprecated: ?string, matches?: Match[]}} Result */
  /** @typedef {{q: string, kind: string, keyword: string}} Query */
  /** @typedef {{total: number, results: Result[]}} Answer */
  /** A model's id, its name unless the id ends in it, and its paths by part.
   * @typedef {[string, string, Record<string, string[]>]} Indexed */
  /** `text` is a path or a model's name, and `key` its last step in lower case.
   * @typedef {{key: string, text: string, model: string, part: ?string}} Item */

  const input = /** @type {?HTMLInputElement} */ (document.querySelector("form[role=search] input[name=q]"));
  const { root = "", mode } = document.documentElement.dataset;
  const [EXACT, STEPS, NAME, BEGINNING] = [0, 1, 2, 3];
  const MOST_MATCHES = 3;

  /** @param {string} path @returns {Promise<any>} */
  async function get(path) {
    const response = await fetch(root + path);
    if (!response.ok) throw new Error(`the answer was ${response.status}`);
    return response.json();
  }

  /** Loads once, unless it fails. @template T @param {() => Promise<T>} load @returns {() => Promise<T>} */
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
  /** From the last. @param {string} path */
  const steps = (path) => path.toLowerCase().split(".").map((step) => step.replace(/[[\]]+$/, "")).reverse();

  const loadTypes = once(async () => /** @type {Result[]} */ (await get("search.json")).map((type) => ({
    type,
    name: [...split(type.name), split(type.name).join("")],
    keywords: split(type.keywords.join(" ")),
    description: split(type.description),
  })));

  const loadItems = once(async () => {
    /** @type {[string, Indexed[]][]} */
    const all = Object.entries(await get("search-models.json"));
    return new Map(all.map(([type, models]) => [type, models.flatMap(([model, name, parts]) => {
      /** @param {string} text @param {?string} part @returns {Item} */
      const item = (text, part) => ({ key: steps(text)[0], text, model, part });
      const rows = Object.entries(parts).flatMap(([part, paths]) => paths.map((path) => item(path, part)));
      return model === "parameters" ? rows : [item(name || model.slice(model.lastIndexOf(".") + 1), null), ...rows];
    })]));
  });

  /** Whether `typed` is `word` with a slip or, if long, two. @param {string} typed @param {string} word */
  function isTypo(typed, word) {
    /** @param {string} a @param {string} b @param {number} slips @returns {boolean} */
    const within = (a, b, slips) => {
      if (a === b) return true;
      if (slips === 0 || Math.abs(a.length - b.length) > slips) return false;
      if (a[0] === b[0]) return within(a.slice(1), b.slice(1), slips);
      const cuts = [[1, 1], [1, 0], [0, 1], ...(a[0] === b[1] && a[1] === b[0] ? [[2, 2]] : [])];
      return cuts.some(([i, j]) => within(a.slice(i), b.slice(j), slips - 1));
    };
    return typed.length > 3 && within(typed, word, typed.length > 7 ? 2 : 1);
  }

  /** What `word` names, as the server's outline weighs it. @param {Item[]} items @param {string} word */
  function named(items, word) {
    const [last, ...above] = steps(word);
    const takesPrefix = above.length > 0 || last.length >= 3;
    return items.filter(({ key }) => (takesPrefix ? key.startsWith(last) : key === last)).flatMap((item) => {
      const isFinished = item.key === last;
      if (above.length === 0) {
        return [{ item, fit: !isFinished ? BEGINNING : !item.part && item.text === word ? EXACT : NAME }];
      }
      const rest = steps(item.part ? item.text : item.model).slice(1);
      if (above.some((step, at) => rest[at] !== step)) return [];
      return [{ item, fit: isFinished && rest.length === above.length ? EXACT : STEPS }];
    });
  }

  /** @param {Result} type @param {Item} item @returns {Match} */
  function matchOf(type, { model, text, part }) {
    const page = model === "parameters" ? model : `models/${encodeURIComponent(model)}`;
    const row = part ? `${part === "1" ? "" : `~${part}/`}#p-${encodeURIComponent(text)}` : "";
    return { model, path: part && text, url: `types/${type.name}/${type.version}/${page}/${row}` };
  }

  /** Ranks as the server does, but without READMEs.
   * @param {Query} query @param {Map<string, Item[]>} items @returns {Promise<Result[]>} */
  async function searchFiles({ q, kind, keyword }, items) {
    const words = q.split(/\s+/).map((word) => word.replace(/^\.+|\.+$/g, "")).filter((word) => split(word).length).slice(0, 8);
    if (q && !words.length) return [];
    const ranked = (await loadTypes()).flatMap(({ type, name, keywords, description }) => {
      if (kind && type.kind !== kind) return [];
      if (keyword && !type.keywords.some((it) => it.toLowerCase() === keyword.toLowerCase())) return [];
      /** @type {[string[], number, number][]} */
      const fields = [[name, 22000, 21500], [keywords, 20200, 20100], [description, 20150, 20050]];
      /** @param {string} word */
      const weigh = (word) => Math.max(
        name.some((it) => isTypo(word, it)) ? 20030 : 0,
        ...fields.map(([all, whole, prefix]) => (all.includes(word) ? whole : all.some((it) => it.startsWith(word)) ? prefix : 0)),
      );
      let score = 0;
      /** @type {{item: Item, fit: number}[]} */
      let found = [];
      for (const word of words) {
        const picksType = words.length > 1 && type.name.includes(word.toLowerCase());
        const inside = picksType ? [] : named(items.get(type.name) ?? [], word);
        const weight = Math.min(...split(word).map(weigh));
        if (!weight && !inside.length) return [];
        score += weight || (inside.some(({ fit }) => fit < BEGINNING) ? 15 : 7);
        found = found.concat(inside);
      }
      found.sort((a, b) => a.fit - b.fit || Number(!!a.item.part) - Number(!!b.item.part) || a.item.text.length - b.item.text.length);
      const fit = words.length === 1 ? Math.min(found[0]?.fit ?? NAME, NAME) : NAME;
      const rank = q ? [Number(split(type.name).join() !== split(q).join()), fit, -score, Number(type.deprecated !== null), name.length] : [];
      return [{ rank, result: { ...type, matches: found.slice(0, MOST_MATCHES).map(({ item }) => matchOf(type, item)) } }];
    });
    ranked.sort((a, b) => a.rank.map((it, at) => it - b.rank[at]).find(Boolean) ?? 0);
    return ranked.map(({ result }) => result);
  }

  /** @param {Query} query */
  const fieldsOf = (query) => new URLSearchParams(Object.entries(query).filter(([, value]) => value));

  let asked = 0;
  let hasItems = false;
  /** Shows the answer, or why there is none, unless something else has been asked since.
   * @param {Query} query @param {number} limit @param {(answer: Answer) => void} show @param {(why: string) => void} fail */
  async function ask(query, limit, show, fail) {
    const number = ++asked;
    /** @param {Answer} answer */
    const offer = (answer) => number === asked && show(answer);
    /** @param {Result[]} all */
    const page = (all) => ({ total: all.length, results: all.slice(0, limit) });
    try {
      if (mode === "live") {
        const answer = await get(`api/v1/${query.q ? "search" : "types"}?${fieldsOf(query)}&limit=${limit}`);
        offer({ total: answer.total, results: answer.results ?? answer.types });
        return;
      }
      if (!hasItems) {
        // The larger file is not waited for if there are types to show.
        const types = await searchFiles(query, new Map());
        if (types.length || query.q.length < 2) offer(page(types));
        if (query.q.length < 2) return;
      }
      const items = await loadItems();
      hasItems = true;
      if (number === asked) offer(page(await searchFiles(query, items)));
    } catch (error) {
      if (number === asked) fail(`Search failed: ${/** @type {Error} */ (error).message}.`);
    }
  }

  /** Strings become text nodes. @param {string} tag @param {string} className @param {...(Node|string)} children */
  function element(tag, className, ...children) {
    const made = Object.assign(document.createElement(tag), { className });
    made.append(...children);
    return made;
  }

  /** @param {string} url @param {string} className @param {...(Node|string)} children */
  const link = (url, className, ...children) => Object.assign(element("a", className, ...children), { href: root + url });

  /** @param {Result} type */
  const typeLink = ({ name, version, newerWaiting, kind, deprecated }) => link(
    `types/${name}/${version ? `${version}/` : ""}`, "found-type", element("strong", "", name), " ",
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
  function inPlace(input, results) {
    const [PAGE, LONGEST_PAGE] = [50, 1000];
    const fields = new URLSearchParams(location.search);
    /** @type {Query} */
    const query = { q: fields.get("q")?.trim() ?? "", kind: fields.get("kind") ?? "", keyword: fields.get("keyword") ?? "" };
    const isFiltered = () => String(fieldsOf(query)) !== "";
    const unfiltered = mode === "live" && isFiltered() ? null : [...results.childNodes];
    const status = element("p", "found-status");
    status.role = "status";
    input.after(status);

    /** @param {number} limit */
    const list = (limit) => ask(query, limit, ({ total, results: found }) => {
      status.textContent = `${total} ${total === 1 ? "type" : "types"}`;
      const more = element("button", "", "Show more");
      more.addEventListener("click", () => list(Math.min(limit * 4, LONGEST_PAGE)));
      const rows = found.map((it) => element("li", "", typeLink(it), element("p", "", it.description), ...(it.matches ?? []).map(matchLink)));
      results.replaceChildren(
        element("p", "muted", status.textContent),
        total ? element("ul", "found", ...rows) : element("p", "muted", "Nothing matches. Try fewer words."),
        total > limit && limit < LONGEST_PAGE ? more : "",
      );
    }, (why) => {
      status.textContent = why;
      results.replaceChildren(element("p", "banner bad", why));
    });

    function update() {
      history.replaceState(null, "", isFiltered() ? `?${fieldsOf(query)}` : location.pathname);
      for (const key of /** @type {const} */ (["kind", "keyword"])) {
        for (const it of document.querySelectorAll(`a[data-${key}]`)) {
          it.ariaCurrent = it.getAttribute(`data-${key}`) === query[key] ? "true" : null;
        }
      }
      if (isFiltered() || !unfiltered) return void list(PAGE);
      asked++;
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

    /** @param {number} at -1 is the field itself. */
    function select(at) {
      active = at;
      options.forEach((option, index) => { option.ariaSelected = String(index === at); });
      options[at]?.scrollIntoView({ block: "nearest" });
      if (options[at]) input.setAttribute("aria-activedescendant", options[at].id);
      else input.removeAttribute("aria-activedescendant");
    }

    /** Closes the box if there is nothing to show. @param {HTMLElement[]} links @param {string} note */
    function show(links, note) {
      options = links.map((it, at) => Object.assign(it, { id: `found-${at}`, role: "option", tabIndex: -1 }));
      box.replaceChildren(...(options.length ? options : [element("p", "muted", note)]));
      box.hidden = !options.length && !note;
      input.ariaExpanded = String(!box.hidden);
      select(-1);
    }

    const close = () => { asked++; show([], ""); };
    function open() {
      const q = input.value.trim();
      if (!q) return close();
      select(-1);
      void ask({ q, kind: "", keyword: "" }, 8, ({ results }) => show(
        results.flatMap((it) => [typeLink(it), ...(it.matches ?? []).slice(0, 2).map(matchLink)]), "Nothing matches.",
      ), (why) => show([], why));
    }

    input.addEventListener("input", open);
    input.addEventListener("blur", close);
    // A press would otherwise take the focus, and close the box before the click.
    box.addEventListener("mousedown", (event) => event.preventDefault());
    box.addEventListener("click", () => setTimeout(close));
    input.addEventListener("keydown", (event) => {
      if (event.isComposing) return;
      const step = event.key === "ArrowDown" ? 1 : event.key === "ArrowUp" ? -1 : 0;
      if (step && box.hidden) open();
      else if (step) select((active + step + options.length + 2) % (options.length + 1) - 1);
      else if (event.key === "Enter" && options[active]) options[active].click();
      else if (event.key === "Escape" && !box.hidden) close();
      else return;
      event.preventDefault();
    });
  }

  if (!input) return;
  const results = document.getElementById("results");
  if (results && !input.closest("header.top")) inPlace(input, results);
  else dropdown(input);
  document.addEventListener("keydown", (event) => {
    const isTyping = /** @type {Element} */ (event.target).closest("input, textarea, select");
    if (event.key !== "/" || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    input.focus();
    input.select();
  });
})();
