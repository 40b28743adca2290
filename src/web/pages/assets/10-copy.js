/** Returns a button that copies the text of the element before it.
 * @param {string} [label] @returns {HTMLButtonElement} */
// biome-ignore lint/correctness/noUnusedVariables: The files after this one use it.
function copyButton(label = "Copy") {
  const button = element("button", { type: "button", textContent: label, ariaLive: "polite" });
  button.addEventListener("click", async (event) => {
    // The button may be inside a summary, which would collapse.
    event.preventDefault();
    const source = button.previousElementSibling;
    try {
      await navigator.clipboard.writeText(source.textContent);
      button.textContent = "Copied";
    } catch {
      // The clipboard API is not available over plain HTTP.
      getSelection()?.selectAllChildren(source);
      button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
    }
    setTimeout(() => { button.textContent = label; }, 1500);
  });
  return button;
}
