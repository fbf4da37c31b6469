"""Wording cues: what the phrasing of a message says about it. Patterns are compiled on first use."""

import re
from functools import cached_property

from memlab.index.english import STOP_WORDS

_PROSE_EDGE = 300  # characters read at each end of a long message, whose middle is usually a paste
_LONGEST_SMALL_TALK = 200
_LONGEST_WRAPPED = 4000  # characters of a prompt with all that its host added
_LONGEST_FIRST_MESSAGE_QUESTION = 80


class Cue:
    """A set of phrasings, given as alternative patterns for lower-case text."""

    def __init__(self, *patterns: str) -> None:
        self.patterns = patterns

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile("|".join(self.patterns))

    def found_in(self, text: str) -> bool:
        return self._compiled.search(prose(text).lower()) is not None

    def removed_from(self, text: str) -> str:
        return self.replaced_in(text, " ")

    def replaced_in(self, text: str, replacement: str) -> str:
        return self._compiled.sub(replacement, prose(text).lower())

    def surroundings(self, text: str, reach: int) -> list[str]:
        """Return each occurrence in a short text, in lower case, with this many characters on either side."""
        text = prose(text).lower()
        return [text[max(0, found.start() - reach) : found.end() + reach] for found in self._compiled.finditer(text)]


def prose(text: str) -> str:
    """Return the part of a message in which cues are looked for."""
    if len(text) > 2 * _PROSE_EDGE:
        text = f"{text[:_PROSE_EDGE]}\n{text[-_PROSE_EDGE:]}"
    return text.replace("’", "'")


