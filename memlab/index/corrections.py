"""What a user's words take back. "It's 9443, not 8443" names no subject, so only the old value leads to it."""

import re

from memlab.index.terms import terms

_VALUE = r"[`\"'“]?([a-z0-9][a-z0-9_./-]*|[^\W\d_]{2})"
_LEADS = (
    r"(?:[,;(—–-] ?|\bbut )not|\binstead of|\brather than|\bno longer(?: us(?:e|ing))?|\bstop using"
    r"|\b(?:drop|ditch|scrap|replace|forget(?: about)?)|\b(?:chang|switch|mov|renam|migrat)\w+ (?:\w+ ){0,3}?from"
)
# Left to the cache of `re`, since most hooks index no prompt.
_TAKEN_BACK = (
    rf"(?:{_LEADS}) (?:the |an? |on |in |at )?{_VALUE}|\bnot {_VALUE}(?:,| but\b)"
    rf"|(?<![a-z0-9_./-]){_VALUE}[`\"'”]? (?:(?:is|was) (?:wrong|outdated|a typo|a mistake)|won.t work)"
    rf"|(?:(?<!是)不是|不再?用|别用|(?:把|从)(?=[^，。]{{1,30}}[改换])) ?{_VALUE}"
)
_HINTS = (
    *("not ", "instead", "rather", "longer", "stop", "drop", "ditch", "scrap", "replace", "forget", " from "),
    *("wrong", "outdated", "typo", "mistake", "t work", "不", "别", "改", "换"),
)


def taken_back(passage: str) -> set[str]:
    """The terms of the values that it rejects."""
    passage = passage.lower()
    if not any(map(passage.__contains__, _HINTS)):
        return set()
    return {term for found in re.findall(_TAKEN_BACK, passage) for term in terms("".join(found))[:1]}
