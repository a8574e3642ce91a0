"""The function words that a query is searched without, because they say nothing of its topic."""

ENGLISH = frozenset(
    """a about an and any are as at be been being but by can could d did do does for from had has
    have he her hers him his how i if in into is it its ll m me my of on or our re s she should so
    some t than that the their them then there these they this those to us ve was we were what
    when where which who whom whose why will with would you your""".split()  # noqa: SIM905
)

OTHER = {
    "de": """aber als am an auf aus bei beim bin bist das dass dein deine dem den der des die diese
        dieser dieses du ein eine einem einen einer eines er es für gibt hab habe haben hast hat
        hatte ich ihm ihn ihr ihre ihren im in ins ist kann man mein meine meinem meinen meiner
        meines mich mir mit muss nach ob oder sein seine seinen sich sie sind soll sollte über um
        und uns unser unsere vom von wann war waren warum was welche welchem welchen welcher
        welches wem wen wer werde werden wie wir wird wo wofür woher wohin womit wurde zu zum
        zur""",
    "es": """a adónde al algún alguna como con cual cuáles cuando cuánta cuántas cuánto cuántos de
        debo del donde el ella ellos en era es esa ese eso esta están este esto estoy fue ha han hay
        he la las le les lo los me mi mis nos nuestra nuestro o para pero por puedo que quien se ser
        si son soy su sus te tengo tiene tu tus un una unas unos y yo""",
    "fr": """a ai au aux avec avez avons c ce ces cet cette chez combien comment d dans de des dois
        du elle elles en est et était il ils j je l la le les leur lui m ma me mes moi mon n ne nos
        notre nous on ont ou par peux pour pourquoi qu quand que quel quelle quelles quels qui quoi
        s sa se ses son sont suis sur t ta te tes ton tu un une vos votre vous y""",
    "it": """a abbiamo ai al all alla che chi ci come con cosa cui da dal dalla degli dei del dell
        della delle devo di dove e era gli ha hai hanno ho i il in io l la le lei lo loro lui ma mi
        mia mie miei mio ne nei nel nell nella noi o per perché posso qual quale quali quando quanta
        quante quanti quanto questa questo si sono su sua sul sulla suo ti tu tua tuo un una uno""",
    "pt": """a ao aos as com como da das de devo do dos e ela ele eles em era essa esse esta este
        estou eu foi há isso me meu meus minha minhas na nas no nos nossa nosso o onde os ou para
        pela pelo por porque posso quais qual quando quantas quanto quantos que quem são se seu sou
        sua tem tenho um uma você""",
    "nl": """aan als ben bij dat de deze die dit door een en er haar had heb hebben heeft het hij
        hoe hoeveel hun ik in is je jij jouw kan me met mij mijn moet naar of om ons onze op over te
        u uit van voor waar waarom wanneer waren was wat we welk welke wie wij wordt ze zich zij
        zijn""",
    "pl": """a ale był była było być ci co czego czy czym dla dlaczego do dokąd gdzie go i ich ile
        ja jak jaka jaki jakich jakie jakiego jakiej jakim jego jej jest jestem kiedy kim kogo kto
        która które który lub ma mam mi mnie moich moim moja moje mojego mojej mój my na nasz o od
        on ona oni po przez są się skąd ta ten to ty u w we z za ze""",
    "tr": """bana ben beni benim bir biz bizim bu da dan de den hangi hangisi için ile in kaç ki kim
        kimdir kimin mi misin miyim mu muyum nasıl ne neden nedir neler nerede nereden nereye neyi
        nin niye o onlar onun sen senin siz şu ta te var ve veya ya ye yi""",
    "ru": """а без бы был была были было быть в вам вас во вы где для до его ее ей ему есть же за
        зачем и из или им их к как какая какие каким какое какой каком какую когда кого кто куда ли
        меня мне моего моей моем мои моих мой мою моя мы на нас наш но о об он она они оно от откуда
        по почему при про с сколько со тебя то ты у чем что это этот я""",
    "uk": """а або але був була були було бути в ви від він вона вони воно де для до є з за звідки
        и і із її їх його коли кого куди мене мені ми мій мого моє моєї мої мою моя на нас наш по
        про скільки та ти у хто це цей чи чим чому що я як яка яке який яким які якого якому яку""",
    "ar": """أن أنا أنت أو أي أين إلى التي الذي به تلك ذلك على عن عند عندي في قد كان كانت كم كيف لدي
        لماذا له لها لي ما ماذا متى مع من نحن هذا هذه هل هم هو هي و""",
    "he": """או אותי איזה איזו איך אילו איפה אל אנחנו אני את אתה האם הוא היא היה הייתה הם זאת זה
        יש כי כמה לאן לה לו לי למה מאיפה מה מהו מהי מי מתי על עם של שלה שלו שלי שלך שלנו""",
    "hi": """अपना अपनी अपने आप इस उस उसका उसकी एक और कब कहाँ कहां का कि कितना कितनी कितने किस की के
        कैसा कैसे को कौन क्या क्यों तुम था थी थे ने पर में मेरा मेरी मेरे मैं मैंने मुझे यह या ये वह वे
        सा सी से हम हूँ हूं है हैं हो""",
    "zh": """的 了 吗 嗎 呢 吧 啊 是 在 我 你 您 他 她 它 们 們 这 這 那 哪 什 么 麼 谁 誰 怎 和 与
        與 把 被 个 個 些 有 里 裡 哪里 哪裡 哪儿 多少 如何 请问 請問 为什 為什 怎样 怎樣""",
    "ja": """私 僕 何 誰 私の 私は 私が 僕の 僕は は何 何で 何を 何が 何の は誰 です すか ます まし
        した たか でし して てい いま いる ある あり りま どこ はど こで こに いつ はい どの どん
        んな どれ どう なに なん なぜ だれ この その これ それ のは には では から""",
    "ko": """나 내 저 제 뭐 왜 나는 나의 내가 저는 저의 제가 우리 무엇 엇을 엇인 무슨 뭐야 뭐예 어디
        디에 디서 언제 누구 누가 어떤 어느 어떻 떻게 얼마 인가 가요 나요 까요 예요 에요 이에 입니
        니까 니다 습니 에서 있나 있어 있는 하나 하는""",
}
"""The function words of each other language. Unspaced scripts have characters and their pairs."""
