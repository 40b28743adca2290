// Redirects a link to a line that is in another part of a long file.
{
  const source = document.querySelector(".source[data-starts]");
  const redirect = () => {
    const line = Number(/^#L(\d+)$/.exec(location.hash)?.[1]);
    if (!source || !line || document.getElementById(`L${line}`)) return;
    const part = source.dataset.starts.split(" ").filter((start) => Number(start) <= line).length;
    const url = new URL(source.dataset.first + (part > 1 ? `~${part}/` : "") + location.hash, location.href);
    if (url.pathname !== location.pathname) location.replace(url);
  };
  redirect();
  addEventListener("hashchange", redirect);
}
