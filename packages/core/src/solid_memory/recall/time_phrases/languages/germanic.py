"""Time phrases in German and Dutch."""

from solid_memory.recall.time_phrases.language import Language

_LETZTE = """(letzte|letzten|letztes|letzter|letztem|vorige|vorigen|voriges|voriger|vergangene
    |vergangenen|vergangenes|vergangener)"""

GERMAN = Language(
    phrases={
        "today": "heute",
        "this morning": "heute (morgen|früh|vormittag)",
        "this afternoon": "heute nachmittag",
        "this evening": "heute abend",
        "last night": "gestern (abend|nacht); (letzte|vergangene) nacht",
        "yesterday": "gestern [morgen|früh|vormittag|mittag|nachmittag]",
        "day before yesterday": "vorgestern",
        "recently": "(neulich|kürzlich|letztens); vor kurzem; in letzter zeit; den letzten tagen",
        "ago": "vor {count} {unit}",
        "past": "(den|die|der) (letzten|vergangenen) {count} {unit}",
        "this": "(diese|diesen|dieses|dieser|diesem) {unit}",
        "last": f"{_LETZTE} {{unit}}; {_LETZTE} woche {{weekday}}; {{weekday}} {_LETZTE} woche",
        "before last": "(vorletzte|vorletzten|vorletztes|vorletzter) {unit}",
        "last weekday": f"{_LETZTE} {{weekday}}",
        "last weekend": f"{_LETZTE} wochenende",
        "date": """{day} {month} [{year}]; {month} {year}; {season} {year}; <im|seit> {month};
            <im jahr|im jahre|seit> {year}""",
    },
    past_phrases={"last weekday": "<am|seit> {weekday}", "weekend": "<am> wochenende"},
    false_friends=f"""{_LETZTE} {{unit}} (des|meines|meiner|vor);
        (am|der|den) {_LETZTE} {{weekday}} (im|des)""",
    relations={
        "on": "(am|im|in|in der|von|vom|an|im jahr|im jahre|für) {date}",
        "since": "seit [dem] {date}",
        "before": "vor [dem] {date}",
        "after": "nach dem {date}",
    },
    months="""januar|jänner, februar, märz|maerz, april, mai, juni, juli, august, september,
        oktober, november, dezember""",
    weekdays="montag, dienstag, mittwoch, donnerstag, freitag, samstag|sonnabend, sonntag",
    units="tag|tage|tagen, woche|wochen, monat|monate|monaten, jahr|jahre|jahren",
    counts="einem|einer, zwei, drei, vier, fünf, sechs, sieben, acht, neun, zehn, elf, zwölf",
    few="ein paar|paar|einigen|wenigen",
    ordinal=".",
    seasons="frühling|frühjahr, sommer, herbst, winter",
    past=r"\b(?:war|waren|hatte|hatten|gab|ging|wurde|passiert|besprochen|erzählt|besucht"
    r"|(?:an|auf|aus|ein|mit)?ge\w{3,20}(?:t|en)(?=\W*$))\b",
    future=r"\b(?:soll\w{0,3}|werde|wird|muss|kann ich|geplant)\b",
    vague="""alles am an auf bei besprochen bin das dem den der des die dir du ein eine er erzähl
        erzählt es etwas für gab gemacht geredet gesagt geschah geschehen gesprochen getan gewesen
        gibt hab habe haben hast hat ich im in ist los mein meine mir mit neues noch passiert
        passierte sie sind so über um und uns vom von war waren was weißt wer wie wir wo worüber
        zu""",
)

_VORIGE = "(vorige|vorig|afgelopen|verleden)"

DUTCH = Language(
    phrases={
        "today": "vandaag",
        "this morning": "(vanochtend|vanmorgen)",
        "this afternoon": "vanmiddag",
        "this evening": "vanavond",
        "last night": "(gisteravond|gisterenavond); afgelopen nacht",
        "yesterday": "(gisteren|gisterochtend|gistermiddag)",
        "day before yesterday": "eergisteren",
        "recently": "(onlangs|recentelijk); de laatste tijd; kort geleden",
        "ago": "{count} {unit} geleden",
        "past": "[de] afgelopen {count} {unit}",
        "this": "(deze|dit) {unit}",
        "last": f"{_VORIGE} {{unit}}; vorige week {{weekday}}",
        "last weekday": f"{_VORIGE} {{weekday}}",
        "last weekend": f"{_VORIGE} weekend",
        "date": "{day} {month} [{year}]; {month} {year}; <in|sinds> {month}; <in|sinds> {year}",
    },
    past_phrases={"last weekday": "<op|sinds> {weekday}"},
    relations={
        "on": "(op|in|van) {date}",
        "since": "sinds {date}",
        "before": "voor {date}",
        "after": "na {date}",
    },
    months="""januari, februari, maart, april, mei, juni, juli, augustus, september, oktober,
        november, december""",
    weekdays="maandag, dinsdag, woensdag, donderdag, vrijdag, zaterdag, zondag",
    units="dag|dagen, week|weken, maand|maanden, jaar|jaren",
    counts="een, twee, drie, vier, vijf, zes, zeven, acht, negen, tien, elf, twaalf",
    few="een paar|paar|enkele",
    past=r"\b(?:was|waren|had|deed|ging|at|zei|gebeurde|besproken|ge\w{2,20}(?:t|d|en|aan)(?=\W*$))\b",
    future=r"\b(?:zal|moet|ga ik|kan ik|gepland)\b",
    vague="""aan allemaal alles ben besproken dat de deed die een en er gebeurd gebeurde gedaan
        gepraat gezegd had heb hebben heeft het hij hoe iets ik in is je jij me met mij mijn op over
        te van verteld voor waar waarover was wat we wie wij ze zijn""",
)
