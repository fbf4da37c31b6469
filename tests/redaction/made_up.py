"""Made-up secrets for the tables. In a case, ⟦...⟧ marks exactly what must become the mask."""

import base64
import random
import re
import string

from memlab.redact import MASK

ALNUM = string.ascii_letters + string.digits


def drawn(length, alphabet=ALNUM, seed=1):
    """Fake keys are put together at run time, so that no secret scanner trips on this file."""
    return "".join(random.Random(f"{seed}/{length}").choices(alphabet, k=length))


KEY = drawn(32)
HEX = drawn(40, "0123456789abcdef")
UUID = "3f2b8c1e-7a4d-4e9b-b6c0-5d1f2a3b4c5d"
JWT = ".".join(("eyJ" + drawn(33), "eyJ" + drawn(60), drawn(43, ALNUM + "-_")))
BEGIN, END = (f"-----{word} RSA PRIVATE" + " KEY-----" for word in ("BEGIN", "END"))
A, B = (drawn(64, ALNUM + "+/", seed) for seed in (2, 3))

SEED = "orbit walnut cradle sphere lumber tonight velvet oyster mango ribbon useless dragon"


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def written(case):
    return case.replace("⟦", "").replace("⟧", "")


def masked(case):
    return re.sub("⟦.*?⟧", MASK, case, flags=re.DOTALL)
