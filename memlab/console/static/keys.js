// `/` goes to the search box, and the arrow keys move through a list.
import { byId } from './page.js'

document.addEventListener('keydown', (event) => {
  const { key, target } = event
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || target.closest('dialog')) return
  const step = { ArrowDown: 1, ArrowUp: -1 }[key]
  const stops = [...document.querySelectorAll('input#live, main a.row')].filter((stop) => stop.checkVisibility())
  const next = step && stops.includes(target) && stops[stops.indexOf(target) + step]
  const box = key === '/' && !target.matches('input, textarea, select') && byId('live')
  if (!next && !box) return
  event.preventDefault()
  ;(next || box).focus()
})
