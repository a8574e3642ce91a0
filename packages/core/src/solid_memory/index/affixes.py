"""The endings and attached prefixes by which the forms of one word differ, outside English.

They are spelt as terms are: without accents, and without the final forms of letters.
"""

ENDINGS = frozenset(
    {""}
    | {
        *"""a e i o u y as os es s n en er em ern nen
        ie iu ia om ow owi owie ach ami ego emu ej ym ych ymi iem ou ech ovi
        da de ta te dan den tan ten ya ye yi yu in un nin nun im um si su la le yla yle
        lar ler lari leri larim lerim larda lerde daki deki imi umu imin umun ssa sta lla lle
        а е и о у ы ь э ю я і є ам ами ах ая ев еи ем ему его ею ие ии ими их им ию ия ов ові ого
        ое ои ом ому ою ую ые ыи ым ыми ых ью ям ями ях ів ть ти ет ешь ют ут ит ат ят л ла ли ло
        α ε η ι ο ω ασ εσ ησ οσ οι ου ων ουσ
        ा ि ी ु ू े ो ों ें ओं एं एँ ियों ियां ियाँ
        ه ي ك ها هم نا ات ان ون ين تي ته تها يه
        ה ו י כ ת ימ ות נו תי יה""".split()  # noqa: SIM905
    }
)
LONGEST_ENDING = max(map(len, ENDINGS))

_ARABIC = ("", "ال", "وال", "بال", "لل", "كال", "فال", "ولل", "و", "ب", "ل")
_HEBREW = ("", *"הובלמשכ", "וה", "וב", "ול", "ומ", "שה", "שב", "של", "מה", "כש")


def prefixes_for(word: str) -> tuple[str, ...]:
    """Return the articles and prepositions that a word's script attaches, starting with ""."""
    first = word[0]
    return _HEBREW if "\u05d0" <= first <= "\u05ea" else _ARABIC if _is_arabic(first) else ("",)


def _is_arabic(letter: str) -> bool:
    return "\u0620" <= letter <= "\u06ff"