# The message refers to something said or done before.
LOOKS_BACK = Cue(
    r"\b(?:earlier|ago|previous(?:ly)?|remind|remember|recall|originally|back then|last time|yesterday)\b",
    r"\b(?:did|didn't|have|had|was|were) (?:you|we|i)\b",
    r"\b(?:you|we|i)(?:'ve|'d| have)? (?:\w+ )?"
    r"(?:\w+[^e\W]ed|did|said|told|gave|wrote|found|saw|ran|made|got|chose|took|built|sent|were|was|had)\b",
    r"\bbefore\s*(?:[.,;?!]|$)|\bthe first time\b|\bearly on\b",
    "之前|以前|当时|刚才|上次|那次|昨天|记得|说过|提到|提过|曾经|最初|当初",
)
PAST_TENSE = Cue(r"\b(?:did|didn't|was|were|had|happened)\b", "了(?:哪|什么|多少|几|一个)")
# A question for information. "Can you run the tests?" is an order.
ASKS = Cue(
    r"(?:^|[.?!:,;]\s+)(?:\w+ )?(?:what|which|when|where|who|whose|why|how)\b",
    "什么|哪|多少|多久|几|谁|为何|怎么|如何",
)
# In a language without cues, this has to tell a question from an order.
QUESTION_MARK = Cue(r"[?？؟]\s*$")
# The message is about the user, or about the work done together.
PERSONAL = Cue(
    r"\b(?:our|we|i've|i'm|i have|am i)\b",
    r"\bmy\b.*\?",
    r"\b(?:wh\w+|how)\b.*\bmy\b",
    "我的|我们|私の",
)
# A pronoun stands for something that the message does not name.
POINTS = Cue(r"\b(?:that|(?<!time is )it|this|those|these|them|there)\b", "这|那|它")
_SPOKE = r"(?:\w+ )?(?:say|said|tell|told|mention|suggest|propos|recommend|explain|ask|argu|warn|list|g[ai]ve|paste)"
YOU_SAID = Cue(rf"\byou(?:'d|'ve)? {_SPOKE}", r"\byour\b", "你.{0,6}(?:说|提|建议|推荐)")
I_SAID = Cue(rf"\bi(?:'d|'ve)? {_SPOKE}", r"\b(?:did|have|do|am|was) i\b", r"\bmy\b", "我.{0,4}(?:说|提|要求)")
# The message asks what held before a change.
ASKS_OLD_VALUE = Cue(
    r"\b(?:was|were|did)\b.*\bbefore\b",
    r"\bbefore\W*$",
    r"\b(?:previous|former|original)(?:ly)?\b",
    r"\b(?:use[d]? to|earlier|old|back then|changed?)\b",
    "之前|以前|原来|原先|曾经|过去|旧",
)
# The message points beyond its own conversation.
OTHER_OCCASION = Cue(
    r"\b(?:last|previous|earlier) (?:time|session|conversation|chat|week|month)\b|\bother (?:day|chat|conversation)\b",
    r"\b(?:yesterday|(?:day|week|month)s? ago|the first time|at one point|back when|back then)\b",
    r"\b(?:like|as|what|way|same \w+(?: as)?) (?:i|we|you) (?:\w+ ){1,4}(?:before|earlier)\b",
    "上次|那次|昨天|曾经|当初|上周|有一次",
)
# The message refers to something that the user and the agent have been through, without asking about it outright.
SHARED_PAST = Cue(
    r"\b(?:we|you) (?:\w+ly )?(?:\w+[^e\W]ed|did|said|told|gave|wrote|found|saw|made|chose|built|had)\b(?! not\b)",
    r"\bi (?:said|told|asked|set|gave|insisted|pointed|chose|decided)\b|\b(?:remind me|remember)\b",
    r"\b(?:is|are|'s|keeps?)\b.* again\b|\b(?:before|earlier)\s*(?:[,.;?!]|$)|\bonce \w+(?:ed|nt)\b",
    r"\b(?:what|which|who|how much)\b(?: \S+){0,8}? (?<!the )(?<!be )(?<!is )(?<!are )"
    r"(?:\w+[^e\W]ed|went|kept|got|broke)\b",
    "之前|以前|当时|记得|说过",
)
# The message asks to go on with earlier work, or what that was.
RESUMES = Cue(
    r"\b(?:continue|carry on|go on|keep going|resume|pick (?:\w+ )?up|take over|catch me up|recap)\b",
    r"\b(?:le(?:ave|ft) (?:\w+ )?off|where (?:were|was|are) (?:we|i)|where did (?:we|i|you) (?:stop|get))\b",
    r"\bwhat(?:'s| \w+) (?:(?:we|i|you) (?:\w+ )?(?:do|doing|done|work|working|finish|change)|left|next)\b",
    r"\b(?:last|previous) (?:session|conversation|chat)\b",
    "继续|接着|[做干]到哪|[做干忙]了(?:些)?[什啥]|続き|続けて|weiter|contin[uú]|продолж",
)
# The message asks for what the user said or wanted.
ASKS_OWN_WORDS = Cue(
    r"\bi (?:\w+ )?(?:sa(?:y|id)|tell|told|ask|want|set|g[ai]ve|insist|propos|point|cho[os]|decid)|\bdid i\b",
    "我.{0,4}(?:说|提|要求|定)",
)
# A question about the user's own affairs, which only earlier words can answer. "How do I…?" is none.
ASKS_ABOUT_SELF = Cue(
    r"\b(?:wh\w+|how (?:m\w+|long|often|old))\b.*\b(?:my|(?:do|have|am) i|i (?:have|\w+[^e\W]ed))\b",
    "我的.*(?:什么|哪|多少|几)",
)
ASKS_POLITELY = Cue(r"\b(?:can|could|would|will|shall) (?:you|we)\b")
ASKS_WHETHER = Cue(r"(?:^|[.?!:,;]\s+)(?:is|are|do|does|did|has|have|was|were|should)(?:n't)? .*\?", "[吗？]")
# The message asks for something that only a tool would have printed, or been given.
ASKS_FOR_OUTPUT = Cue(
    r"\b(?:error|command|output|print|log|message|return|url|link|ticket|report|pr|hash|id|number|version)(?:s|ed)?\b",
    r"\bhow (?:many|long|much|big)\b|\blike (?:you did|last time|before)\b",
    "报错|错误|命令|输出|日志|链接|多少",
)
STATES_CAUSE = Cue(
    r"\b(?:because|cause[sd]?|the (?:\w+ )?(?:issue|problem|bug|reason|error)|found it|i see|turns out)\b",
    "因为|原因|导致|问题",
)
# The user turns down what was just said or done, without naming it.
REJECTS = Cue(
    r"^\W*(?:(?:hmm+|oh|ok|sorry)\W+)*(?:no(?:pe)?\s*(?:[,.!—-]|$)|(?:wait|actually|wrong|never ?mind)\b)",
    r"\b(?:revert|undo|scratch|scrap|forget|ignore|roll back) (?:that|this|it|the last|what)\b",
    r"\b(?:roll|change|put) (?:that|this|it) back\b",
    r"\b(?:that|this|it)(?:'s| is| was) (?:wrong|incorrect|not right)\b",
    r"\b(?:on second thoughts?|changed my mind|i meant)\b|^\W*correction\b",
    "^(?:不对|错了|算了|等等|撤销|回滚)",
)
# A sentence takes back something that it names.
RETRACTS = Cue(
    r"\b(?:revert|roll(?:ed|ing)? ?back|undo|undid|withdr[ae]w|abandon|supersed|ditch|scrapp?(?:ed)?\b)",
    r"\b(?:no longer|any ?more|instead of|rather than|stop(?:ped)? using|won't work|turn(?:s|ed) out|correction)\b",
    r"\b(?:is|was|were) (?:wrong|mistaken|incorrect|outdated|a typo|a mistake)\b",
    r"\b(?:chang|switch|mov|renam|migrat)\w+ (?:\w+ ){0,3}?from\b|\b(?:drop(?:ped)?|replaced?|forget)\b",
    r"(?:[,;(—–-] ?|\bbut )not\b|\bnot \S+(?:,| but\b)",
    "不(?<!是不)是|不再?用|别用|回滚|撤销|[把从][^，。]{1,30}[改换]",
)
# The message rejects, undoes or replaces something, named or not.
TAKES_BACK = Cue(
    *REJECTS.patterns, *RETRACTS.patterns, r"\b(?:instead|switch(?:ed)?|moved|renamed|changed)\b", "改[成用为]|换成"
)
_ASKS_FIRST_MESSAGE = Cue(
    r"\b(?:first|original|initial) (?:message|prompt|request|question|task|ask|instructions?|thing i \w+)\b\W*"
    r"(?:(?:to you|here|again|was|you)\W*)*$",
    r"\bi (?:first|originally|initially) (?:ask|say|want|request)\w*(?: (?:you|for|to|do))*\W*$",
    r"\bi (?:ask|say|want|request)\w*(?: (?:you|for|to|do))* (?:first|originally|at the (?:start|beginning))\W*$",
    "(?:最开始|一开始|最初|第一[个条句]).{0,4}(?:问题|消息|话|要求|需求|任务|问|说)了?的?是?(?:什么|啥)",
)
_FIRST_MESSAGE_HINTS = ("first", "origin", "initial", "at the", "开始", "最初", "第一")

