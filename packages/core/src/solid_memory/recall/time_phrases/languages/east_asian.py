"""Time phrases in Chinese, Japanese and Korean."""

from solid_memory.recall.time_phrases.language import Language

_ONES = "一二三四五六七八九"
_NUMERALS = [tens + one for tens in ("", "十", "二十", "三十") for one in ("", *_ONES)][1:32]
_MONTHS = ",".join(f"{number} 月|{name} 月" for number, name in enumerate(_NUMERALS[:12], 1))
_WEEK = "(周|週|星期|礼拜|禮拜)"

CHINESE = Language(
    phrases={
        "today": "(今天|今日)",
        "this morning": "今天 (早上|上午|早晨); 今早",
        "this afternoon": "今天下午",
        "this evening": "今天晚上; 今晚",
        "last night": "昨天 (晚上|夜里); (昨晚|昨夜)",
        "yesterday": "(昨天|昨日) [早上|上午|中午|下午]",
        "day before yesterday": "前天",
        "recently": "(最近|近来|近來|前几天|前幾天|前两天|这几天|這幾天|前不久|前阵子)",
        "ago": "{count} [个|個] {unit} (前|以前|之前)",
        "past": "(过去|過去|最近|近) [的] {count} [个|個] {unit}",
        "this": f"(这|這|本) [个|個] {{one}}; (这|這|本) [个|個] {_WEEK} {{weekday}}; {{current}}",
        "last": f"上 [一] [个|個] {{one}}; 上 [个|個] {_WEEK} {{weekday}}; {{previous}}",
        "before last": f"上上 [个|個] {{one}}; 上上 [个|個] {_WEEK} {{weekday}}",
        "last weekend": "上 [个|個] (周末|週末)",
        "date": """[{year} 年] {month} {day} (日|号|號); [{year} 年] {month} [份];
            {year} 年""",
    },
    # Text has no spaces, so the end of one word and the start of the next can spell a phrase.
    false_friends="""
        (上上上|大前天|如今|至今|目前|以前|之前|提前|当前|當前|从前|眼前|面前|过去|過去|失去);
        (马上|馬上|晚上|早上|网上|線上|线上|加上|以上|路上|身上|基本|日本|成本|版本|附近|上月球);
        (上上周末|上上週末|这周末|這週末|本周末|上周期|本周期|五月天|今日头条);
        (离|離|距离|距離) [我|我们|你] [家|公司|这里] 最近; 最近的; 最近一次;
        (是|百|千|十) 几 [个|個] {unit}; (四十|五十|六十|七十|八十|九十|百|千) [{count}];
        (明年|后年|後年|每年) {month} [{day} 日]; (明年|后年|後年|每年) {month} {day} (号|號)""",
    relations={
        "on": "(在|于|於) {date} [的|里|内]; {date} (的|里|内)",
        "since": "[从|從|自] {date} (以来|以來|到现在|至今)",
        "before": "[在] {date} (之前|以前)",
        "after": "[在] {date} (之后|以后|之後|以後)",
        "value": "(时间|時間|日期) (是|为|為) {date}",
    },
    months=_MONTHS,
    weekdays="一, 二, 三, 四, 五, 六, 日|天",
    units="天, 周|週|星期|礼拜|禮拜, 个月|個月, 年",
    one_unit=", 周|週|星期|礼拜|禮拜, 月",
    current_unit=", , , 今年",
    previous_unit=", , , 去年",
    counts=",".join(_NUMERALS).replace(",二,", ",二|两|兩,"),
    few="几|幾",
    past="了|过|過|来着|发生|發生",
    future="应该|應該|打算|计划|計劃|要|该|該",
    vague="""我 我们 我們 你 他 她 用户 都 有 是 在 和 跟 的 了 过 過 些 吗 嗎 呢 啊 来着 什么 什麼
        啥 哪些 哪里 哪儿 事 事情 发生 發生 做 干 幹 说 說 聊 谈 讨论 討論 告诉 提到 记得 去 怎么样
        请 总结 一下""",
    is_spaced=False,
)

