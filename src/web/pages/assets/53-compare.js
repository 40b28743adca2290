// On the upgrade guide, finishes the comparison and shows the result for the user's values. The
// server renders both, as it does for the link and the form that work without this script.
document.addEventListener("DOMContentLoaded", () => {
  const form = document.getElementById("upgrade");
  if (!form) return;
  const byId = (id) => document.getElementById(id);
  const [values, yours, status, clear] = ["values", "yours", "values-status", "clear-values"].map(byId);
  let [timer, latestRequest, showsAll] = [0, 0, false];

  /** Returns the element `id` of the response, or else the reason why there is none. */
  const load = (id, url, options) => fetchSitePage(url, options).then(
    (page) => ({ found: page.getElementById(id), failure: "the server sent another page" }),
    (error) => ({ found: null, failure: error.message }),
  );

  /** Fills in the releases of the listed changes, and leaves the reader's place as it is. */
  function copyOrigins(from, to) {
    const origins = from.querySelectorAll(".origin");
    to.querySelectorAll(".origin").forEach((origin, index) => { origin.replaceWith(origins[index] ?? origin); });
  }

  function showOrHideAll() {
    const link = byId("show-all");
    const hasResult = yours.querySelector(".changes, #objects, .good") !== null;
    clear.hidden = !values.value;
    if (!byId("changes")) return;
    byId("changes").hidden = hasResult && !showsAll;
    if (link) link.hidden = !byId("changes").hidden;
  }

  function addCopyButton() {
    const code = yours.querySelector(".migrated code");
    code?.closest(".snippet").append(copyButton());
  }

  const post = () => load("yours", form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) });

  async function checkValues() {
    clearTimeout(timer);
    const request = ++latestRequest;
    const hasValues = values.value.trim() !== "";
    status.className = "muted";
    status.textContent = hasValues ? "Checking your values…" : "";
    yours.setAttribute("aria-busy", "true");
    const { found, failure } = hasValues ? await post() : { found: element("section") };
    if (request !== latestRequest) return;
    yours.removeAttribute("aria-busy");
    yours.replaceChildren(...(found?.childNodes ?? []));
    // The verdict is already in view, and is repeated here only for screen readers.
    status.className = found ? "done" : "banner bad";
    status.textContent = found
      ? (yours.querySelector(".verdict")?.textContent ?? "")
      : `Not checked: ${failure}.`;
    addCopyButton();
    showOrHideAll();
  }

  async function finishComparison() {
    for (let pending = byId("pending"); pending; pending = byId("pending")) {
      const [link, progress] = pending.children;
      link.hidden = true;
      progress.textContent = "This is being worked out…";
      const { found, failure } = await load("changes", `?check=${pending.dataset.check}`);
      if (!found) {
        link.hidden = false;
        progress.textContent = `That failed: ${failure}.`;
        return;
      }
      if (pending.dataset.check === "all") {
        copyOrigins(found, byId("changes"));
        pending.remove();
      } else {
        byId("changes").replaceChildren(...found.childNodes);
      }
    }
    if (!yours.querySelector(".origin") || yours.querySelector(".origin:not(:empty)")) return;
    const request = latestRequest;
    const { found } = await post();
    if (found && request === latestRequest) copyOrigins(found, yours);
  }

  form.addEventListener("input", ({ target, isTrusted }) => {
    target.closest("details")?.setAttribute("open", "");
    clear.hidden = !values.value;
    clearTimeout(timer);
    // A script has put back the values that the tab kept, so there is no typing to wait for.
    timer = setTimeout(checkValues, isTrusted ? 700 : 0);
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    await checkValues();
    if (yours.firstElementChild) yours.querySelector(".verdict").scrollIntoView({ block: "nearest" });
  });
  clear.addEventListener("click", () => {
    values.value = "";
    values.dispatchEvent(new Event("input", { bubbles: true }));
    values.focus();
  });
  yours.addEventListener("click", (event) => {
    if (event.target.id !== "show-all" || !byId("changes")) return;
    event.preventDefault();
    showsAll = true;
    showOrHideAll();
    byId("changes").focus();
  });

  if (values.value) checkValues();
  finishComparison();
});
