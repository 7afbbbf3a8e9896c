// Sends a picture of the Results tab's pairs to Review.
function mountPairs(element) {
  element.addEventListener("click", ({ target }) => {
    const tile = target.closest(".tile");
    if (!tile) return;
    const { subject, age, variation } = tile.dataset;
    sendToReview({ name: tile.closest("[data-name]").dataset.name, subjects: [subject], age, variation, from: "Results" });
  });
}
