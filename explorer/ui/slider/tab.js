// Marks the New slider tab's faces in the page, so that a click waits for no server.
function mountMarks(element) {
  const NEXT_MARK = { 0: "1", 1: "null", null: "0" };
  element.addEventListener("click", ({ target }) => {
    const tile = target.closest(".tile");
    if (tile) tile.dataset.mark = NEXT_MARK[tile.dataset.mark];
  });
}

function shownMarks() {
  const tiles = [...document.querySelectorAll("#new-slider-faces .tile")];
  return JSON.stringify(Object.fromEntries(tiles.map(({ dataset }) => [dataset.seed, JSON.parse(dataset.mark)])));
}