JAPANESE = Language(
    phrases={
        "today": "(今日|本日)",
        "this morning": "今朝",
        "this evening": "(今夜|今晩)",
        "last night": "(昨夜|昨晩|ゆうべ|昨日の夜)",
        "yesterday": "(昨日|きのう)",
        "day before yesterday": "(一昨日|おととい)",
        "recently": "(最近|近頃|先日|この前|このごろ)",
        "ago": "{count} {unit} 前",
        "past": "(過去|ここ|この|直近) {count} {unit}",
        "this": "{current}; 今週 [の] {weekday}",
        "last": "{previous}; 先週 [の] {weekday}",
        "before last": "(先々|先先) {one}; 先々週 [の] {weekday}",
        "last weekend": "先週末; 先週の週末",
        "last weekday": "(この前|前回) の {weekday}",
        "date": "[{year} 年] {month} [{day} 日]; {year} 年",
    },
    false_friends="""(一昨年|一昨昨日|今週末|今年度|昨年度|今日中|今日本);
        (四十|五十|六十|七十|八十|九十|百|千) [{count}]; の {count} {unit} 前に;
        (来年|毎年) [の] {month} [{day} 日]""",
    relations={
        "on": "{date} (に|の|は|には|で)",
        "since": "{date} (から|以来|以降)",
        "before": "{date} (より前|以前) [に]",
        "after": "{date} (より後|の後) [に]",
    },
    months=_MONTHS,
    weekdays=",".join(f"{day}曜日|{day}曜" for day in "月火水木金土日"),
    units="日|日間, 週間|週, か月|ヶ月|ヵ月|カ月|ケ月|か月間|ヶ月間, 年|年間",
    one_unit=", 週, 月",
    current_unit=", 今週, 今月, 今年",
    previous_unit=", 先週, 先月, 去年|昨年",
    counts=",".join(_NUMERALS),
    few="数",
    past=r"(?<!あな)た(?![いくべら])|[んい]だ(?:[?？。の]|っけ|$)",
    future="べき|予定|つもり",
    vague="""私 僕 俺 わたし 私たち ユーザー 何 なに なん どんな どこ こと 出来事 は が を に
        の と で か も ね っけ について あった ありました した しました していた してた
        していました やった 起きた 起きました 起こった 話した 話しました 言った です でした だった
        教えて ください""",
    is_spaced=False,
)

KOREAN = Language(
    phrases={
        "today": "오늘",
        "this morning": "오늘 (아침|오전)",
        "last night": "(어젯밤|어제 밤|지난 밤|간밤)",
        "yesterday": "(어제|어저께)",
        "day before yesterday": "(그저께|그제|엊그제)",
        "recently": "(최근|요즘|요새|얼마 전|며칠 전)",
        "ago": "{count} {unit} 전; {one} 전; {two} 전",
        "past": "(지난|최근) {count} {unit} [동안|간]; (지난|최근) {one} [동안|간]",
        "this": "{current}; 이번 주 {weekday}",
        "last": "{previous}; (지난|저번) 주 {weekday}",
        "before last": "지 {previous}; 지지난 주 {weekday}",
        "last weekday": "(지난|저번) {weekday}",
        "last weekend": "(지난|저번) 주말",
        "date": "[{year} 년] {month} [{day} 일]; {year} 년",
    },
    false_friends="""(오늘날|재작년|그제야|그제서야|이번 주말|이번 주제|이번 주문);
        (지난 주문|지난 주제); (언어|제어|영어|단어) 제; (내년|매년) {month} [{day} 일]""",
    relations={
        "on": "{date} (에|에는|은|는|의|엔)",
        "since": "{date} (부터|이후로|이래)",
        "before": "{date} (이전|전) [에]",
        "after": "{date} (이후|후) [에]",
    },
    months=",".join(f"{number} 월" for number in range(1, 13)),
    weekdays=",".join(f"{day}요일" for day in "월화수목금토일"),
    units="일, 주|주일, 달|개월, 년",
    one_unit="하루, 일주일",
    two_units="이틀",
    current_unit=", 이번 주, 이번 달, 올해|금년",
    previous_unit=", 지난 주|저번 주, 지난 달|저번 달, 작년|지난 해",
    counts="한|일, 두|이, 세|삼, 네|사, 다섯|오, 여섯|육",
    few="몇",
    past="[었았였했갔왔봤샀났됐줬렸셨졌웠썼잤켰쳤탔]",
    future="할까|을까|야 (?:해|하|돼)|예정",
    vague="""나 내 내가 나는 난 나한테 저 제가 우리 사용자 무슨 무엇 뭐 뭘 어떤 어디 일 이 가
        을 를 은 는 에 에게 있었 했 했었 일어났 말 얘기 이야기 어 지 니 나요 요
        습니까 더라 알려 줘""",
    is_spaced=False,
)
