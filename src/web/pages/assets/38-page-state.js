// Keeps what the user did on a page in its history entry, so that Back and Reload return to it.
// biome-ignore lint/correctness/noUnusedVariables: The scripts that follow this one use it.
const pageState = {
  /** Returns what `keep` stored for this history entry. @returns {?{scrollY: number, [key: string]: any}} */
  saved: () => history.state?.page ?? null,

  /** Stores the scroll position and the result of `describe` whenever either may have changed. @param {() => object} describe */
  keep(describe) {
    let timer = 0;
    const save = () => {
      clearTimeout(timer);
      history.replaceState({ ...history.state, page: { ...describe(), scrollY } }, "");
    };
    // Browsers limit how often a history entry may be replaced.
    const saveSoon = () => {
      clearTimeout(timer);
      timer = setTimeout(save, 300);
    };
    for (const type of ["scroll", "toggle", "input"]) addEventListener(type, saveSoon, true);
    addEventListener("click", (event) => (event.target.closest("a") ? save() : saveSoon()), true);
  },

  /** Sets or removes a field of the page's address. @param {string} key @param {string} value */
  setField(key, value) {
    const url = new URL(location.href);
    if (value) url.searchParams.set(key, value);
    else url.searchParams.delete(key);
    history.replaceState(history.state, "", url);
  },
};
