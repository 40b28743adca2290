// Filters the problems page as the user types, and asks the server for the reviews that are left.
(() => {
  const page = document.getElementById("problems");
  if (!page) return;
  const form = document.getElementById("problem-filter");
  const message = form.querySelector("[role=status]");
  const isLive = document.documentElement.dataset.mode === "live";
  const first = new URL(page.dataset.page, location.href);
  const status = new URLSearchParams(location.search).get("status") ?? "";

  const withFilter = (base, chosenStatus) => {
    const fields = [["q", form.elements.q.value.trim()], ["status", chosenStatus]];
    return Object.assign(new URL(base), { search: new URLSearchParams(fields.filter(([, value]) => value)) });
  };
  const adopt = (source, id) => document.getElementById(id).replaceChildren(...source.getElementById(id).childNodes);

  async function filterOnServer(url) {
    const source = await fetchSitePage(url);
    if (url.href === location.href) adopt(source, "problem-list");
  }

  const joinParts = (parts) => {
    document.getElementById("problem-list").replaceChildren(...parts.flatMap((part) => [...part.querySelectorAll(".age")]));
  };
  const loadAllParts = pageParts.loader("#problems", joinParts, (text) => { message.textContent = text; });

  // An export has no server, so the rows of all parts are filtered here.
  async function filterHere() {
    await loadAllParts();
    message.textContent = "";
    const words = form.elements.q.value.toLowerCase().split(/\s+/);
    for (const row of page.querySelectorAll(".cause article")) {
      const cause = row.closest(".cause");
      const text = `${cause.querySelector("h3").textContent} ${row.textContent}`.toLowerCase();
      row.hidden = (status && status !== cause.dataset.status) || !words.every((word) => text.includes(word));
    }
    for (const section of page.querySelectorAll(".age, .cause")) section.hidden = !section.querySelector("article:not([hidden])");
    // The counts are those of the whole list.
    for (const count of page.querySelectorAll(".cause h3 .badge")) count.hidden = words.some(Boolean);
    if (!page.querySelector("article:not([hidden])")) message.textContent = "No problem matches the filter.";
  }

  async function filter() {
    const url = withFilter(location.href, status);
    history.replaceState(null, "", url);
    for (const link of page.querySelectorAll(".effects a")) {
      const isChosen = link.dataset.status === status;
      link.href = withFilter(first, isChosen ? "" : link.dataset.status);
      link.ariaCurrent = isChosen ? "true" : null;
    }
    message.textContent = "";
    try {
      await (isLive ? filterOnServer(url) : filterHere());
    } catch (error) {
      message.textContent = `The list is not filtered: ${error.message}.`;
    }
  }

  async function finishReviews() {
    for (let left = Number(page.dataset.unreviewed); left > 0; ) {
      const url = location.href;
      const source = await fetchSitePage(url);
      const { unreviewed, findings } = source.getElementById("problems").dataset;
      adopt(source, "problem-reviews");
      adopt(source, "problem-totals");
      if (findings !== page.dataset.findings && url === location.href) adopt(source, "problem-list");
      page.dataset.findings = findings;
      form.hidden = findings === "0";
      if (Number(unreviewed) >= left) return;
      left = Number(unreviewed);
    }
  }

  let timer = 0;
  form.hidden = page.dataset.findings === "0";
  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(filter, 200);
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    filter();
  });
  if (!isLive && location.search && !form.hidden) {
    form.elements.q.value = new URLSearchParams(location.search).get("q") ?? "";
    filter();
  }
  // After a failure, the banner stays and its link continues.
  finishReviews().catch(() => {});
})();