_COURTESY_ENGLISH = """
yes yeah yep yup no nope ok okay k kk sure fine good great nice cool perfect awesome excellent lovely right correct
alright thanks thank thx ty cheers please pls continue proceed go ahead keep going carry next done stop wait hold hi
hello hey bye goodbye morning night lgtm look looks sound sounds works worked makes sense got agree agreed approved let
lets try retry now lot much many well job work sorry oh ah lol haha hmm wow y n resume finish see understood
exactly indeed really
appreciate appreciated help seems better amazing brilliant never mind nevermind step left off one more time today
helpful useful fantastic wonderful beautiful neat super fast quick quickly easy clear fixed solved glad happy love
everything tomorrow later weekend day evening afternoon welcome worries idea waiting
"""
_COURTESY_EUROPEAN = """
danke dank vielen schön bitte weiter mach ja nein gut sehr alles klar genau passt guten morgen
hallo das ist eine gute idee
gracias muchas mil vale sí de acuerdo sigue continúa adelante perfecto bien muy buenos días hola por favor
merci beaucoup oui non d accord parfait très bonjour vas obrigado obrigada muito sim grazie mille
спасибо большое да нет хорошо отлично ладно понял понятно продолжай дальше давай привет доброе утро пожалуйста
это хорошая идея
"""
_COURTESY_CHINESE = """
没问题 看起来 下一步 好的 继续 谢谢 多谢 感谢 辛苦 可以 没错 不错 收到 明白 知道 了解 开始 接着 这样 试试 一下 不用
非常 再见 执行 好 行 嗯 对 是 很 太 棒 请 你 您 我 吧 了 啊 呀 哦 啦 哈 的 就 做 干 来 再 不 停 等 那 先
"""
_COURTESY_JAPANESE = """
ありがとう ございました ございます お疲れ様 お願いします よろしく わかりました 続けて ください 了解 でした です はい
"""
_COURTESY_WORDS = STOP_WORDS.union(_COURTESY_ENGLISH.split(), _COURTESY_EUROPEAN.split())
# The steps that follow any change, whatever it was about.
_CHORES = """
commit commits push pull pr prs mr request draft open create make merge rebase squash amend stage ship git branch main
master origin remote change changes run rerun test tests lint linter format build typecheck check checks fix new up
"""
_ROUTINE_WORDS = _COURTESY_WORDS.union(_CHORES.split())
_CHORES_CHINESE = "提交 推送 合并 运行 测试 代码 修改 并 跑"
_WORD = re.compile(r"[^\W_]+")
# Hosts wrap what they add to a prompt in an element whose name has a hyphen or an underscore, as HTML's never have.
_HOST_WRAPPER = r"(?s)<([A-Za-z]+[_-][\w-]+)[^>\n]*>.*?</\1>"
_QUESTION_WORDS = frozenset({"what", "why", "when", "which", "who", "where", "whose"})
_POLITE_ORDER = Cue(r"\b(?:can|could|would|will) (?:you|we)\b")
_NAMES_A_THING = Cue(r"\b(?:the|my|our|your) \w")  # "Is the retry job done?" is made of courtesy words alone
_ORDER_ABOUT_THIS = Cue(r"^\W*(?:(?:ok|yes|now|please|just)\W+)*[a-z]+ (?:it|this|that)(?: now| please)?[\s.!]*$")


