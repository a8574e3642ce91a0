"""Time phrases in Spanish, French, Italian and Portuguese."""

from solid_memory.recall.time_phrases.language import Language

SPANISH = Language(
    phrases={
        "today": "hoy",
        "this morning": "esta mañana",
        "this afternoon": "esta tarde",
        "this evening": "esta noche",
        "last night": "anoche; ayer por la noche",
        "yesterday": "ayer [por la mañana|por la tarde]",
        "day before yesterday": "(anteayer|antier); antes de ayer",
        "recently": "(recientemente|últimamente); hace poco; el otro día",
        "ago": "hace {count} {unit}",
        "past": "(los últimos|las últimas) {count} {unit}",
        "this": "(esta|este) {unit}",
        "last": """[la|el] {unit} (pasada|pasado); (la pasada|el pasado) {unit};
            [el] {weekday} de la semana pasada""",
        "last weekday": "[el] {weekday} pasado; [el] pasado {weekday}",
        "last weekend": "[el] fin de semana pasado; [el] pasado fin de semana",
        "date": """{day} de {month} [de {year}]; {day} de {month} del {year};
            {day} {month} {year}; {month} [de|del] {year}; <en|desde> {month}; <en|desde> {year}""",
    },
    past_phrases={"last weekday": "<el> {weekday}"},
    false_friends="hoy en día; (los últimos|las últimas) {count} {unit} (de|del)",
    relations={
        "on": "(el|en|de|del|durante) {date}",
        "since": "desde [el] {date}",
        "before": "antes (de|del) {date}",
        "after": "después (de|del) {date}",
    },
    months="""enero, febrero, marzo, abril, mayo, junio, julio, agosto, septiembre|setiembre,
        octubre, noviembre, diciembre""",
    weekdays="lunes, martes, miércoles, jueves, viernes, sábado, domingo",
    units="día|días, semana|semanas, mes|meses, año|años",
    counts="un|una, dos, tres, cuatro, cinco, seis, siete, ocho, nueve, diez, once, doce",
    few="unos|unas|unos pocos|algunos|algunas|varios|varias",
    couple="un par de",
    past=r"\b(?:hice|hizo|hicimos|fui|fue|dije|dijo|tuve|estuve|hubo|vi|he|has|ha|hemos"
    r"|(?!qué|café|aquí|allí|así|bebé)\w{2,20}(?:[éíó]|aste|iste|aron|ieron))\b",
    future=r"\b(?:debo|debería|puedo|voy a|tengo que|\w{2,20}[aei]rá)\b",
    vague="""a al algo con conté cuéntame de del dije dijiste dónde el en es estuve fue ha hablamos
        hablé has he hecho hemos hice hicimos hiciste hizo la las lo los me mi nos ocurrido ocurrió
        para pasado pasó por qué quién se sobre sucedió te todo un una y yo""",
)

FRENCH = Language(
    phrases={
        "today": "aujourd hui",
        "this morning": "ce matin",
        "this afternoon": "cet après midi",
        "this evening": "ce soir",
        "last night": "hier soir; la nuit dernière",
        "yesterday": "hier (matin|midi|après midi)",
        "day before yesterday": "avant hier",
        "recently": "(récemment|dernièrement); ces derniers (temps|jours); l autre jour",
        "ago": "il y a {count} {unit}",
        "past": "(ces|les) {count} (derniers|dernières) {unit}",
        "this": "(cette|ce) {unit} [ci]",
        "last": """[la|le|l] {unit} (dernière|dernier|passée|passé);
            {weekday} de la semaine dernière""",
        "last weekday": "{weekday} (dernier|passé)",
        "last weekend": "[le] (week end|weekend) (dernier|passé)",
        "date": """{day} {month} [{year}]; {month} {year}; <en|depuis|mois de> {month};
            <en|depuis> {year}""",
    },
    past_phrases={"last weekday": "{weekday}"},
    shared_phrases={"yesterday": "hier"},
    false_friends="""{weekday} prochain; (le|chaque|un) {weekday}; {day} mars (bar|bars);
        les {count} (derniers|dernières) {unit} (de|du|des); il y a {count} {unit} (dans|par)""",
    relations={
        "on": "(le|en|de|du|d|pendant|durant|au mois de) {date}",
        "since": "depuis [le] {date}",
        "before": "avant [le] {date}",
        "after": "après [le] {date}",
    },
    months="""janvier, février, mars, avril, mai, juin, juillet, août, septembre, octobre, novembre,
        décembre""",
    weekdays="lundi, mardi, mercredi, jeudi, vendredi, samedi, dimanche",
    units="jour|jours, semaine|semaines, mois, an|ans|année|années",
    counts="un|une, deux, trois, quatre, cinq, six, sept, huit, neuf, dix, onze, douze",
    few="quelques|plusieurs",
    ordinal="er",
    past=r"\b(?:étais|était|avais|avait|(?:ai|as|a|avons|avez|ont|suis|est|sommes)(?:-t)?"
    r"(?:-\w{2,4})? (?:\w{2,20}ée?s?|fait|dit|pris|mis|appris|écrit|vu|lu|bu|eu|reçu|venue?))\b",
    future=r"\b(?:dois|devrais|vais|peux|pourrais|prévu)\b",
    vague="""a ai arrivé as au avec avons c ce chose d de des discuté dit du en est et étais était
        eu fait il j je l la le les m ma me mes moi mon nous on où parlé passé qu que quel quelle
        quelque qui quoi raconté s se suis t tu un une y""",
)

