// Fits a README's tables to the page, and follows a link to a heading that is in another part.
(() => {
  const readme = document.querySelector("article.readme[data-parts]");
  if (!readme) return;

  /** Gives each cell the text of its column's heading, to show when the rows are stacked. */
  function label(table) {
    const headings = [...(table.tHead?.rows[0]?.cells ?? [])].map((cell) => cell.textContent.trim());
    for (const cell of table.querySelectorAll(":scope > tbody > tr > td")) cell.dataset.label = headings[cell.cellIndex] ?? "";
  }

  function fitTables() {
    const boxes = [...readme.querySelectorAll(":scope > .scrolls, :scope > details > .scrolls")];
    for (const box of boxes) box.classList.remove("wide", "stacked");
    // Below the sidebar, a table may use its column too.
    const sidebar = document.querySelector(".overview > aside > :last-child")?.getBoundingClientRect();
    if (sidebar && sidebar.left > readme.getBoundingClientRect().left + 100) {
      const below = boxes.filter((box) => box.getBoundingClientRect().top > sidebar.bottom + 16);
      for (const box of below) box.classList.add("wide");
    }
    for (const box of boxes.filter((box) => box.scrollWidth > box.clientWidth + 1 && box.clientWidth < 600)) {
      label(box.firstElementChild);
      box.classList.add("stacked");
    }
  }

  async function findHeading() {
    const written = decodeURIComponent(location.hash.slice(1));
    if (!written || document.getElementById(written)) return;
    const id = `user-content-${written.toLowerCase().replace(/^user-content-/, "")}`;
    if (document.getElementById(id)) return location.replace(`#${id}`);
    const parts = Number(readme.dataset.parts);
    for (let part = 1; parts > 1 && part <= parts; part++) {
      const url = new URL(readme.dataset.first + (part > 1 ? `~${part}/` : ""), location.href);
      if ((await fetchSitePage(url)).getElementById(id)) return location.replace(`${url}#${id}`);
    }
  }

  let fittedTo = "";
  const refit = () => {
    const sizes = `${innerWidth} ${readme.offsetTop}`;
    if (sizes !== fittedTo) fitTables();
    fittedTo = sizes;
  };
  refit();
  addEventListener("resize", refit);
  addEventListener("toggle", fitTables, true);
  // The tables above a linked heading have changed their height.
  document.querySelector(".readme :target")?.scrollIntoView();
  // If the heading can't be found, the page stays at its top.
  const follow = () => findHeading().catch(() => {});
  follow();
  addEventListener("hashchange", follow);
})();
