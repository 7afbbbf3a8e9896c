// Lays a quick preview over the edited face until the full picture for the sliders' positions arrives.
(() => {
  const root = document.documentElement;
  const REST_MS = 50;
  let fetching = false, moved = false, shown, resting;

  // What the full picture on the page was drawn for, and where its sliders stand now.
  const drawn = () => JSON.parse(document.querySelector("#faces [data-controls]")?.dataset.controls ?? "null");
  const positions = () => Object.fromEntries(
    Object.keys(drawn().positions).map((name) => [name, document.querySelector(`#${name} input[type=number]`).valueAsNumber]),
  );
  const isCurrent = () => Object.entries(positions()).every(([name, value]) => value === drawn().positions[name]);
  const hide = () => delete root.dataset.preview;

  async function show() {
    const query = new URLSearchParams({ seed: drawn().seed, race: drawn().race, ...positions() });
    const response = await fetch(`preview?${query}`);
    if (!response.ok) return hide();
    const image = new Image();
    image.src = URL.createObjectURL(await response.blob());
    await image.decode();
    root.style.setProperty("--preview", `url(${image.src})`);
    if (shown) URL.revokeObjectURL(shown.src);
    shown = image;
    if (isCurrent()) hide();
    else root.dataset.preview = query;
  }

  // One request at a time, always for the newest positions.
  document.addEventListener("input", async ({ target }) => {
    if (!target.closest("#controls .slider")) return;
    clearTimeout(resting);
    moved = true;
    if (fetching) return;
    fetching = true;
    try {
      while (moved) {
        moved = false;
        await show();
      }
    } catch {
      hide();
    } finally {
      fetching = false;
      resting = setTimeout(() => document.querySelector("#redraw").click(), REST_MS);
    }
  });

  new MutationObserver(() => root.dataset.preview && drawn() && isCurrent() && hide())
    .observe(root, { childList: true, subtree: true, attributeFilter: ["data-controls"] });
})();
