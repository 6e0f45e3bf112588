// Light and dark modes, the menu on a phone, folding code, search and 3-D plots.
const root = document.documentElement;
const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
root.dataset.mode = localStorage.getItem("mode") ?? preferred;

async function search(words) {
  if (location.protocol === "file:") return ["Search needs a server, such as python -m http.server."];
  const pagefind = await import("../pagefind/pagefind.js");
  const answer = await pagefind.debouncedSearch(words);
  if (!answer) return null; // a later search has replaced this one
  const pages = await Promise.all(answer.results.slice(0, 8).map((result) => result.data()));
  const entries = pages.map((page) => {
    const entry = document.createElement("p");
    const section = page.sub_results[0] ?? page;
    entry.innerHTML = section.excerpt; // Pagefind has escaped it, and marked the words
    entry.prepend(Object.assign(document.createElement("a"), {href: section.url, text: page.meta.title}));
    return entry;
  });
  return entries.length ? entries : ["Nothing found."];
}

addEventListener("DOMContentLoaded", () => {
  const part = (id) => document.getElementById(id);
  const showMenu = (open) => part("menu").setAttribute("aria-expanded", part("contents").classList.toggle("open", open));
  part("menu").onclick = () => showMenu();
  part("contents").onclick = () => showMenu(false);
  part("mode").onclick = () => {
    root.dataset.mode = root.dataset.mode === "dark" ? "light" : "dark";
    localStorage.setItem("mode", root.dataset.mode);
  };
  part("fold")?.addEventListener("click", ({target}) => {
    const open = target.textContent === "Show code";
    for (const cell of document.querySelectorAll("details.cell")) cell.open = open;
    target.textContent = open ? "Hide code" : "Show code";
  });
  part("search").oninput = async ({target}) => {
    const entries = target.value.trim() && (await search(target.value));
    if (entries !== null) part("found").replaceChildren(...(target.value.trim() ? entries : []));
  };
  addEventListener("click", ({target}) => target === part("search") || part("found").replaceChildren());
  for (const place of document.querySelectorAll(".plotly-figure")) {
    const {data, layout} = JSON.parse(place.dataset.figure);
    Plotly.newPlot(place, data, layout, {responsive: true, displaylogo: false});
  }
});
