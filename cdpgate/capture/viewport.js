/* exported offerViewport */

function offerViewport() {
  return {
    width: () => innerWidth,
    viewport: () => [innerWidth, innerHeight].map((side) => side / Math.max(visualViewport?.scale ?? 1, 1)),
  };
}
