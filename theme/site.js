// Light and dark modes, the menu on a phone, folding code, search and 3-D plots.
const root = document.documentElement;
const SPELLINGS = {license: "licence", dpi: "ppi", gray: "grey", color: "colour", gelatin: "gelatine"};

function remembered(name, value) {
  try {
    if (value) localStorage.setItem(name, value);
    return localStorage.getItem(name);
  } catch {
    return null; // the browser denies storage
  }
}
root.dataset.mode = remembered("mode") ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

async function search(typed) {
  if (location.protocol === "file:") return ["Search needs a server, such as python -m http.server."];
  const words = typed.toLowerCase().split(/[^\p{L}\p{N}]+/u).filter(Boolean).map((word) => Object.hasOwn(SPELLINGS, word) ? SPELLINGS[word] : word);
  const pagefind = await import("../pagefind/pagefind.js");
  const answer = await pagefind.debouncedSearch(words.join(" "));
  if (!answer) return null; // a later search has replaced this one
  const pages = await Promise.all(answer.results.map((result) => result.data()));
  // Pagefind cuts an unknown word short until something matches. We allow only another ending.
  const stems = words.map((word) => word.slice(0, Math.max(4, word.length - 3)));
  const entries = pages.filter((page) => stems.every((stem) => page.content.toLowerCase().includes(stem))).map((page) => {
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
  part("mode").onclick = () => remembered("mode", root.dataset.mode = root.dataset.mode === "dark" ? "light" : "dark");

  function fold(label) {
    for (const cell of document.querySelectorAll("details.cell")) cell.open = label === "Show code";
    part("fold").textContent = label === "Show code" ? "Hide code" : "Show code";
    remembered("fold", label);
  }
  part("fold")?.addEventListener("click", ({target}) => fold(target.textContent));
  if (part("fold") && remembered("fold")) fold(remembered("fold"));

  part("search").oninput = async ({target}) => {
    const entries = target.value.trim() && (await search(target.value));
    if (entries !== null) part("found").replaceChildren(...(target.value.trim() ? entries : []));
  };
  part("search").onkeydown = part("found").onkeydown = (event) => {
    const stops = [part("search"), ...part("found").querySelectorAll("a")];
    const at = stops.indexOf(event.target), step = {ArrowDown: 1, ArrowUp: -1}[event.key];
    if (step) stops[at + step]?.focus();
    else if (event.key === "Enter" && at === 0) stops[1]?.click();
    else if (event.key === "Escape") part("found").replaceChildren(), stops[0].focus();
    else return;
    event.preventDefault();
  };
  addEventListener("click", ({target}) => target === part("search") || part("found").replaceChildren());

  const cue = new ResizeObserver((all) => {
    for (const {target} of all) target.parentNode.classList.toggle("cut", target.scrollWidth > target.clientWidth + 1);
  });
  for (const table of document.querySelectorAll(".table .wide")) cue.observe(table);
  for (const place of document.querySelectorAll(".plotly-figure")) {
    const {data, layout} = JSON.parse(place.dataset.figure);
    place.addEventListener("wheel", (event) => event.stopPropagation(), true); // the page scrolls
    Plotly.newPlot(place, data, layout, {responsive: true, displayModeBar: false, scrollZoom: false});
  }
});
