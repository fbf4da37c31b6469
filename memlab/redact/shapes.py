"""Secrets that their shape gives away wherever they stand: vendor keys, JWTs, private key blocks, URL passwords."""

from collections.abc import Iterator

from .values import is_placeholder
from .view import Span, View, compiled

_RUN_BYTES = b"abcdefghijklmnopqrstuvwxyz0123456789_-"
_RUNS = bytes(ord("a") if byte in _RUN_BYTES else ord(" ") for byte in range(256))
_SHORTEST_RUN = b"a" * 16

# Each is tried at the start of a run of 16 or more letters, digits, `_` and `-`. `~` stands for one such character.
_VENDORS = "|".join(
    (
        r"eyJ~{10,}+(?:\.~*+){1,3}\.~++|eyJ~{10,}+\.~{2,}+",  # JWT and JWE, also unsigned or cut off
        r"sk-(?=~{0,80}[A-Z0-9]~{0,80}[A-Z0-9]|[a-z]{20})(?=~{0,40}[A-Za-z0-9]{12}|ant-|proj-)~{16,}+",  # model APIs
        r"(?:[sr]k_(?:live|test|prod)|whsec)_[A-Za-z0-9]{10,}+",  # Stripe
        r"gh[pousr]_[A-Za-z0-9]{20,}+|github_pat_\w{22,}+",
        r"gl(?:pat|rt|dt|ptt|cbt|oas|soat)-~{20,}+(?:\.\w{2}\.\w{9})?",  # GitLab
        r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",  # AWS
        r"AIza~{30,}+|GOCSPX-~{20,}+|(?<=ya29\.)~{20,}+(?:\.~++)*+|(?<=\b1//)0~{38,}+",  # Google
        r"(?:xox[a-z]|xapp)-\d~{10,}+",  # Slack
        r"(?<=SG\.)~{16,}+\.~{16,}+",  # SendGrid
        r"(?<=hv[sbr]\.)~{24,}+",  # Vault
        r"(?<=\d{8}:)AA~{32,33}+(?!~)",  # Telegram
        r"[MNO]~{23,27}+\.~{6}\.(?=~{0,37}\d)~{27,38}+(?!~)",  # Discord
        r"pypi-Ag~{40,}+|dckr_pat_~{20,}+|ATATT3[\w=-]{40,}+|sq0(?:atp|csp)-~{22,}+|tskey-[a-z]+-~{20,}+",
        r"(?:npm|hf|gsk|r8|ntn|secret|lin_api|sbp|do[opr]_v1|shp(?:at|ss|ca|pa)|glsa|pul|rubygems)_[A-Za-z0-9]{30,}+\w*+",
        r"(?:xai|pplx|nvapi|tvly|tvly-dev|PMAK)-(?=[A-Za-z0-9_]{16})~{30,}+|sb_secret_~{20,}+|sntry[su]_[\w+/=]{40,}+",
        r"dapi[0-9a-f]{32}\b|AGE-SECRET-KEY-1[A-Z0-9]{50,}+|LTAI[A-Za-z0-9]{12,20}\b|AKID[A-Za-z0-9]{32}\b",
    )
).replace("~", r"[\w-]")
_VENDOR_KEY = rf"(?a)(?:(?<=\\)[nrt]|(?<=%)[0-9A-F]{{2}}|-{{1,2}}|(?<=:)-)??({_VENDORS})"

_BREAK = r"(?:\r?\n|\\++r\\++n|\\++n)"
# What viewers, diffs, comments and string literals put around each line of a block.
_MARGIN = r"""(?:[\w./-]{1,120}[:-]\d+[:-])?(?:[ \t>#*|:→,;'-]|\d+(?=[ \t→:|-])|\\++t|\+(?=[\s"'])|//(?= ))*+"""
_QUOTED_BREAK = rf"""(?:{_BREAK}?\\*+["'][ +,\\]*+{_BREAK}{_MARGIN}(?:\\++t)*+b?\\*+["'])"""
_GAP = rf"(?:{_QUOTED_BREAK}|[ \t]*+{_BREAK}{_MARGIN})"
_BASE64 = r"(?:[A-Za-z0-9+/=]|\\++/)"
_ARMOUR = r"(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\\"]{0,100}+"
_KEY_BODY = (
    rf"(?:{_GAP}|[ ]|{_ARMOUR})*+"
    rf"({_BASE64}{{16,}}+(?:(?:{_GAP}++|[ ]++){_BASE64}{{16,}}+)*+"
    rf"(?:(?:{_GAP}++|[ ]++){_BASE64}++(?=(?:{_GAP}|[ ])*+(?:-*+END |=\w{{4}}|\Z))){{0,2}})"
)
_KEY_TAIL = rf"(?<![A-Za-z0-9+/=\\])(?:\\++n)?((?:{_BASE64}{{40,}}+{_GAP}++)*{_BASE64}++){_GAP}++\Z"

_URL_PASSWORD = r"""[^\s:/"'\\<>]{0,128}+:((?:[^\s"\\/]{1,256}|(?!\d+[/?#])[^\s"\\@]{1,128}))@(?=[\w\[$%{/-])"""
_URL_TOKEN = r"(?=[\w-]{0,128}\d)([\w-]{20,}+):?@"
_WEBHOOK = (
    r"(?:hooks\.slack\.com/(?:services|workflows|triggers)/(?:\w+/){2}|discord(?:app)?\.com/api/webhooks/\d+/"
    r"|open\.(?:feishu\.cn|larksuite\.com)/open-apis/bot/v2/hook/)([\w-]{16,}+)"
)


def vendor_keys(view: View) -> Iterator[Span]:
    runs = view.lower.translate(_RUNS) + b" "
    end = 0
    while (start := runs.find(_SHORTEST_RUN, end)) >= 0:
        end = runs.find(b" ", start)
        if found := compiled(_VENDOR_KEY).match(view.text, start):
            end = max(end, found.end())
            yield found.span(1)


def private_keys(view: View) -> Iterator[Span]:
    """The body of a PEM or PGP block. Its first and last lines stay, and either may have been cut off."""
    done = 0
    for line in view.find(b"private key", rb"(?: block)?-----"):
        before = view.lower[max(0, line.start() - 30) : line.start()]
        if before.rfind(b"begin ") > before.rfind(b"end "):
            if body := compiled(_KEY_BODY).match(view.text, line.end()):
                done = body.end()
                yield body.span(1)
    del done


def url_secrets(view: View) -> Iterator[Span]:
    for scheme in view.find(b"://", rb"(?=[^\s@]{0,384}+@|hooks\.|discord|open\.)"):
        found = compiled(f"{_WEBHOOK}|{_URL_TOKEN}|{_URL_PASSWORD}").match(view.text, scheme.end())
        if found and found.lastindex and not is_placeholder(found[found.lastindex]):
            yield found.span(found.lastindex)
