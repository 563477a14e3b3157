export const byId = (id) => document.getElementById(id);

export const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);

/** The only way in which words reach the page, so that none is taken for markup. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function setBadge(element, state) {
  setText(element, state);
  element.dataset.state = state;
}

export const titleOf = (key) => key.replace("/", " / ");