def is_small_talk(text: str) -> bool:
    """Tell whether a message only acknowledges or urges on, like "thanks" and "好的，继续"."""
    return _only_says(text, _COURTESY_WORDS, _COURTESY_JAPANESE + _COURTESY_CHINESE)


def is_routine(text: str) -> bool:
    """Tell whether a message needs no memory: small talk, or an order about the work in view, like "commit this"."""
    if "</" in text and len(text) <= _LONGEST_WRAPPED:
        text = re.sub(_HOST_WRAPPER, "", text).strip() or text
    if len(text) > _LONGEST_SMALL_TALK:
        return False
    if is_small_talk(text):
        return True
    chores = _only_says(text, _ROUTINE_WORDS, _CHORES_CHINESE + _COURTESY_CHINESE)
    if not chores and not _ORDER_ABOUT_THIS.found_in(text):
        return False
    return not _asks_whether(text) and not any(cue.found_in(text) for cue in (LOOKS_BACK, PAST_TENSE, ASKS))


def _only_says(text: str, words: frozenset[str], unspaced_phrases: str) -> bool:
    """Tell whether a message is made of these words and phrases alone, and asks nothing."""
    if len(text) > _LONGEST_SMALL_TALK:
        return False
    if not text.isascii():
        for phrase in unspaced_phrases.split():
            text = text.replace(phrase, " ")
    said = _WORD.findall(text.lower())
    if not words.issuperset(said) or not _QUESTION_WORDS.isdisjoint(said):
        return False
    asks = "how" in said or _asks_whether(text)  # "how are you?" is a courtesy
    return not (asks and _NAMES_A_THING.found_in(text))


def _asks_whether(text: str) -> bool:
    return "?" in text and not _POLITE_ORDER.found_in(text)


def asks_first_message(text: str) -> bool:
    """Tell whether a message asks for the conversation's first one, like "what did I ask first?"."""
    if len(text) > _LONGEST_FIRST_MESSAGE_QUESTION:
        return False
    lower = text.lower()
    if not any(hint in lower for hint in _FIRST_MESSAGE_HINTS):  # spares most prompts the pattern's compilation
        return False
    return _ASKS_FIRST_MESSAGE.found_in(text)


