"""Prompts that steer the agent and ask for nothing."""

import re

from memlab.index.english import STOP_WORDS

_ENGLISH = """
yes yeah yep yup no nope ok okay k kk sure fine good great nice cool perfect awesome excellent lovely right correct
alright thanks thank thx ty cheers please pls continue proceed go ahead keep going carry next done stop wait hold hi
hello hey bye goodbye morning night lgtm look looks sound sounds works worked makes sense got agree agreed approved let
lets try retry now lot much many well job work sorry oh ah lol haha hmm wow y n resume finish see understood
exactly indeed really
appreciate appreciated help seems better amazing brilliant never mind nevermind step left off one more time today
helpful useful fantastic wonderful beautiful neat super fast quick quickly easy clear fixed solved glad happy love
everything tomorrow later weekend day evening afternoon welcome worries idea waiting
"""
_EUROPEAN = """
danke dank vielen schön bitte weiter mach ja nein gut sehr alles klar genau passt guten morgen
hallo das ist eine gute idee
gracias muchas mil vale sí de acuerdo sigue continúa adelante perfecto bien muy buenos días hola por favor
merci beaucoup oui non d accord parfait très bonjour vas obrigado obrigada muito sim grazie mille
спасибо большое да нет хорошо отлично ладно понял понятно продолжай дальше давай привет доброе утро пожалуйста
это хорошая идея
"""
_CHINESE = """
没问题 看起来 下一步 好的 继续 谢谢 多谢 感谢 辛苦 可以 没错 不错 收到 明白 知道 了解 开始 接着 这样 试试 一下 不用
非常 再见 执行 好 行 嗯 对 是 很 太 棒 请 你 您 我 吧 了 啊 呀 哦 啦 哈 的 就 做 干 来 再 不 停 等 那 先
"""
_JAPANESE = """
ありがとう ございました ございます お疲れ様 お願いします よろしく わかりました 続けて ください 了解 でした です はい
"""
_WORDS = STOP_WORDS.union(_ENGLISH.split(), _EUROPEAN.split())
_WORD = re.compile(r"[^\W_]+")


def is_small_talk(text: str) -> bool:
    """Whether it only acknowledges or urges on, like "thanks" and "好的，继续"."""
    if len(text) > 200:
        return False
    if not text.isascii():
        for phrase in (_JAPANESE + _CHINESE).split():
            text = text.replace(phrase, " ")
    words = _WORD.findall(text.lower())
    return _WORDS.issuperset(words) and {"what", "why", "when", "which", "who"}.isdisjoint(words)
