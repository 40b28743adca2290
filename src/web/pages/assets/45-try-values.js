// On the "Try your values" page, posts the form as the user types and shows the result.
(() => {
  const form = document.getElementById("trial");
  if (!form) return;
  const validation = document.getElementById("validation");
  const objects = document.getElementById("objects");
  let saved = pageState.saved();
  // For each object that the user has opened, the part to show, and 0 for one that was closed.
  const choices = new Map(saved?.choices);
  // The fields that the objects were rendered for, and the objects that the last edit changed.
  let renderedFields = null;
  let changed = new Set();
  let timer = 0;
  let isWanted = false;
  let running = null;

  const rows = (parent) => [...parent.querySelectorAll("details")];

  function choose(key, part) {
    choices.delete(key);
    choices.set(key, part);
  }

  function showObjects(found, fields) {
    objects.querySelector(".stale")?.remove();
    const before = new Map(rows(objects).map((row) => [row.dataset.key, row.dataset.digest]));
    // Values are often invalid for a moment while they are typed, so the last objects stay.
    if (before.size && (!found || found.querySelector("[data-no-objects]"))) {
      objects.prepend(element("p", { className: "banner warn stale" }, "These objects are from the last values that rendered."));
      return;
    }
    if (!found) return;
    if (fields !== renderedFields) {
      const differing = rows(found).filter(({ dataset }) => before.size && before.get(dataset.key) !== dataset.digest);
      changed = new Set(differing.map((row) => row.dataset.key));
    }
    renderedFields = fields;
    for (const row of rows(found)) {
      if (choices.has(row.dataset.key)) row.open = choices.get(row.dataset.key) > 0;
      if (changed.has(row.dataset.key)) row.firstElementChild.append(" ", element("span", { className: "badge warn" }, "changed"));
    }
    // Tab stops once in each object, and the arrow keys move between its lines.
    for (const link of found.querySelectorAll(".output a")) link.tabIndex = -1;
    const focused = objects.contains(document.activeElement) && document.activeElement.closest("details")?.id;
    objects.replaceChildren(...found.childNodes);
    if (focused) document.getElementById(focused)?.firstElementChild.focus();
  }

  async function post() {
    const body = new URLSearchParams(new FormData(form));
    const fields = body.toString();
    // The server fills the page in this order, so the latest choice comes first.
    for (const [key, part] of [...choices].reverse()) {
      if (part) body.append("show", `${part}:${key}`);
    }
    let failure = "the server sent another page";
    const page = await fetchSitePage(form.action, { method: "POST", body }).catch((error) => { failure = error.message; });
    if (isWanted) return;
    const result = page?.getElementById("validation")?.childNodes;
    validation.replaceChildren(...(result ?? [element("p", { className: "banner bad" }, `Not checked: ${failure}.`)]));
    showObjects(page?.getElementById("objects"), fields);
    // After Back or Reload, the page is only now long enough to return to the reader's place.
    if (saved) scrollTo(0, saved.scrollY);
    saved = null;
  }

  // Only one request runs at a time, because rendering a large chart takes longer than typing.
  function check() {
    clearTimeout(timer);
    isWanted = true;
    running ??= (async () => {
      form.closest(".trial").ariaBusy = "true";
      while (isWanted) {
        isWanted = false;
        await post();
      }
      form.closest(".trial").ariaBusy = "false";
      running = null;
    })();
    return running;
  }

  function checkSoon() {
    clearTimeout(timer);
    timer = setTimeout(check, 300);
  }

  form.addEventListener("input", ({ target, isTrusted }) => {
    // A restored field must not affect the result unseen.
    if (!isTrusted && target.value) target.closest("details")?.setAttribute("open", "");
    checkSoon();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (event.submitter?.name === "show") {
      const [part, key] = event.submitter.value.split(":");
      choose(key, Number(part));
      check();
      return;
    }
    await check();
    validation.firstElementChild.scrollIntoView({ block: "nearest" });
  });
  objects.addEventListener("click", ({ target }) => {
    const row = target.closest("summary")?.parentElement;
    if (!row) return;
    choose(row.dataset.key, row.open ? 0 : Number(row.dataset.part ?? 1));
    if (!row.open && !row.dataset.part) check();
  });
  objects.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const links = [...(event.target.closest(".output")?.querySelectorAll("a") ?? [])];
    const next = step && links[links.indexOf(event.target) + step];
    if (!next) return;
    event.preventDefault();
    next.focus();
  });
  pageState.keep(() => ({ choices: [...choices] }));
  // The page is sent without the objects of the defaults, so that it doesn't wait for them.
  if ("isChart" in objects.dataset && !document.getElementById("verdict")) checkSoon();
})();
