// Forwards a link to a line to the part of the file that has it.
{
  const source = document.querySelector(".source[data-starts]");
  const forward = () => {
    const line = Number(/^#L(\d+)$/.exec(location.hash)?.[1]);
    if (!source || !line || document.getElementById(`L${line}`)) return;
    const part = source.dataset.starts.split(" ").filter((start) => Number(start) <= line).length;
    const url = new URL(source.dataset.first + (part > 1 ? `~${part}/` : "") + location.hash, location.href);
    if (url.pathname !== location.pathname) location.replace(url);
  };
  forward();
  addEventListener("hashchange", forward);
}
