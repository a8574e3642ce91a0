"""Time phrases in Polish, Russian and Ukrainian."""

from solid_memory.recall.time_phrases.language import Language

_ZESZLY = "(zeszłym|zeszły|zeszłą|zeszłego|zeszłej|ubiegłym|ubiegły|ubiegłą|ubiegłego)"

POLISH = Language(
    phrases={
        "today": "(dzisiaj|dziś)",
        "this morning": "(dzisiaj|dziś) rano",
        "last night": "wczoraj (wieczorem|w nocy); (zeszłej|ostatniej) nocy",
        "yesterday": "wczoraj [rano|po południu]",
        "day before yesterday": "przedwczoraj",
        "recently": "(niedawno|ostatnio); ostatnim czasie",
        "ago": "{count} {unit} temu; {one} temu",
        "past": "(ostatnich|ostatnie) {count} {unit}",
        "this": "(tym|tego) {unit}",
        "last": f"{_ZESZLY} {{unit}}",
        "last weekday": f"{_ZESZLY} {{weekday}}",
        "last weekend": f"{_ZESZLY} weekend",
        "date": """{day} {month} [{year}] [roku|r]; {month} {year} [roku|r]; <w|we|od> {month};
            <w|od> {year} [roku|r]""",
    },
    past_phrases={"last weekday": "<w|we> {weekday}"},
    false_friends="(dwadzieścia|trzydzieści|czterdzieści) {count}",
    relations={
        "on": "(w|we|z|dnia|w dniu|w ciągu|przez) {date}",
        "since": "od {date}",
        "before": "przed {date}",
        "after": "po {date}",
    },
    months="""stycznia|styczeń|styczniu, lutego|luty|lutym, marca|marzec|marcu,
        kwietnia|kwiecień|kwietniu, maja|maj|maju, czerwca|czerwiec|czerwcu, lipca|lipiec|lipcu,
        sierpnia|sierpień|sierpniu, września|wrzesień|wrześniu,
        października|październik|październiku, listopada|listopad|listopadzie,
        grudnia|grudzień|grudniu""",
    weekdays="poniedziałek, wtorek, środę|środa, czwartek, piątek, sobotę|sobota, niedzielę",
    units="""dzień|dni, tydzień|tygodnie|tygodni|tygodniu|tygodnia,
        miesiąc|miesiące|miesięcy|miesiącu|miesiąca, rok|roku|lata|lat""",
    one_unit="dzień, tydzień, miesiąc, rok",
    counts="""jeden, dwa|dwóch, trzy|trzech, cztery|czterech, pięć|pięciu, sześć, siedem|siedmiu,
        osiem, dziewięć, dziesięć""",
    few="kilka|kilku|parę",
    past=r"\w(?:ł(?:[ae][mś]|[aoy])?|liśmy|łyśmy)\b",
    future=r"\b(?:będ\w{1,5}|powin\w{1,8}|mogę)\b",
    vague="""a było byłam byłem ci co coś czy czym do działo gdzie i ja jak kto mi mnie mówiłam
        mówiłem na o robił robiła robiłam robiłem robiliśmy rozmawialiśmy się stało to u w we
        wydarzyło z zrobiłam zrobiłem""",
)

_PROSHLY = "(прошлой|прошлом|прошлый|прошлую|прошлое|прошлого|прошлая)"