ITALIAN = Language(
    phrases={
        "today": "oggi",
        "this morning": "(stamattina|stamani); questa mattina",
        "this evening": "stasera",
        "last night": "ieri (sera|notte); la notte scorsa",
        "yesterday": "ieri [mattina|pomeriggio]",
        "day before yesterday": "[l] (altro ieri|altroieri); ieri l altro; avantieri",
        "recently": "(recentemente|ultimamente); di recente; l altro giorno",
        "ago": "{count} {unit} fa",
        "past": "(negli ultimi|nelle ultime|gli ultimi|le ultime) {count} {unit}",
        "this": "(questa|questo|quest) {unit}",
        "last": "[la|il|l] {unit} (scorsa|scorso); [la|lo] (scorsa|scorso) {unit}",
        "last weekday": "{weekday} (scorso|scorsa); [lo|la] (scorso|scorsa) {weekday}",
        "last weekend": """[lo] scorso (fine settimana|weekend);
            [il] (fine settimana|weekend) scorso""",
        "date": "{day} {month} [{year}]; {month} [del] {year}; <a|in|da> {month}; <nel|dal> {year}",
    },
    past_phrases={"last weekday": "{weekday}"},
    false_friends="""{weekday} (prossimo|prossima); (il|la|ogni|di|prossimo|prossima) {weekday};
        (negli ultimi|nelle ultime|gli ultimi|le ultime) {count} {unit} (di|del|della)""",
    relations={
        "on": "(il|l|a|in|nel|nella|di|del|della) {date}",
        "since": "(da|dal) {date}",
        "before": "prima (di|del) {date}",
        "after": "dopo [il] {date}",
    },
    months="""gennaio, febbraio, marzo, aprile, maggio, giugno, luglio, agosto, settembre, ottobre,
        novembre, dicembre""",
    weekdays="lunedì, martedì, mercoledì, giovedì, venerdì, sabato, domenica",
    units="giorno|giorni, settimana|settimane, mese|mesi, anno|anni",
    counts="un|una, due, tre, quattro, cinque, sei, sette, otto, nove, dieci, undici, dodici",
    few="qualche|alcuni|alcune|pochi|poche",
    couple="un paio di",
    ordinal="º|°",
    past=r"\b(?:ero|era|avevo|(?:ho|hai|ha|abbiamo|hanno|sono|è|siamo) "
    r"\w{1,20}(?:[aiu]t[oaie]|tto|sto|sso|so))\b",
    future=r"\b(?:devo|dovrei|posso|potrei)\b",
    vague="""a abbiamo accaduto al che chi come con cos cosa da del detto di dove e ero fatto ha hai
        ho i il in io l la le lo mi mia mio parlato per qualcosa raccontato si sono stato successo
        ti tutto un una""",
)

PORTUGUESE = Language(
    phrases={
        "today": "hoje",
        "this morning": "hoje (de manhã|cedo); esta manhã",
        "this afternoon": "hoje à tarde",
        "this evening": "hoje à noite",
        "last night": "ontem à noite; noite passada",
        "yesterday": "ontem [de manhã|à tarde]",
        "day before yesterday": "anteontem; antes de ontem",
        "recently": "(recentemente|ultimamente); há pouco tempo",
        "ago": "(há|faz) {count} {unit} [atrás]; {count} {unit} atrás",
        "past": "(nos últimos|nas últimas|os últimos|as últimas) {count} {unit}",
        "this": "(esta|este|nesta|neste|essa|esse|nessa|nesse) {unit}",
        "last": "{unit} (passada|passado); {weekday} da semana passada",
        "before last": "{unit} (retrasada|retrasado)",
        "last weekday": "{weekday} (passada|passado); (última|último) {weekday}",
        "last weekend": "(fim|final) de semana passado",
        "date": """{day} de {month} [de {year}]; {month} [de] {year}; <em|desde> {month};
            <em|desde> {year}""",
    },
    false_friends="""hoje em dia; (última|último) {weekday} (de|do);
        (nos últimos|nas últimas|os últimos|as últimas) {count} {unit} (de|do|da)""",
    relations={
        "on": "(em|no|na|de|do|da|a|o) [dia] {date}",
        "since": "desde [o|a] {date}",
        "before": "antes (de|do|da) {date}",
        "after": "depois (de|do|da) {date}",
    },
    months="""janeiro, fevereiro, março, abril, maio, junho, julho, agosto, setembro, outubro,
        novembro, dezembro""",
    weekdays="""segunda feira|segunda, terça feira|terça, quarta feira|quarta, quinta feira|quinta,
        sexta feira|sexta, sábado, domingo""",
    units="dia|dias, semana|semanas, mês|meses, ano|anos",
    counts="um|uma, dois|duas, três, quatro, cinco, seis, sete, oito, nove, dez, onze, doze",
    few="alguns|algumas|uns|umas|poucos|poucas",
    ordinal="º|°",
    past=r"\b(?:fiz|fez|fizemos|fui|foi|disse|tive|estive|houve|vi|li|comi|bebi|aprendi"
    r"|(?!estou|museu)\w{2,20}(?:ei|ou|eu|iu|aram|eram))\b",
    future=r"\b(?:devo|deveria|posso|vou|tenho que)\b",
    vague="""a aconteceu algo as com como contei conversamos da de disse do e em estive eu falamos
        falei fez fiz fizemos foi gente houve me meu minha na no nós o onde os para que quem se
        sobre te tudo um uma você""",
)
