// The parameter tree: filtering, collapsing, and following a link to a row, across all parts of the page.
(() => {
  const tree = document.querySelector("main > .tree");
  if (!tree) return;
  const fields = new URLSearchParams(location.search);
  if ("filtered" in tree.dataset) {
    // The server's own filter is for browsers without scripts. Its page lacks the other rows.
    location.replace(`${tree.dataset.page}?${new URLSearchParams({ filter: fields.get("q") })}${location.hash}`);
    return;
  }
  const tools = document.querySelector(".tree-tools");
  const input = tools?.querySelector("input") ?? element("input");
  const status = document.getElementById("filter-count") ?? element("span");
  const notice = element("p", { id: "row-notice", role: "alert", hidden: true });
  (tools ?? tree).before(notice);
  const total = Number(tree.dataset.total ?? 0);
  const rows = () => [...tree.querySelectorAll(".row")];
  const sections = () => [...tree.querySelectorAll("details")];
  /** @param {Element} row */
  const pathOf = (row) => (row.querySelector(":scope > .sig > .path") ?? row.querySelector("b")).textContent;

  /** @param {"warn"|"bad"} level @param {...(Node|string)} content */
  function showNotice(level, ...content) {
    Object.assign(notice, { className: `banner ${level}`, hidden: false }).replaceChildren(...content);
    notice.scrollIntoView({ block: "nearest" });
  }

  let isJoined = false;
  /** A part starts with a copy of each ancestor of its first row. @param {HTMLElement[]} parts */
  function joinParts(parts) {
    const whole = document.createDocumentFragment();
    for (const part of parts) {
      for (const copy of [...part.querySelectorAll(".continued")].reverse()) {
        whole.getElementById(copy.id)?.append(...[...copy.children].slice(1));
        copy.remove();
      }
      whole.append(...part.children);
    }
    // A part also repeats the heading of the alternative that it starts in.
    const lastHeadings = new Map();
    for (const heading of whole.querySelectorAll(".form")) {
      if (lastHeadings.get(heading.parentNode) === heading.textContent) heading.remove();
      else lastHeadings.set(heading.parentNode, heading.textContent);
    }
    tree.append(whole);
    isJoined = true;
  }

  const loadParts = total ? pageParts.loader("main > .tree", joinParts, (text) => { status.textContent = text; }) : async () => {};
  /** Returns whether the tree has all its rows, and tells the user if it doesn't. */
  async function loadAllRows() {
    try {
      await loadParts();
      if (notice.matches(".bad")) notice.hidden = true;
      return true;
    } catch (error) {
      showNotice("bad", `Only this part of the parameters was searched, because the others could not be loaded: ${error.message}.`);
      return false;
    }
  }

  /** @type {WeakMap<Element, string>} */
  const texts = new WeakMap();
  /** @param {Element} row */
  function textOf(row) {
    if (!texts.has(row)) texts.set(row, `${pathOf(row)} ${row.querySelector(":scope > .doc > .description")?.textContent ?? ""}`.toLowerCase());
    return texts.get(row);
  }

  function hideEmptyAlternatives() {
    for (const heading of tree.querySelectorAll(".form")) {
      let next = heading.nextElementSibling;
      while (next?.matches(".row[hidden]")) next = next.nextElementSibling;
      heading.hidden = !next?.matches(".row");
    }
  }

  /** Makes the rows below `parent` available although they don't match. @param {Element} parent */
  function offerChildren(parent) {
    const hidden = [...parent.querySelectorAll(".row[hidden]")];
    const unhide = () => { for (const row of hidden) row.hidden = false; };
    const others = hidden.filter((row) => row.parentElement === parent);
    if (!parent.querySelector(":scope > .row:not([hidden])")) return unhide();
    if (!others.length) return;
    const textContent = `Show ${others.length} more in ${pathOf(parent)}`;
    const button = parent.appendChild(element("button", { type: "button", className: "other-rows", textContent }));
    button.addEventListener("click", () => {
      unhide();
      hideEmptyAlternatives();
      button.remove();
      others[0].querySelector("summary, a")?.focus({ preventScroll: true });
    });
  }

  /** Which rows were expanded before the filter was applied. @type {?Map<HTMLDetailsElement, boolean>} */
  let wasOpen = null;
  function showMatches() {
    const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
    const found = words.length ? rows().filter((row) => words.every((word) => textOf(row).includes(word))) : [];
    for (const button of tree.querySelectorAll(".other-rows")) button.remove();
    for (const row of rows()) row.hidden = words.length > 0;
    if (words.length) {
      wasOpen ??= new Map();
      for (const section of sections()) {
        if (!wasOpen.has(section)) wasOpen.set(section, section.open);
        section.open = false;
      }
    } else {
      for (const [section, open] of wasOpen ?? []) section.open = open;
      wasOpen = null;
    }
    for (const row of found) {
      for (let node = row; node.hidden; node = node.parentElement) {
        node.hidden = false;
        if (node.parentElement !== tree) node.parentElement.open = true;
      }
    }
    for (const row of found.filter((row) => row.matches("details"))) offerChildren(row);
    hideEmptyAlternatives();
    status.textContent = `${words.length ? `${found.length} of ` : ""}${total} ${total === 1 ? "parameter" : "parameters"}`;
  }

  async function filter() {
    pageState.setField("filter", input.value);
    if (input.value.trim()) await loadAllRows();
    showMatches();
  }

  const copyPath = Object.assign(copyButton("Copy path"), { className: "copy-path" });

  /** Returns the id of the row that the address names, if it names one. */
  function wantedId() {
    if (!location.hash.startsWith("#p-")) return fields.has("row") && !location.hash ? `p-${fields.get("row")}` : null;
    try {
      return decodeURIComponent(location.hash.slice(1));
    } catch {
      return location.hash.slice(1);
    }
  }

  /** @param {string} path */
  function reportMissing(path) {
    const byPath = new Map(rows().reverse().map((row) => [pathOf(row), row]));
    const links = nearestPaths(path, [...byPath.keys()].reverse()).map((nearest) => {
      const link = element("a", { href: `#${encodeURIComponent(byPath.get(nearest).id)}` });
      link.append(element("code", { textContent: nearest }));
      return link;
    });
    const offer = links.flatMap((link, index) => [index ? ", " : " Nearest: ", link]);
    showNotice("warn", "This version has no parameter ", element("code", { textContent: path.slice(0, 400) }), ".", ...offer);
  }

  /** Shows the row that the address names, and returns it. */
  async function findTarget() {
    const id = wantedId();
    notice.hidden ||= notice.matches(".warn");
    if (id === null) return null;
    const find = () => rows().find((row) => row.id === id && !row.matches(".continued"));
    if (!find()) {
      const isComplete = await loadAllRows();
      showMatches();
      if (id !== wantedId()) return null;
      if (isComplete && !find()) reportMissing(id.slice(2));
    }
    const row = find();
    tree.querySelector(".is-target")?.classList.remove("is-target");
    row?.classList.add("is-target");
    if (row) [...row.querySelectorAll(":scope > .sig > b")].at(-1).after(copyPath);
    return row;
  }

  async function revealTarget() {
    const row = await findTarget();
    if (!row) return;
    if (row.hidden) {
      input.value = "";
      await filter();
    }
    for (let node = row.closest("details"); node; node = node.parentElement.closest("details")) node.open = true;
    row.scrollIntoView();
    // The browser has moved the keyboard's focus only if the row was there from the start.
    if (!row.matches(":target")) Object.assign(row, { tabIndex: -1 }).focus({ preventScroll: true });
  }

  async function start() {
    const saved = pageState.saved();
    input.value = fields.get("filter") ?? input.value;
    if (saved?.isJoined) await loadAllRows();
    await filter();
    if (saved) {
      await findTarget();
      const open = new Set(saved.open);
      for (const section of sections()) section.open = open.has(section.id);
      scrollTo(0, saved.scrollY);
    } else {
      await revealTarget();
    }
    pageState.keep(() => ({ isJoined, open: sections().filter(({ open }) => open).map(({ id }) => id) }));
  }

  if (tools) {
    tools.hidden = false;
    for (const button of tools.querySelectorAll("[data-open]")) {
      button.hidden = sections().length === 0;
      button.addEventListener("click", () => {
        for (const section of sections()) section.open = button.dataset.open === "true";
      });
    }
    input.addEventListener("input", filter);
    tools.addEventListener("submit", (event) => {
      event.preventDefault();
      void filter();
    });
  }
  addEventListener("hashchange", revealTarget);
  void start();
})();
