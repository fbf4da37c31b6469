// Makes one element look like another while its nodes stay, and with them the focus, the selection, the place on the
// screen and whatever the user has typed.

/** Nodes with the same key are the same thing. White space has none, or it would push its neighbours around. */
function keyOf(node) {
  if (node instanceof Element) return `${node.nodeName} ${node.id || node.dataset.key || node.classList[0]}`
  return node.data.trim() ? node.nodeName : node
}

const isEdited = (form) => [...form.querySelectorAll('textarea')].some((box) => box.value !== box.defaultValue)

/** What the user has opened stays open, and words that are being revised stay aimed at the revision that was read. */
function isKept(element, name) {
  if (name === 'data-run') return element.matches('form:not([aria-busy])') && isEdited(element)
  return name === 'open' || name === 'aria-busy'
}

export function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return
  if (!(old instanceof Element)) {
    old.data = fresh.data
    return
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name)
    if (value === old.getAttribute(name) || isKept(old, name)) continue
    if (value === null) old.removeAttribute(name)
    else old.setAttribute(name, value)
  }
  const spare = Map.groupBy(old.childNodes, keyOf)
  const pairs = [...fresh.childNodes].map((node) => [spare.get(keyOf(node))?.shift(), node])
  for (const node of [...spare.values()].flat()) node.remove()
  let next = old.firstChild
  for (const [was, now] of pairs) {
    if (was) morph(was, now)
    if (was === next) next = next.nextSibling
    else old.insertBefore(was ?? now, next)
  }
}
