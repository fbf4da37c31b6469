"""Words match across spellings and forms, and courtesies are no match, in languages that memlab has no lists for."""

import pytest


@pytest.mark.parametrize("padding", [5, 400])
@pytest.mark.parametrize(
    ("stored", "prompt"),
    [
        ("Hasło do łącza leży w sejfie.", "haslo do lacza?"),
        ("Nøglen til køleskabet ligger øverst.", "noglen koleskabet?"),
        ("Yazıcı ışığı kırmızı yanıyor.", "YAZICI IŞIĞI?"),
        ("Faturalarımızı arşivde saklıyoruz.", "Faturalar arşiv nerede?"),
        ("Palvelimen varmuuskopiot ovat kellarissa.", "Missä palvelin varmuuskopio?"),
        ("Die Sicherungskopienverwaltung läuft nachts.", "Wann läuft die Kopienverwaltung?"),
        ("Der Zeitplan hängt im Flur.", "Wo hängt der Wartungszeitplan?"),
        ("المفاتيح القديمة في الدرج.", "أين مفاتيح قديمة؟"),
        ("הגיבויים נשמרים במרתף.", "איפה גיבויים נשמרים?"),
        ("The importer is in F# and the rest in Go.", "Which part is in F#?"),
        ("The report is in R and the rest in Go.", "Which part uses R?"),
        ("We build the codec with g++, not clang.", "What needs g++?"),
    ],
)
def test_another_spelling_or_form_is_found(say, chatter, recalled, stored, prompt, padding):
    say(*chatter(padding), stored, *chatter(5))
    assert stored in recalled(prompt)


def test_a_language_with_a_symbol_is_told_from_its_letter(session, say):
    (sharp,), (plus,) = say("The shell is in C#."), say("The core is in C++.", day=1)
    assert [session.recall(f"Which part is in {name}?").hits[0].id for name in ("C#", "C++")] == [sharp, plus]


@pytest.mark.parametrize(
    ("courtesy", "prompt"),
    [
        ("Kiitos, jatkan työtä.", "Kiitos, jatka"),
        ("Terima kasih, saya lanjutkan.", "Terima kasih"),
        ("Ευχαριστώ, συνεχίζω.", "Ευχαριστώ"),
        ("결과를 확인해 주세요.", "날씨를 확인해 주세요"),
    ],
)
def test_what_is_said_all_the_time_is_no_match(say, chatter, recalled, courtesy, prompt):
    say(*chatter(12), *[("assistant", f"{courtesy} {number}") for number in range(6)])
    assert recalled(prompt) == ""
