// Makes a banner's link to a newer version keep the reader's row, heading and filter.
for (const link of document.querySelectorAll("a.same-place")) {
  const original = link.href;
  const update = () => {
    const url = new URL(original);
    // A line number means something else in another version, and a filter may have hidden the row.
    const isStale = /^#L\d/.test(location.hash) || document.querySelector(".is-target[hidden]");
    url.hash = isStale ? "" : location.hash;
    for (const [key, value] of new URLSearchParams(location.search)) {
      if (["filter", "q", "model"].includes(key)) url.searchParams.set(key, value);
    }
    if (url.hash.startsWith("#p-") && document.documentElement.dataset.mode === "live") {
      url.searchParams.set("row", document.querySelector(":target")?.id.slice(2) ?? url.hash.slice(3));
    }
    link.href = url.href;
  };
  // A filter changes the address without an event, so the link is also updated just before use.
  for (const type of ["pointerdown", "focus", "click"]) link.addEventListener(type, update);
  addEventListener("hashchange", update);
  update();
}
