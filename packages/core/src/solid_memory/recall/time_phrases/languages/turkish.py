"""Time phrases in Turkish."""

from solid_memory.recall.time_phrases.language import Language

TURKISH = Language(
    phrases={
        "today": "(bugün|bugünkü)",
        "this morning": "bu sabah",
        "this evening": "bu akşam",
        "last night": "dün (gece|akşam)",
        "yesterday": "dünkü; dün sabah",
        "day before yesterday": "(evvelsi|evvelki) gün; dünden önceki gün",
        "recently": "(geçenlerde|son zamanlarda|son günlerde|yakın zamanda|geçen gün)",
        "ago": "{count} {unit} (önce|evvel)",
        "past": "son {count} {unit} [içinde]",
        "this": "bu {unit}",
        "last": "(geçen|geçtiğimiz) {unit}; geçen hafta {weekday} [günü]",
        "last weekday": "(geçen|geçtiğimiz) {weekday} [günü]",
        "last weekend": "(geçen|geçtiğimiz) (hafta sonu|haftasonu)",
        "date": "{day} {month} [{year}]; {month} {year}; {month} ayında; {year} yılında",
    },
    past_phrases={"last weekday": "{weekday} günü", "weekend": "bu hafta sonu"},
    shared_phrases={"yesterday": "dün"},
    false_friends="(yirmi|otuz|kırk|on) {count}",
    relations={
        "on": "{date} (' da|' de|' ta|' te|tarihinde|günü)",
        "since": "{date} (dan|den|tan|ten) beri",
        "before": "{date} (dan|den|tan|ten) önce",
        "after": "{date} (dan|den|tan|ten) sonra",
    },
    months="ocak, şubat, mart, nisan, mayıs, haziran, temmuz, ağustos, eylül, ekim, kasım, aralık",
    weekdays="pazartesi, salı, çarşamba, perşembe, cuma, cumartesi, pazar",
    units="gün|günde, hafta|haftada|haftaki, ay|ayda|ayki, yıl|yılda|yılki|sene|senede",
    counts="bir, iki, üç, dört, beş, altı, yedi, sekiz, dokuz, on",
    few="birkaç|bir kaç",
    past=r"\b(?!şimdi|kendi|kedi|kredi|saati)\w{2,30}(?:[dt][ıiuü][mnk]?|m[ıiuü]ş)\b",
    vague="""anlattım bana ben benim bir biz bu dedim hakkında için ile kim konuştuk mı mu nasıl ne
        neler nerede neredeydim neydi oldu olmuştu sana şey söyledim ve yaptı yaptık yaptım
        yapmıştım""",
)
