// Makes the banner's link to the latest version keep the reader's row, heading and filter.
{
  const link = document.querySelector("a#to-latest");
  const original = link?.href;
  const update = () => {
    const url = new URL(original);
    // A line number means something else in another version.
    url.hash = /^#L\d/.test(location.hash) ? "" : location.hash;
    for (const [key, value] of new URLSearchParams(location.search)) {
      if (["filter", "q", "model"].includes(key)) url.searchParams.set(key, value);
    }
    if (url.hash.startsWith("#p-") && document.documentElement.dataset.mode === "live") {
      url.searchParams.set("row", document.querySelector(":target")?.id.slice(2) ?? url.hash.slice(3));
    }
    link.href = url.href;
  };
  if (link) {
    // A filter changes the address without an event, so the link is also updated just before use.
    for (const type of ["pointerdown", "focus", "click"]) link.addEventListener(type, update);
    addEventListener("hashchange", update);
    update();
  }
}
