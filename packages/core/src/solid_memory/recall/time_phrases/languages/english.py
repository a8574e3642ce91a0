"""Time phrases in English."""

from solid_memory.recall.time_phrases.language import Language

_TO = "(to|until|till|through|-)"
_OWN = "(the|my|our|your|his|her|their|its|s)"

ENGLISH = Language(
    phrases={
        "today": "[earlier] today",
        "this morning": "[earlier] this morning",
        "this afternoon": "this afternoon",
        "this evening": "this evening; tonight",
        "last night": "last night; yesterday (evening|night)",
        "yesterday": "yesterday [morning|afternoon]",
        "yesterday and today": "today (and|or) yesterday; yesterday (and|or) today",
        "day before yesterday": "[the] day before yesterday; [the] night before last",
        "recently": "(recently|lately); the other day; in recent (days|weeks); not long ago",
        "ago": "{count} {unit} ago",
        "past": """[the|this|these] past {count} {unit}; (the|these|my) last {count} {unit};
            <in|over|from|during|within> last {count} {unit};
            [the|this] past {one}; the last {one}""",
        "this": "[earlier] this {one}; {weekday} [of] this week",
        "last": "last {one}; {weekday} [of] last week",
        "before last": "[the] {one} before last",
        "last weekday": "(last|this past) {weekday} [morning|afternoon|evening|night]",
        "last weekend": "[the|this] (last|past) weekend",
        "last date": "(last|this past) {month}; (last|this past) {season}",
        "date": f"""
            [the] {{day}} [of] {{month}} [{{year}}]; {{month}} [.] [the] {{day}} [{{year}}];
            {{month}} [of] {{year}}; [the] {{season}} [of] {{year}};
            <in|during|since|throughout|month of> {{month}};
            <in|during|since|throughout|year|as of> {{year}};
            [the] {{third}} {{month}} [{{year}}]; [the] {{third}} {{year}};
            [the] {{week}} week (of|in) {{month}} [{{year}}];
            [the] {{day}} {_TO} [the] {{end_day}} [of] {{month}} [{{year}}];
            between [the] {{day}} and [the] {{end_day}} [of] {{month}} [{{year}}];
            {{day}} {{month}} {_TO} {{end_day}} {{end_month}} [{{year}}];
            between {{day}} {{month}} and {{end_day}} {{end_month}} [{{year}}];
            {{month}} {{day}} {_TO} [{{end_month}}] {{end_day}} [{{year}}];
            between {{month}} {{day}} and [{{end_month}}] {{end_day}} [{{year}}];
            <from> {{month}} {_TO} {{end_month}} [{{year}}];
            between {{month}} and {{end_month}} [{{year}}]""",
    },
    past_phrases={
        "ago": "{count} {unit} back",
        "last weekday": "<on|since> {weekday} [morning|afternoon|evening|night]",
        "weekend": "<on|at|over|during> the weekend; this weekend",
    },
    false_friends=f"""
        {_OWN} last [{{count}}] {{unit}} (of|in|at|before);
        {_OWN} last (night|weekend) (of|in|at|before); {_OWN} last {{weekday}} (of|in|before);
        (most|more|less|least) recently; (half|twenty|thirty|forty|fifty|hundred) {{count}};
        {{weekday}} [of] next week; {{day}} may (be|have|not|need|help|work|cause);
        {{month}} {{day}} times; {{month}} {{day}} {{unit}}; (week|month|year) from today;
        [the] {{one}} before last {{weekday}}; [the] {{one}} before last (christmas|easter)""",
    relations={
        "on": """[back|earlier] (on|in|at|during|over|from|for|of|as of|within|throughout|about)
            [the month of|the year] {date} [' s]; around {date}; {date} ' s;
            <before|after> {date} ' s;
            <look after|looked after|looking after> {date}""",
        "since": "since {date}",
        "before": "(before|prior to) {date}",
        "after": "after {date}",
        "unit before": "[on|in|during] the {unit} (before|prior to) {date}",
        "unit after": "[on|in|during] the {unit} (after|following) {date}",
        "count before": "{count} {unit} (before|prior to) {date}",
        "count after": "{count} {unit} after {date}",
        "weekday before": "[on] [the|last] {weekday} before {date}",
        "weekend before": "[on|at|over|during] [the|last] weekend before {date}",
        "value": "(the word|the phrase|titled|entitled) {date}; does {date} mean",
    },
    months="""january|jan, february|feb, march|mar, april|apr, may, june|jun, july|jul, august|aug,
        september|sept|sep, october|oct, november|nov, december|dec""",
    weekdays="monday, tuesday, wednesday, thursday, friday, saturday, sunday",
    units="day|days, week|weeks, month|months, year|years",
    one_unit=", week, month, year",
    counts="""one|a, two, three, four, five, six, seven, eight, nine, ten, eleven, twelve, thirteen,
        fourteen, fifteen, sixteen, seventeen, eighteen, nineteen, twenty""",
    few="a few|few|several",
    couple="a couple of|a couple|couple of|couple",
    ordinal="st|nd|rd|th",
    seasons="spring, summer, autumn|fall, winter",
    thirds="early|beginning of|start of, mid|middle of, late|end of",
    weeks="first|1st, second|2nd, third|3rd, fourth|4th, last|final",
    past=r"\b(?:did|didn't|was|were|had|been|ate|went|said|told|saw|met|bought|made|got|took|came"
    r"|gave|wrote|spent|drank|ran|paid|sent|found|felt|slept|spoke|heard|done|eaten|seen"
    r"|(?:have|has) (?:i|we|you|he|she|they)"
    r"|(?<!\bis )(?<!\bare )(?<!\bam )(?<!\bbe )(?<!'s )(?<!'m )\w{2,30}[^\We]ed)\b",
    future=r"\b(?:should|shall|will|going to|(?:can|could) (?:i|we)|(?:do|am) i|are we"
    r"|suggest|recommend|is there|are there)\b",
    vague="""a about all an and any anything are at be been by can chat chatted could did discuss
        discussed discussing do does doing done else events everything for from give go going got
        had happen happened happening happens has have he her him his how i in is it know learn
        learned learnt like me mention mentioned my new news of on our please recap remember remind
        s said say she show speak spoke summarise summarize summary talk talked talking tell that
        the their them there they thing things to told up us user ve was we went were what when
        where which who why with you your""",
)
