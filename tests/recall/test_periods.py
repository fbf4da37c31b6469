from datetime import date

import pytest

from memlab.recall.periods import period_in

TODAY = date(2026, 3, 11)  # a Wednesday


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("yesterday", "2026-03-10", "2026-03-10"),
        ("on May 3rd, 2023", "2023-05-03", "2023-05-03"),
        ("on 3 May", "2025-05-03", "2025-05-03"),
        ("the run of 2026-01-05", "2026-01-05", "2026-01-05"),
        ("the 3rd of may went well", "2025-05-03", "2025-05-03"),
        ("what broke in may and why", "2025-05-01", "2025-05-31"),
        ("on 3 may we shipped", "2025-05-03", "2025-05-03"),
        ("in December", "2025-12-01", "2025-12-31"),
        ("last week", "2026-03-02", "2026-03-08"),
        ("last Wednesday", "2026-03-04", "2026-03-04"),
        ("three days ago", "2026-03-08", "2026-03-08"),
        ("in the past two weeks", "2026-02-25", "2026-03-11"),
        ("上个月", "2026-02-01", "2026-02-28"),
        ("去年7月下旬", "2025-07-21", "2025-07-31"),
        ("1月到2月", "2026-01-01", "2026-02-28"),
    ],
)
def test_a_named_time(text, first, last):
    assert period_in(text, TODAY) == (date.fromisoformat(first), date.fromisoformat(last))


@pytest.mark.parametrize(
    "text",
    [
        "it may fail",
        "step 2 may fail",
        "logging in may hang",
        "all 3 may be stale",
        "v1.2 Dec",
        "the market",
        "February 45",
        "2026-13-01",
        "三个月的数据",
        "0000年1月",
    ],
)
def test_no_time(text):
    assert period_in(text, TODAY) is None
