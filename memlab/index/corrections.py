"""What a user's words take back. "It's 9443, not 8443" names no subject, so only the old value leads to it."""

import re

from memlab.index.terms import terms

_VALUE = r"[`\"'“]?([a-z0-9][a-z0-9_./-]*|[^\W\d_]{2})"
_LEADS = (
    r"(?:[,;(—–-] ?|\bbut )not|\binstead of|\brather than|\bno longer(?: us(?:e|ing))?|\bstop using"
    r"|\b(?:drop|ditch|scrap|replace|forget(?: about)?)|\b(?:chang|switch|mov|renam|migrat)\w+ (?:\w+ ){0,3}?from"
)
_ENGLISH = (
    rf"(?:{_LEADS}) (?:the |an? |on |in |at )?{_VALUE}|\bnot {_VALUE}(?:,| but\b)"
    rf"|(?<![a-z0-9_./-]){_VALUE}[`\"'”]? (?:(?:is|was) (?:wrong|outdated|a typo|a mistake)|won.t work)"
)
_ENGLISH_HINT = (
    "not |instead|rather|longer|stop|drop|ditch|scrap|replace|forget|from |wrong|outdated|typo|mistake|t work"
)
_CHINESE = rf"(?:不(?<!是不)是|不再?用|别用|[把从](?=[^，。]{{1,30}}[改换])) ?{_VALUE}"


def taken_back(passage: str) -> set[str]:
    """The terms of the values that it rejects. The patterns are left to the cache of `re`, as most hooks need none."""
    passage = passage.lower()
    found = re.findall(_ENGLISH, passage) if re.search(_ENGLISH_HINT, passage) else []
    found += [] if passage.isascii() else re.findall(_CHINESE, passage)
    return {term for value in found for term in terms("".join(value))[:1]}
