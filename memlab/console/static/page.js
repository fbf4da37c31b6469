// Swaps parts of the page for what the server renders now. Search words go into these requests only, never into
// the address bar, so the browser's history does not keep them.
export const byId = (id) => document.getElementById(id)
export const drawer = byId('drawer')
const running = new Map()
let drawerUrl, fading

export function toast(text, ok = true) {
  const toast = byId('toast')
  toast.hidePopover()
  toast.className = ok ? '' : 'failed'
  toast.showPopover()
  toast.textContent = text
  clearTimeout(fading)
  fading = setTimeout(() => toast.hidePopover(), Math.max(ok ? 4000 : 10000, 60 * text.length))
}

export const offline = () => toast(document.body.dataset.offline, false)

/** The element with this id in a page. Null if it fails, or if a later request for the same part overtakes it. */
async function part(id, address, words) {
  running.get(id)?.abort()
  running.set(id, new AbortController())
  const url = new URL(address)
  if (words) url.searchParams.set('q', words)
  try {
    const response = await fetch(url, { signal: running.get(id).signal })
    const found = new DOMParser().parseFromString(await response.text(), 'text/html').getElementById(id)
    if (!found) offline()
    return found
  } catch (error) {
    if (error.name !== 'AbortError') offline()
    return null
  }
}

/** Keeps what the user has typed, opened and focused. */
function swap(old, fresh) {
  const focused = old.contains(document.activeElement) && document.activeElement
  const kept = [...old.querySelectorAll('input[id], textarea[id], details[id]')]
  old.replaceWith(fresh)
  for (const was of kept.filter((was) => byId(was.id))) {
    if (was.matches('details')) byId(was.id).open = was.open
    else if (was.value !== was.defaultValue) byId(was.id).value = was.value
  }
  if (focused) (byId(focused.dataset.then ?? focused.id) ?? fresh).focus({ preventScroll: true })
}

export async function showResults() {
  const fresh = await part('results', location.href, byId('live').value)
  if (!fresh) return
  swap(byId('results'), fresh)
  byId('announcer').textContent = fresh.querySelector('[data-announce], .empty h2')?.textContent ?? ''
}

export async function openRecord(address, words) {
  const fresh = await part('record', address, words)
  if (!fresh) return
  drawerUrl = [address, words]
  drawer.replaceChildren(fresh)
  if (!drawer.open) drawer.showModal()
  byId('close')?.focus()
  drawer.scrollTop = 0
  fresh.querySelector('mark')?.scrollIntoView({ block: 'center' })
}

export async function refresh() {
  const main = await part('main', location.href, byId('live')?.value)
  if (main) swap(byId('main'), main)
  const record = drawer.open && (await part('record', ...drawerUrl))
  if (record) swap(drawer.firstElementChild, record)
}