# The class of a note: the first of these that its wording has.
NOTE_CLASSES = {
    "lesson": Cue(
        r"\b(?:lessons?|learn(?:ed|t)|turn(?:s|ed) out|gotcha|pitfall|beware|root cause|caused by|next time|mistake)\b",
        r"\b(?:fails?|failed|breaks?|broke|hangs?|crash\w*) (?:when|if|because|unless|without)\b",
        "教训|踩.?坑|原来|根因|导致|下次",
    ),
    "decision": Cue(
        r"\b(?:decided?|decision|chose|chosen|agreed|settled on|go(?:ing)? with|went with|switched to|opted)\b",
        r"\b(?:we will|we'll)\b",
        "决定|选定|选用|采用|改用|敲定",
    ),
    "procedure": Cue(
        r"^(?:to \w+|how to|run|steps?)\b",
        r"\b(?:first\b.*\bthen|(?:before|after) \w+.*\brun|run\b.*\b(?:before|after))\b",
        r"^1[.)] ",
        "步骤|流程|先.*(?:再|然后)|[前后].*(?:运行|执行)",
    ),
    "preference": Cue(
        r"\b(?:prefer\w*|i (?:\w+ )?(?:like|love|hate|want|dislike)|rather|favou?rite|always|never|please)\b",
        r"^(?:use|avoid|keep|answer|reply|write|call me|don't|do not)\b",
        "喜欢|偏好|习惯|总是|始终|不要|请|别用|尽量",
    ),
}
# A single sentence has the form of a question.
QUESTION_FORM = Cue(r"^(?:what|why|how|where|which|who|is|are|does|did)\b", r"[?？吗呢]\W*$", "为什么|怎么")
_OPENER = r"(?:^|[,;:—] ?|\s-\s)(?:(?:no|ok|okay|and|but|also|again|please|just|then|remember(?: to)?)\W+)*"
# A single sentence says how to work, and not only what to do next.
INSTRUCTS = Cue(
    rf"{_OPENER}(?:always|never|do not|don't|use|prefer|avoid|stop \w+ing|make sure|remember to)\b",
    r"\b(?:we|you|should|must) (?:always|never)\b|\b(?:we|you) (?:use|don't use|do not use|must)\b",
    r"\bi(?:'d)? (?:prefer|told you|always want|never want)\b",
    r"\b(?:from now on|in (?:the )?future,|every time you|whenever you|wherever|before (?:you \w+|\w+ing))\b",
    rf"{_OPENER}(?:write|run|add|ask|create)\b.* first\W*$",
    "一律|总是|始终|永远|不要|别用|禁止|必须|务必|以后|每次|记得|统一用|请用",
)
# A single sentence asks for a commit or a push, and for something more.
ADDS_TO_CHORE = Cue(rf"{_OPENER}(?:commit|push)\b.*\b(?:and|then)\b", "^(?:提交|推送).*(?:并|然后)")
# A single sentence says how something is.
STATES_FACT = Cue(
    r"^[\w`][^,:]{1,60} (?:is|are|uses?|(?:go|goes|lives?|belongs?|runs?) (?:in|on|under|to)) \S",
    r"^[\w.-]+ ?[=:] ?\S+$",
    "^[^，]{2,12}(?:是|为|用)",
)
# A single sentence is about the work of the moment, or about something that only its conversation names.
OF_THE_MOMENT = Cue(
    r"\b(?:this(?! (?:repo|project|codebase))|these|those|them|for now|right now|today|yet|still|let's|thanks?)\b",
    r"\b(?:it|that)\W*$|^\W*(?:it|that|they|there|i'm|i think|i guess|can|could)\b|\b(?:it|that)(?:'s| is)\b",
    r"\b(?:option|step|number) \d|#\d|https?:|:\d+:\d|never ?mind|don't (?:worry|know|think)|\banything\b",
    r"\b(?:is|are) (?:\w+ing|broken|wrong|fixed|done|gone|clean|fine|good|ok|back|red|green)\b",
    "^[这那它]|谢谢|暂时|现在",
)
OR_RATHER = Cue(r"\b(?:instead of|rather than|stop(?= \w+ing))\b")  # what follows is refused
WORDS_OF_ASKING = "use prefer make sure remember told want need let instead future every time whenever 用 请 一律 以后"
NEGATIONS = frozenset({"not", "no", "never", "avoid", "不", "没", "勿", "禁"})
