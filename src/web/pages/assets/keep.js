// Keeps the text of each field that has `data-keep="KEY"` for as long as the tab is open. It is in
// sessionStorage, under the registry's path and KEY. A restored field gets an `input` event.
// A field that has `data-keep-by="NAME"` has one text for each model that the list NAME offers.
{
  const root = new URL(document.documentElement.dataset.root || ".", location.href).pathname;
  const keyOf = (field) => {
    const model = field.form.querySelector(`select[name="${field.dataset.keepBy}"]`)?.value ?? "parameters";
    return `${root} ${field.dataset.keep}${model === "parameters" ? "" : ` ${model}`}`;
  };
  const fields = () => document.querySelectorAll("[data-keep]");

  // The user may have switched storage off, or it may be full. The fields then work without it.
  const withStorage = (use) => {
    try {
      return use(sessionStorage);
    } catch {
      return null;
    }
  };

  // Older text is removed first, so that it can't come back if the new text doesn't fit.
  const save = (field) => withStorage((storage) => {
    storage.removeItem(keyOf(field));
    storage.setItem(keyOf(field), field.value);
  });

  const restore = (field) => {
    const kept = withStorage((storage) => storage.getItem(keyOf(field)));
    const isAllowed = !field.options || [...field.options].some((option) => option.value === kept);
    if (kept === null || kept === field.value || !isAllowed) return;
    field.value = kept;
    field.dispatchEvent(new Event("input", { bubbles: true }));
  };

  document.addEventListener("input", ({ target }) => {
    if (!target.dataset?.keep) return;
    save(target);
    for (const field of target.form.querySelectorAll(`[data-keep-by="${target.name}"]`)) {
      // A text that was entered before its model was chosen stays.
      if (withStorage((storage) => storage.getItem(keyOf(field)))) restore(field);
      else save(field);
    }
  });
  // By then, the scripts that come after this one listen for `input` too.
  document.addEventListener("DOMContentLoaded", () => {
    const isNew = performance.getEntriesByType("navigation")[0]?.type === "navigate";
    for (const field of fields()) {
      // What a form or a link has just sent to the server is newer than what is kept.
      const wasSent = field.defaultValue || new URLSearchParams(location.search).has(field.name);
      if (isNew && wasSent) save(field);
      else restore(field);
    }
  });
  addEventListener("pageshow", ({ persisted }) => {
    if (persisted) fields().forEach(restore);
  });
}
