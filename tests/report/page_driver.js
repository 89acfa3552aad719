// Appended to the page by test_page.py, which reads the states from the dumped DOM.
function findVisible(selector) {
  return [...document.querySelectorAll(selector)].filter((element) => element.checkVisibility());
}

function getVisibleTexts(selector) {
  return findVisible(selector).map((element) => element.innerText);
}

function getState(selection) {
  for (const select of document.querySelectorAll("select")) {
    select.value = selection[select.name] ?? "";
    select.dispatchEvent(new Event("change", { bubbles: true }));
  }
  for (const details of document.querySelectorAll("details")) details.open = true;
  const root = document.documentElement;
  const references = [...document.querySelectorAll("[src], [href]")].map(
    (element) => element.getAttribute("src") ?? element.getAttribute("href"),
  );
  return {
    summaryBottom: findVisible(".overview")[0]?.getBoundingClientRect().bottom,
    overflowsHorizontally: root.scrollWidth > root.clientWidth,
    externalResources: references.filter((url) => !/^(#|data:)/.test(url)),
    overviews: getVisibleTexts(".overview"),
    summaryStrategies: getVisibleTexts(".matrix [data-strategy] th"),
    links: getVisibleTexts("nav a"),
    figures: findVisible("img").map((image) => image.alt),
    methods: getVisibleTexts("#measurements td:first-child"),
    showsNoMatch: findVisible("#no-match").length > 0,
  };
}

function recordStates(selections) {
  document.body.dataset.states = JSON.stringify(selections.map(getState));
}
