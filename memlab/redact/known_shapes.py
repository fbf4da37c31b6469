"""Secrets that their shape gives away wherever they stand: vendor keys, JWTs, URL passwords."""

from collections.abc import Iterator

from .looks import is_placeholder
from .view import Span, View, compiled

_RUN_BYTES = b"abcdefghijklmnopqrstuvwxyz0123456789_-"
_RUNS = bytes(ord("a") if byte in _RUN_BYTES else ord(" ") for byte in range(256))
_SHORTEST_RUN = b"a" * 19

# Each is tried at the start of a run of 19 or more letters, digits, `_` and `-`. `~` stands for one such character.
_VENDORS = "|".join(
    (
        r"eyJ~{10,}+(?:\.~*+){1,3}\.~++|eyJ~{10,}+\.~{2,}+",  # JWT and JWE, also unsigned or cut off
        r"sk-(?=~{0,80}[A-Z0-9]~{0,80}[A-Z0-9]|[a-z]{20})(?=~{0,40}[A-Za-z0-9]{12}|ant-|proj-)~{16,}+",  # model APIs
        r"(?:[sr]k_(?:live|test|prod)|whsec)_[A-Za-z0-9]{13,}+",  # Stripe
        r"gh[pousr]_[A-Za-z0-9]{20,}+|github_pat_\w{22,}+",
        r"gl(?:pat|rt|dt|ptt|cbt|oas|soat)-~{20,}+(?:\.\w{2}\.\w{9})?",  # GitLab
        r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",  # AWS
        r"AIza~{30,}+|GOCSPX-~{20,}+|(?<=ya29\.)~{20,}+(?:\.~++)*+|(?<=\b1//)0~{38,}+",  # Google
        r"(?:xox[a-z]|xapp)-\d~{13,}+",  # Slack
        r"(?<=SG\.)~{19,}+\.~{16,}+",  # SendGrid
        r"(?<=hv[sbr]\.)~{24,}+",  # Vault
        r"(?<=\d{8}:)AA~{32,33}+(?!~)",  # Telegram
        r"[MNO]~{23,27}+\.~{6}\.(?=~{0,37}\d)~{27,38}+(?!~)",  # Discord
        r"pypi-Ag~{40,}+|dckr_pat_~{20,}+|ATATT3[\w=-]{40,}+|sq0(?:atp|csp)-~{22,}+|tskey-[a-z]+-~{20,}+",
        r"(?:npm|hf|gsk|r8|ntn|secret|lin_api|sbp|do[opr]_v1|shp(?:at|ss|ca|pa)|glsa|pul|rubygems)_[A-Za-z0-9]{30,}+\w*+",
        r"(?:xai|pplx|nvapi|tvly|tvly-dev|PMAK)-(?=[A-Za-z0-9_]{16})~{30,}+|sb_secret_~{20,}+|sntry[su]_[\w+/=]{40,}+",
        r"dapi[0-9a-f]{32}\b|AGE-SECRET-KEY-1[A-Z0-9]{50,}+|LTAI[A-Za-z0-9]{15,20}\b|AKID[A-Za-z0-9]{32}\b",
    )
).replace("~", r"[\w-]")
_VENDOR_KEY = rf"(?a)(?:(?<=\\)[nrt]|(?<=%)[0-9A-F]{{2}}|-{{1,2}})??({_VENDORS})"

_URL_PASSWORD = r"""[^\s:/"'\\<>]{0,128}+:(?!\d{1,5}[/?])([^\s"\\/]{1,2048}|[^\s"\\@]{1,128})@(?=[\w\[$%{/-])"""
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


def url_secrets(view: View) -> Iterator[Span]:
    """Passwords and tokens before the host, webhook paths, signatures, and database addresses that are no URLs."""
    text = view.text
    for scheme in view.find(rb"://(?=(?:[^\s@:]++|:(?!//))*+@|hooks\.|discord|open\.)"):
        found = compiled(f"{_WEBHOOK}|{_URL_TOKEN}|{_URL_PASSWORD}").match(text, scheme.end())
        if found and found.lastindex and not is_placeholder(found[found.lastindex]):
            yield found.span(found.lastindex)
    for row in view.find(rb"""5432:(?<=:5432:)[\w*-]{1,63}+:[\w*.-]{1,63}+:([^\s"'\\]++)"""):  # .pgpass
        if not is_placeholder(text[row.start(1) : row.end(1)]):
            yield row.span(1)
    if "&" in text or "?" in text:
        for signature in view.find(rb"g(?<=[?&;-]sig)(?:nature)?=([\w%+/=-]{16,}+)"):
            yield signature.span(1)
    if "@" in text:
        for host in view.find(rb"@(?:(tcp\()|(?://)?[\w.-]{1,100}+:1521\b)"):
            divider = ":" if host[1] else "/"  # Go's MySQL driver, or Oracle
            pattern = compiled(rf"""\w{divider}([^\s"'`\\{divider}]++)\Z""")
            login = pattern.search(text, max(0, host.start() - 100), host.start())
            if login and not is_placeholder(login[1]):
                yield login.span(1)
