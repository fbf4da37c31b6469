// How a text is shown in OpenCode's terminal, in either version.
const COLUMNS = 54

export const toastOf = (message, variant = 'info') => ({
  title: 'memlab',
  message,
  variant,
  duration: 4000 + 25 * message.length,
})

/** Splits a text between its lines, into parts that fit a box. */
export function pagesOf(text, rows, columns) {
  const pages = []
  let free = 0
  for (const line of text.split('\n')) {
    const needed = 1 + Math.floor(line.length / columns)
    if (needed > free) {
      pages.push([])
      free = rows
    }
    pages.at(-1).push(line)
    free -= needed
  }
  return pages.map((lines) => lines.join('\n'))
}

export const fitsToast = (text, rows) => text.length < rows * COLUMNS && pagesOf(text, rows, COLUMNS).length === 1
