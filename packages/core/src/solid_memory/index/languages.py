"""Telling whether a text is in another language than English, without a model."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import repeat

# These are frequent in one of the languages that use the Latin alphabet, and are no English words.
_OTHER = """
der das und ist sind nicht ich mein meine meinen meinem meiner ein eine einen einem einer mit für
von vom zum zur auf aus bei beim nach seit gegen habe haben hatte wo wie wer wann welche welcher
welches welchen welchem warum wohin woher womit kein keine sich sie wir mich mir ihr ihre ihren
dem im zu als auch noch oder sehr gern gerne jeden jede kann soll muss darf wird wohnt lebt mag
arbeitet gibt nutzer nutzerin benutzer zwei drei ohne bitte danke heute gestern viel er
que qué cuál cual cuándo cuando dónde donde cómo como quién cuántos una uno unos las los del por
para pero muy tiene tengo está estoy soy mis sus su se el en es al vive trabaja gusta usuario cada
desde hace hay dos mi de la le les lo un con alguna algún
je il elle nous vous est sont suis une des du au aux et dans avec sur pas mon mes ses sa ce cette
qui quoi quel quelle quels quelles où quand pourquoi combien chez très aime habite travaille deux
utilisateur depuis fois fait ai ne tous
não uma um os em na nas nos da das com meu minha meus minhas tem tenho sou qual quais onde quem
quando você ele ela eu gosta mora trabalha usuário ao aos é
che di della nel nella sono ho mio mia miei quale quali cosa perché gli alla ogni piace lavora è
het een ik niet zijn heeft heb mijn voor naar waar welke wat hoe wanneer woont werkt ook maar
och är jag har inte att på min mitt vad vilken hur och og jeg ikke til hvor hvad hva af av
się jest nie że na jak jaki jaka jakie gdzie czy kiedy czym kto mój moja moje mam
jestem jako użytkownik od po dla lubi mieszka pracuje jsem jsou není mám kde jaký
ve bir bu için ile çok hangi nerede nasıl kaç nedir değil benim kullanıcı neden kim mı mu
olarak și este sunt cu pentru unde olen ovat että missä mikä egy és hogy nem hol
yang saya tidak dengan untuk adalah apa suka tinggal dari tôi của không là có và
"""
_ENGLISH = """
the and of to is are were be been has have had does did for with from that this these it its i my
you your he she his they their we our what which where when who how why not at by about would can
loves likes lives works prefers uses enjoys wants user
"""
# These are half a sign each, like the words of two letters, because English texts have them too.
_DOUBTFUL = """
der das des del los las est com mag hur hol mon pas les yang tem min att uno ele con kim hay jest
mit nas aux apa kde
"""
_BORROWED = """
café cafés résumé fiancé fiancée naïve cliché jalapeño jalapeños sauté pokémon crème brûlée déjà
rosé piña açaí entrée purée soufflé crêpe crêpes décor façade à
"""
_WORD = re.compile(r"[^\W\d_]+")
# Links, paths, addresses and code are in no language.
_CODE = re.compile(r"(?<!\S)(?=[^\s/@_=\\{}<>`]*+[/@_=\\{}<>`])\S++")
_OTHER_SCRIPT = re.compile("[\u0370-\u1cff\u1f00-\u1fff\u3040-\ud7af]{2,}")
_ACCENTED = re.compile("[\u00df-\u024f\u1e00-\u1eff]")
_RARE = re.compile("[ßıİğşłąężśćńřěůőűươđ]")
_SAMPLE = 400
ENGLISH, LIKELY_OTHER, CLEARLY_OTHER = 0, 1, 2


@cache
def _evidence() -> dict[str, float]:
    """Return how much each known word speaks for another language, or against one."""
    other = {word: 0.5 if len(word) < 3 and word.isascii() else 1 for word in _OTHER.split()}
    kinds = ((_DOUBTFUL, 0.5), (_BORROWED, 0), (_ENGLISH, -1))
    return other | {word: weight for words, weight in kinds for word in words.split()}


def language_of(text: str, is_english: Callable[[str], bool] | None = None) -> int:
    """Return `ENGLISH`, `LIKELY_OTHER` or `CLEARLY_OTHER` for the start of a text.

    The signs of another language are its script, its small words and its accents. Names such as
    "Los Angeles" or "José" don't count. A text with no signs at all is taken to be English. So is
    one with a single sign, as in "hay fever", if `is_english` accepts all of its other words.
    """
    sample, evidence = text[:_SAMPLE], _evidence()
    if sample.isascii() and sum(map(evidence.get, sample.lower().split(), repeat(0))) <= (
        -1 if "?" in sample else 0
    ):
        return ENGLISH
    words = _WORD.findall(_CODE.sub(" ", sample))
    signs = [*_signs(words)]
    full, against = signs.count(1), signs.count(-1)
    accents = sum(s == 0.5 and not word.isascii() for s, word in zip(signs, words, strict=True))
    short = signs.count(0.5) - accents
    # Names and borrowed phrases often have several short words, as in "Oscar de la Hoya".
    plain = (word for word, sign in zip(words, signs, strict=True) if not sign and word.islower())
    unknown = (word for word in plain if is_english and len(word) > 3 and not is_english(word))
    if short > 1 and not (full or accents or next(unknown, None)):
        short = 1
    total = full + (accents + short) / 2 - against
    total += "¿" in sample
    if sample.rstrip().endswith("?") and len(words) > 2 and not against:
        total += 0.5  # Few English questions of that length have none of the small words.
    if not sample.isascii() and (letters := sum(map(len, _OTHER_SCRIPT.findall(sample)))):
        # One sign of these scripts can say as much as several Latin letters. But among English
        # words, it is more likely to be part of a name or a quotation.
        total += letters if letters > sum(map(len, words)) * (0.6 if against else 0.25) else 0
    if is_english and total < CLEARLY_OTHER and full + short < 2 and sample.isascii():
        rest = [word.lower() for word, sign in zip(words, signs, strict=True) if sign <= 0]
        total *= not all(len(word) < 4 or is_english(word) for word in rest or words)
    return max(ENGLISH, min(int(total), CLEARLY_OTHER))


def _signs(words: list[str]) -> Iterator[float]:
    """Yield how much each word speaks for another language than English, or against one."""
    evidence = _evidence()
    for at, word in enumerate(words):
        lower = word.lower()
        accent = 1 if _RARE.search(lower) else 0.5 if _ACCENTED.search(lower) else 0
        weight = evidence.get(lower, accent)
        is_name = word[0].isupper() and (at > 0 or word.isupper() or lower not in evidence)
        yield weight if weight < 0 or not is_name else 0
