"""Time phrases in Hindi."""

from solid_memory.recall.time_phrases.language import Language

_PICHLE = "(पिछले|पिछला|पिछली|बीते|गत)"

HINDI = Language(
    phrases={
        "today": "आज",
        "this morning": "आज सुबह",
        "last night": "(पिछली|बीती) रात",
        "yesterday": "बीते कल",
        "recently": "हाल [ही] में; (आजकल|आज कल); पिछले दिनों",
        "ago": "{count} {unit} पहले",
        "past": "पिछले {count} {unit}",
        "this": "इस {unit}",
        "last": f"{_PICHLE} {{unit}}",
        "last weekday": f"{_PICHLE} {{weekday}}",
        "last weekend": f"{_PICHLE} (वीकेंड|सप्ताहांत)",
        "date": "{day} {month} [{year}]; {month} {year}; {month} में; {year} में",
    },
    # These words name tomorrow and the day after it too.
    past_phrases={
        "yesterday": "कल [सुबह|दोपहर]",
        "last night": "कल (रात|शाम)",
        "day before yesterday": "परसों",
        "last weekday": "{weekday} को",
    },
    false_friends="(अगले|हर) {weekday}; आने वाले कल; से {count} {unit} पहले; आज तक",
    relations={
        "on": "{date} (को|में|का|की|के)",
        "since": "{date} से",
        "before": "{date} (से|के) पहले",
        "after": "{date} के बाद",
    },
    months="""जनवरी, फ़रवरी, मार्च, अप्रैल, मई, जून, जुलाई, अगस्त, सितंबर|सितम्बर, अक्टूबर|अक्तूबर,
        नवंबर|नवम्बर, दिसंबर|दिसम्बर""",
    weekdays="सोमवार, मंगलवार, बुधवार, गुरुवार|बृहस्पतिवार, शुक्रवार, शनिवार, रविवार|इतवार",
    units="दिन|दिनों, हफ़्ते|हफ़्ता|हफ़्तों|सप्ताह, महीने|महीना|महीनों|माह, साल|सालों|वर्ष",
    counts="एक, दो, तीन, चार, पाँच, छह|छः, सात, आठ, नौ, दस",
    few="कुछ",
    past=r"(?<!\S)(?:था|थी|थे|थीं|हुआ|हुई|हुए|किया|गया|गई|गए|खाया|कहा|बताया|मिला|मिली|मैंने|हमने)"
    r"(?![^\s?।,.!])",
    future=r"(?:[ँंएेो]ग[ाीे]|चाहिए)(?![^\s?।,.!])",
    vague="""आपको कर कहा कहाँ किया किस की कुछ के को कौन क्या तुम्हें था थी थे ने बताओ बताया बात बारे
        मुझे में मेरे मैं मैंने रहा रही सब साथ हम हमने हुआ हुई है""",
)
