// Brings the page and the drawer up to what the server renders now. Search words go into these requests only. The
// address bar gets the key under which the console remembers them, so the browser's history does not keep them.
import { morph } from './morph.js'

export const byId = (id) => document.getElementById(id)
export const drawer = byId('drawer')
export const loading = new Map()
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

export const offline = () => toast(byId('ended').textContent, false)

/** Fetches a page. Null if that fails, or if a later request for the same part overtakes it. */
async function load(part, url) {
  const request = new AbortController()
  loading.get(part)?.abort()
  loading.set(part, request)
  try {
    const response = await fetch(url, { signal: request.signal })
    const page = new DOMParser().parseFromString(await response.text(), 'text/html')
    if (page.getElementById(part)) return page
    offline()
  } catch (error) {
    if (error.name !== 'AbortError') offline()
  } finally {
    if (loading.get(part) === request) loading.delete(part)
  }
  return null
}

/** If the focused control goes, the focus moves to the one that it names, or else to the part as a whole. */
function update(old, fresh) {
  const focused = old.contains(document.activeElement) && document.activeElement
  morph(old, fresh)
  if (!focused || focused === document.activeElement) return
  ;(byId(focused.dataset.then ?? focused.id) ?? old).focus({ preventScroll: true })
}

/** Sets the parameters of the address. An empty value removes one. */
export function setAddress(values) {
  const url = new URL(location.href)
  for (const [name, value] of Object.entries(values)) {
    if (value) url.searchParams.set(name, value)
    else url.searchParams.delete(name)
  }
  if (url.href !== location.href) history.replaceState(null, '', url)
}

async function refreshPage() {
  const url = new URL(location.href)
  if (byId('live')) url.searchParams.set('q', byId('live').value)
  // A list grows rather than drop what is being read.
  const reach = document.querySelector('main [data-reach]')?.dataset.reach
  if (reach) url.searchParams.set('reach', reach)
  const page = await load('main', url)
  if (!page) return false
  for (const id of ['skip', 'sidebar', 'main', 'ended']) update(byId(id), page.getElementById(id))
  drawer.ariaLabel = page.getElementById('drawer').ariaLabel
  document.documentElement.lang = page.documentElement.lang
  document.title = page.title
  if (byId('live')) setAddress({ s: byId('main').dataset.search, q: '' })
  return true
}

export async function showResults() {
  if (!(await refreshPage())) return
  byId('announcer').textContent = document.querySelector('[data-announce], main .empty h2')?.textContent ?? ''
}

export async function refresh() {
  await refreshPage()
  const page = drawer.open && !loading.has('record') && (await load('record', drawerUrl))
  if (page && drawer.open) update(drawer.firstElementChild, page.getElementById('record'))
}

/** `control` is the id of the control that was used inside the drawer, which keeps the focus if it is still there. */
export async function openRecord(address, control) {
  const page = await load('record', address)
  if (!page) return
  drawerUrl = address
  drawer.replaceChildren(page.getElementById('record'))
  drawer.classList.toggle('own', drawer.firstElementChild.dataset.holder === byId('main').dataset.subject)
  if (!drawer.open) drawer.showModal()
  ;(drawer.querySelector(`[id="${control}"]`) ?? byId('close')).focus()
  drawer.scrollTop = 0
  showMatch(drawer)
}

export function showMatch(within) {
  const line = within.querySelector('#match')
  ;(line?.querySelector('mark') ?? line)?.scrollIntoView({ block: 'center' })
}
