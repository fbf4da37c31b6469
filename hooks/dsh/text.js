// What the plugin itself says in the chat. Every other answer comes from the server, in the same language.
export const TEXT = {
  en: {
    description: 'Inspect and steer the memory of this conversation',
    hint: 'status | recall <words> | why | restore | help',
    unavailable: 'memlab is unavailable: {cause}. Run `memlab doctor`. [unavailable]',
  },
  zh: {
    description: '查看并管理本会话的记忆',
    hint: 'status | recall <关键词> | why | restore | help',
    unavailable: 'memlab 不可用：{cause}。请运行 `memlab doctor`。 [unavailable]',
  },
}
