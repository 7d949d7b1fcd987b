// Changes only what differs, so that scroll, focus, selection, typing and open panels all survive an update.

export function morph(current, wanted) {
  if (current.isEqualNode(wanted)) return;
  if (current.nodeType !== Node.ELEMENT_NODE) {
    current.nodeValue = wanted.nodeValue;
  } else if (!current.matches("[data-keep], [data-copy], input")) {
    copyAttributes(current, wanted);
    morphChildren(current, wanted);
  }
}

function copyAttributes(current, wanted) {
  for (const name of new Set([...current.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (name === "open" || value === current.getAttribute(name)) continue;
    if (value === null) current.removeAttribute(name);
    else current.setAttribute(name, value);
  }
}

function morphChildren(parent, wanted) {
  const wantedIds = new Set([...wanted.children].map((child) => child.id));
  const byId = new Map();
  for (const child of [...parent.childNodes]) {
    if (child.id && !wantedIds.has(child.id)) child.remove();
    else if (child.id) byId.set(child.id, child);
  }
  let next = parent.firstChild;
  for (const child of [...wanted.childNodes]) {
    const match = child.id ? byId.get(child.id) : next?.nodeName === child.nodeName && !next.id && next;
    // Moving a node drops its focus and selection, so what lies before it goes instead.
    while (match && match !== next && isInUse(match, next)) next = removeAndAdvance(next);
    if (match && match === next) next = next.nextSibling;
    else parent.insertBefore(match || child, next);
    if (match) morph(match, child);
  }
  while (next) next = removeAndAdvance(next);
}

function isInUse(node, next) {
  const selection = getSelection();
  return next && (node.contains(document.activeElement) || (!selection.isCollapsed && node.contains(selection.anchorNode)));
}

function removeAndAdvance(node) {
  const following = node.nextSibling;
  node.remove();
  return following;
}