RUSSIAN = Language(
    phrases={
        "today": "сегодня",
        "this morning": "сегодня утром",
        "this evening": "сегодня вечером",
        "last night": "вчера (вечером|ночью); прошлой ночью",
        "yesterday": "вчера [утром|днём]",
        "day before yesterday": "позавчера",
        "recently": "недавно; последнее время; на днях",
        "ago": "{count} {unit} [тому] назад; {one} [тому] назад",
        "past": "последние {count} {unit}; <за> (последний|последнюю) {one}",
        "this": "(этой|этом|эту|этот) {unit}",
        "last": f"{_PROSHLY} {{unit}}",
        "before last": "(позапрошлой|позапрошлом) {unit}",
        "last weekday": f"{_PROSHLY} {{weekday}}",
        "last weekend": "(прошлые выходные|прошлых выходных)",
        "date": """{day} {month} [{year}] [года|г]; {month} {year} [года|г]; <в|с> {month};
            <в|с> {year} [году|года|г]""",
    },
    past_phrases={"last weekday": "<в|во> {weekday}"},
    false_friends="(двадцать|тридцать|сорок) {count}",
    relations={
        "on": "(в|во|на|за|от) {date}",
        "since": "(с|со) {date}",
        "before": "до {date}",
        "after": "после {date}",
    },
    months="""января|январь|январе, февраля|февраль|феврале, марта|март|марте, апреля|апрель|апреле,
        мая|май|мае, июня|июнь|июне, июля|июль|июле, августа|август|августе,
        сентября|сентябрь|сентябре, октября|октябрь|октябре, ноября|ноябрь|ноябре,
        декабря|декабрь|декабре""",
    weekdays="понедельник, вторник, среду, четверг, пятницу, субботу, воскресенье",
    units="""день|дня|дней, неделю|недели|недель|неделе|неделя, месяц|месяца|месяцев|месяце,
        год|года|году|лет""",
    one_unit="день, неделю, месяц, год",
    counts="один|одну, два|две, три, четыре, пять, шесть, семь, восемь, девять, десять",
    few="несколько",
    couple="пару",
    ordinal="-го|го",
    past=r"(?:[аеиыяё]л(?:[аио]|ся|[аио]сь)?|шл[аио])\b",
    future=r"\b(?:буд\w{1,3}|стоит|нужно|надо|мне \w{1,20}ть)\b",
    vague="""а был была было в вообще всё где говорил говорила говорили делал делала делали
        занимался занималась и как кто меня мне мной мы на нового о об обсуждали произошло
        происходило расскажи рассказывал рассказывала с сделал сделала случилось со тебе ты у чем
        что это я""",
)

_MYNULY = "(минулого|минулому|минулий|минулої|минулу|минулій)"

UKRAINIAN = Language(
    phrases={
        "today": "сьогодні",
        "this morning": "сьогодні (вранці|зранку)",
        "last night": "(вчора|учора) (ввечері|увечері|вночі); минулої ночі",
        "yesterday": "(вчора|учора) [вранці|зранку|вдень]",
        "day before yesterday": "позавчора",
        "recently": "(нещодавно|недавно|днями); останнім часом",
        "ago": "{count} {unit} (тому|назад); {one} (тому|назад)",
        "past": "останні {count} {unit}",
        "this": "(цього|цьому|цей) {unit}",
        "last": f"{_MYNULY} {{unit}}",
        "before last": "(позаминулого|позаминулому) {unit}",
        "last weekday": f"{_MYNULY} {{weekday}}",
        "last weekend": "(минулі вихідні|минулих вихідних)",
        "date": """{day} {month} [{year}] [року|р]; {month} {year} [року|р]; <в|у|з> {month};
            <в|у|з> {year} [році|року|р]""",
    },
    past_phrases={"last weekday": "<в|у> {weekday}"},
    false_friends="(двадцять|тридцять|сорок) {count}",
    relations={
        "on": "(в|у|на|за|від) {date}",
        "since": "(з|із) {date}",
        "before": "до {date}",
        "after": "після {date}",
    },
    months="""січня|січень|січні, лютого|лютий|лютому, березня|березень|березні,
        квітня|квітень|квітні, травня|травень|травні, червня|червень|червні, липня|липень|липні,
        серпня|серпень|серпні, вересня|вересень|вересні, жовтня|жовтень|жовтні,
        листопада|листопад|листопаді, грудня|грудень|грудні""",
    weekdays="""понеділок|понеділка, вівторок|вівторка, середу|середи, четвер|четверга,
        п ятницю|п ятниці, суботу|суботи, неділю|неділі""",
    units="""день|дні|днів|дня, тиждень|тижні|тижнів|тижня, місяць|місяці|місяців|місяця,
        рік|роки|років|року|році""",
    one_unit="день, тиждень, місяць, рік",
    counts="один, два|дві, три, чотири, п ять, шість, сім, вісім, дев ять, десять",
    few="кілька|декілька",
    couple="пару",
    ordinal="-го|го",
    past=r"[аеиіїуя](?:в|вся|л[аио](?:с[ья])?)\b",
    future=r"\b(?:буд\w{1,3}|варто|треба|мені \w{1,20}ти)\b",
    vague="""а був була було в відбувалося відбулося говорили де з зі зробив зробила і казав казала
        мене мені ми мною на нового обговорювали про робив робила робили розкажи сталося ти тобі
        трапилося у хто це чим що я як""",
)
