// The looks of the chip and the form. Every colour is one of DSH's tokens, so both themes follow.
window.__ModuleLoader__.load({
  id: 'dsh-memlab',
  chunk: 'client.style.js',
  factory: () => ({
    css: `
.memlab-chip { display: inline-flex; align-items: center; gap: 4px; height: 28px; padding: 0 8px; border: 0;
  border-radius: var(--dsw-radius-sm); background: none; color: var(--dsw-alias-label-secondary); outline: none;
  font: inherit; font-size: 13px; font-weight: 500; line-height: 20px; white-space: nowrap; cursor: pointer }
.memlab-chip:hover, .memlab-chip[aria-expanded=true] { background: var(--dsw-alias-interactive-bg-hover) }
.memlab-chip:focus-visible, .memlab-hit:focus-visible { outline: none;
  box-shadow: inset 0 0 0 2px var(--dsw-focus-ring-color, var(--dsw-alias-state-business-primary)) }
.memlab-chip[data-state=off], .memlab-chip[data-state=planning],
.memlab-count { color: var(--dsw-alias-label-tertiary) }
.memlab-chip[data-state=unavailable] { color: var(--dsw-alias-state-error-primary) }
.memlab-count { font-variant-numeric: tabular-nums }
@container (width <= 460px) {
  .memlab-chip-label { display: none }
  .memlab-chip[data-state] { gap: 2px; padding: 0 4px }
  .memlab-chip[data-state]::after { content: attr(data-short) }
}

.memlab-panel { position: fixed; z-index: 1100; box-sizing: border-box; width: min(340px, 100vw - 24px);
  max-height: calc(100vh - 24px); overflow-y: auto; padding: 12px 14px; border-radius: var(--dsw-radius-lg);
  outline: none; background: var(--dsw-specific-menu); backdrop-filter: var(--dsw-menu-backdrop-filter);
  --dsw-elevation-stroke-color: var(--dsw-alias-border-l1); box-shadow: var(--dsw-elevation-prominent);
  color: var(--dsw-alias-label-primary); font-size: 13px; line-height: 20px }
.memlab-panel section + section { margin-top: 8px; padding-top: 10px;
  border-top: .5px solid var(--dsw-alias-border-l2) }
.memlab-panel h2 { margin: 0 0 4px; color: var(--dsw-alias-label-tertiary); font: inherit; font-size: 12px }
.memlab-heading { display: flex; align-items: baseline; justify-content: space-between; gap: 8px }
.memlab-override { display: inline-flex; align-items: center; gap: 3px; padding: 0 6px; border: 0;
  border-radius: var(--dsw-radius-sm); background: var(--dsw-alias-interactive-bg-hover); font: inherit;
  color: var(--dsw-alias-label-secondary); font-size: 11px; white-space: nowrap; cursor: pointer }
.memlab-row { display: flex; align-items: center; gap: 8px; min-height: 32px }
.memlab-row > :first-child { flex: 1; min-width: 0 }
.memlab-row > button { flex: none }
.memlab-panel .memlab-limit { box-sizing: border-box; width: 56px; height: 28px }
.memlab-panel .memlab-limit input { width: 100%; min-width: 0; font-size: 13px; text-align: center }
.memlab-panel .memlab-limit input::placeholder { color: var(--dsw-alias-label-tertiary) }
.memlab-panel .memlab-modes { display: grid; margin: 6px 0 }
.memlab-modes button { padding: 0 4px }
.memlab-note { margin: 0; color: var(--dsw-alias-label-tertiary); font-size: 12px; line-height: 18px;
  overflow-wrap: anywhere }
.memlab-note[role=alert] { color: var(--dsw-alias-state-error-primary) }
.memlab-hits { max-height: 176px; margin: 0 -6px; padding: 0; overflow-y: auto; list-style: none }
.memlab-hits + .memlab-note { margin-top: 6px }
.memlab-hit { display: block; width: 100%; padding: 3px 6px; border: 0; border-radius: var(--dsw-radius-sm);
  background: none; font: inherit; text-align: left; cursor: pointer }
.memlab-hit:hover { background: var(--dsw-alias-interactive-bg-hover) }
.memlab-hit mark { background: none; color: var(--dsw-alias-label-primary); font-weight: 600 }
.memlab-hit span { display: block }
.memlab-hit[aria-expanded=false] span:first-child { overflow: hidden; text-overflow: ellipsis; white-space: nowrap }
.memlab-hit span + span { color: var(--dsw-alias-label-secondary); white-space: pre-wrap }
.memlab-hit[aria-expanded=false] span + span { display: -webkit-box; -webkit-box-orient: vertical;
  -webkit-line-clamp: 2; overflow: hidden; white-space: normal }

.memlab-answer-title { display: flex; justify-content: space-between; color: var(--dsw-alias-label-tertiary);
  font-size: 13px; line-height: 24px }
.memlab-answer pre { box-sizing: border-box; max-height: min(420px, 50vh); margin: 2px 0 4px; padding: 10px 14px;
  overflow: auto; border: .5px solid var(--dsw-alias-border-l1); border-radius: var(--dsw-radius-lg);
  background: var(--dsw-alias-markdown-code-block); color: var(--dsw-alias-label-primary);
  font: var(--dsw-font-markdown-code-block-small); white-space: pre-wrap; overflow-wrap: anywhere }
.memlab-answer[data-kind=error] pre { color: var(--dsw-alias-state-error-primary) }
.memlab-dock { box-sizing: border-box; width: 100%; max-width: var(--dsh-composer-card-max-width); margin: 0 auto;
  padding: 0 16px }
.memlab-dock .memlab-answer pre { max-height: 30vh }

.memlab-field { display: grid; gap: 6px; padding: 12px 0; font-size: 13px; font-weight: 500; line-height: 1.5 }
.memlab-fields > * + * { border-top: .5px solid var(--dsw-alias-border-l2) }
.memlab-field .memlab-row { min-height: 20px; color: var(--dsw-alias-label-primary) }
.memlab-field .memlab-note { font-weight: 400 }
.memlab-field [role=tablist] { justify-self: start }
.memlab-reset { padding: 0; border: 0; background: none; color: var(--dsw-alias-label-secondary); font: inherit;
  font-size: 12px; font-weight: 400; cursor: pointer }
`,
  }),
})
