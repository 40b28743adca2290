// Loads the other parts of a long page, for a filter or a link that has to cover all of them.
// biome-ignore lint/correctness/noUnusedVariables: The scripts that follow this one use it.
const pageParts = {
  /** Returns the element `selector` of the page at `url`, with links that work on this page.
   * @param {string|URL} url @param {string} selector @returns {Promise<HTMLElement>} */
  async fetchElement(url, selector) {
    const found = (await fetchSitePage(url)).querySelector(selector);
    if (!found) throw new Error("the server sent another page");
    return found;
  },

  /** Returns a function that loads the element `selector` of each part, and passes them to `join` in order. The element of this
   * page says which part it is. The function does that once, unless it fails.
   * @param {string} selector @param {(parts: HTMLElement[]) => void} join @param {(text: string) => void} showProgress
   * @returns {() => Promise<void>} */
  loader(selector, join, showProgress) {
    const own = document.querySelector(selector);
    const [current, count] = [Number(own.dataset.part), Number(own.dataset.parts)];
    const first = new URL(own.dataset.page, location.href);
    const parts = Array.from({ length: count }, (_, index) => (index + 1 === current ? own : null));
    const load = async () => {
      for (let index = 0; index < count; index++) {
        showProgress(`Loading part ${index + 1} of ${count}…`);
        parts[index] ??= await pageParts.fetchElement(new URL(index ? `~${index + 1}/` : "", first), selector);
      }
      join(parts);
      for (const note of document.querySelectorAll("main .pager, main .part-note")) note.remove();
    };
    let loading = count > 1 ? null : Promise.resolve();
    return () => {
      loading ??= load().catch((error) => { loading = null; throw error; });
      return loading;
    };
  },
};
