"""The function words of languages other than English: articles, pronouns, prepositions and auxiliaries.

They tell which language a text is in, and are left out of a question. Keys are Snowball's names.
"""

FUNCTION_WORDS: dict[str, dict[str, str]] = {
    "LATIN": {
        "spanish": """el la los las lo un una unos unas de del al a en con por para sin sobre entre desde hasta y o
            pero que qué quién quiénes cuál cuáles cuándo dónde adónde cómo cuánto cuánta cuántos cuántas porque
            si no ya muy más yo tú él ella nosotros ellos usted me te se nos le les mi mis tu tus su sus nuestro
            nuestra nuestros nuestras este esta esto estos estas ese esa eso es son soy somos eres era fue fui
            ser estar está están estoy estamos estaba hay he ha has han hemos había tengo tiene tienes tienen
            tenemos tenía algo todo todos también""",
        "french": """le la les l un une des de du d au aux à en dans sur sous avec sans pour par chez vers entre et
            ou mais donc que qu qui quoi quel quelle quels quelles quand où comment combien pourquoi si ne n pas
            plus très y je j tu il elle on nous vous ils elles me m te t se s moi toi lui leur leurs mon ma mes
            ton ta tes son sa ses notre nos votre vos ce c cet cette ces ça est sont suis es sommes êtes était
            être ai as a avons avez ont avait avais avoir tout tous aussi depuis déjà""",
        "german": """der die das den dem des ein eine einen einem einer eines und oder aber dass ob wenn weil als
            in im ins an am auf aus bei beim mit nach seit von vom zu zum zur für über um vor ich du er sie es
            wir ihr mich mir dich dir sich uns ihm ihn mein meine meinen meinem meiner meines dein deine sein
            seine ihre unser unsere unseren unserem unserer was wer wen wem wann wo wohin woher wie warum welche
            welcher welches welchen welchem ist sind bin bist war waren habe hast hat haben hatte wird werden
            wurde kann soll muss nicht kein keine auch noch schon sehr nur so da man diese dieser dieses etwas""",
        "italian": """il lo la i gli le l un uno una di del dello della dei degli delle dell a al alla ai alle all
            da dal dalla in nel nella nei con su sul sulla per tra e o ma che chi cosa quale quali qual quando
            dove come quanto quanti quante perché se non più molto io tu lui lei noi voi loro mi ti si ci ne mio
            mia miei mie tuo tua suo sua nostro nostra questo questa quello quella è sono sei siamo era ho hai
            ha abbiamo hanno anche""",
        "portuguese": """o a os as um uma de do da dos das em no na nos nas ao aos com por pelo pela para sem sobre
            e ou mas que quem qual quais quando onde como quanto quantos quantas porque se não já muito mais eu
            tu ele ela nós eles você me te lhe meu minha meus minhas seu sua nosso nossa este esta isto esse
            essa isso é são sou era foi ser está estão estou há tenho tem temos também""",
        "dutch": """de het een en of maar dat die dit deze als in op aan bij met naar van voor uit over om te ik
            je jij hij zij ze we wij mij me ons onze mijn jouw zijn haar hun wat wie waar wanneer hoe hoeveel
            waarom welk welke is ben bent was waren heb hebt heeft hebben had wordt kan niet geen ook nog er""",
        "catalan": """el la els les l un una de del dels d al a en amb per i o però que què qui quin quina quins
            quines quan on com no molt jo em es meu meva meus meves nostre aquest aquesta és són he ha vaig va""",
        "romanian": """un o și sau dar că de la în pe cu din pentru să nu eu tu el ea noi meu mea mei mele ce cine
            care când unde cum cât este e sunt am ai are au fost mai foarte""",
        "swedish": """en ett den det de och eller men att som i på av för med till från om jag du han hon vi mig
            min mitt mina vår vad vem var när hur varför vilken vilket vilka är har hade ska kan inte""",
        "danish": """en et den det de og eller men at som i på af for med til fra om jeg du han hun vi mig min mit
            mine vores hvad hvem hvor hvornår hvordan hvorfor hvilken hvilket hvilke er var har havde kan ikke""",
        "norwegian": """en et ei den det de og eller men at å som i på av for med til fra om jeg du han hun vi meg
            min mitt mine vår hva hvem hvor når hvordan hvorfor hvilken hvilket hvilke er var har hadde ikke""",
        "finnish": """ja tai mutta että kun jos ei en minä sinä hän me he minun minulla meidän se tämä mikä mitä
            minkä kuka missä mistä mihin milloin miten miksi on olen oli ovat olla myös""",
        "estonian": "ja või aga et kui ei ma mina sa ta me minu mul see mis kes kus millal kuidas on olen oli",
        "hungarian": """a az egy és vagy de hogy ha nem is én te ő mi ez mit ki hol mikor hogyan miért melyik
            milyen van vagyok volt meg már nagyon""",
        "polish": """i a lub ale że czy w we z ze na do od o po dla przez nie się ja ty on ona my mi mnie mój moja
            moje mojego mojej nasz to ten ta co kto gdzie kiedy jak jaki jaka jakie jaką który która dlaczego
            ile jest są jestem był była mam ma""",
        "czech": """a i nebo ale že v ve z s na do od o po pro k ne se si já ty on ona my mi můj moje náš to ten
            co kdo kde kdy jak jaký jaká jaké jakou který proč kolik je jsou jsem jsme byl byla mám má""",
        "serbian": """i ili ali da u na sa za od do ne se ja ti on ona mi moj moja moje šta što ko gde gdje kada
            kako koji koja koju zašto je su sam smo bio imam""",
        "lithuanian": "ir ar bet kad į iš su ne aš tu jis ji mes mano mūsų kas ką kur kada kaip koks yra buvo",
        "turkish": """bir ve veya ama ile için de da mi mı mu mü ben sen o biz benim bana bizim bu şu ne nedir kim
            nerede nereye nasıl neden hangi kaç var yok değil çok daha""",
        "indonesian": """yang dan atau tetapi di ke dari untuk dengan pada saya aku kamu dia kami kita ini itu apa
            siapa mana kapan bagaimana berapa adalah tidak sudah akan juga""",
        "basque": "eta edo baina ez bat ni zu gu nire gure hau zer nor non noiz nola zein da dira naiz dut du",
        "irish": "an na agus nó ach ar ag le do i mé tú sé sí mo cad cé cá conas tá bhfuil bhí is ní agam",
        "esperanto": "la kaj aŭ sed ke de en al kun por mi vi li ŝi ni mia kio kiu kie kiam kiel estas ne ĉu",
        "sesotho": "le ka ho ea ya ba ke re hore empa eng mang kae neng joang hobaneng",
    },
    "CYRILLIC": {
        "russian": """и а но или что чтобы если как в во на с со к ко у о об от до по за из для при про без над под
            не ни ли же бы я ты он она оно мы вы они меня мне мной тебя тебе его ему её ей нас нам вас вам их им
            себе себя мой моя моё мои мою моего моей моём моему моих твой свой свою наш наша наше наши нашу
            нашего нашей нашем это этот эта эти этом то тот кто кого кому чем чём чего где куда откуда когда
            почему зачем сколько какой какая какое какие какую какого каком каких который был была было были
            быть есть будет уже ещё очень так там тут все всё да нет
            і й та або що як з це є ми ви він вона мене мені мій яка який яку які де коли хто чи""",
        "serbian": "и или али да у на са за од до не се ја ми мој моја шта ко где када како који коју је су сам",
    },
    "GREEK": {
        "greek": """ο η το οι τα του της των τον την τους τις ένας μια ένα και ή αλλά ότι που σε στο στη στην στον
            στα με για από να θα δεν εγώ μου σου μας τι ποιος ποια ποιο πότε πώς γιατί είναι είμαι ήταν έχω έχει""",
    },
    "ARABIC": {
        "arabic": """في من إلى الى على عن مع و أو أن ان إن لا ما ماذا هل أين اين متى كيف لماذا كم أي أنا انا أنت هو
            هي نحن هم هذا هذه ذلك الذي التي كان كانت قد لم لي عندي لدي""",
        "persian": "و در به از با که را این آن برای من تو او ما چه چی کجا کی چرا کدام است هست بود یک می ها",
    },
    "DEVANAGARI": {
        "hindi": """का की के को में से पर ने और या कि तो भी ही नहीं मैं मैंने मुझे मेरा मेरी मेरे हम हमारा तुम आप वह यह
            क्या कौन सा सी कहाँ कहां कब कैसे क्यों कितना कितने किस है हैं हूँ हूं हो था थी थे एक लिए पास""",
        "nepali": "र को का मा ले लाई म मेरो मैले हामी यो त्यो के कहाँ कहिले कसरी कुन छ छु छन् हो थियो पनि",
    },
    "TAMIL": {"tamil": "ஒரு நான் என் எனது எனக்கு நாம் இது அது இந்த அந்த மற்றும் என்ன யார் எங்கே எப்போது எப்படி எந்த"},
    "ARMENIAN": {
        "armenian": "և ու կամ բայց որ ես դու նա մենք իմ այս այն ինչ ով որտեղ երբ ինչպես է եմ են էր մի"
    },
    "HEBREW": {
        "yiddish": """דער די דאס און איך מיין איז וואס
            של את על עם אני שלי לי הוא היא זה מה מי איפה מתי לא יש"""
    },
}
"""By the script's name in Unicode. The first language of a script is the one most often written in it."""

ALSO_ENGLISH = frozenset(
    """ach ai al ale am ama ar au av bat ben bent bet bin bio c ca care cat ce ci co col com come comment con
    cosa cum da dal dan das dat de del dell dem den des di die din dir dit dos dove du e ea ed el em en
    eng er era es est et eta eu fur ha hat hay het hun i id ii il im ini ins io j ja jo jos k ke ki kim ko
    l la le les li lo los ma man mar mas me meg men met mi mia mig min mina mine mis mit mo mon mu n na
    nas ne ni no non nor nos o ob om on op os over par pas per plus po pod pour pro quod re sa sam sao se
    sed see sem sen ser ses si sin son sous soy su sur ta te ten ti tie till todo todos ton tout tra tu u
    uber ui um un uno us v va van var vers vi volt von w war we y ya yang yo z""".split()
)
"""Function words that English text uses as words, names or abbreviations. Alone they are no sign of a language."""

LIGHT_WORDS = {
    "spanish": """gusta gustar favorito preferir prefiero quiero querer usar uso hacer hago hice decir dije dijo
        saber recordar recuerdas llamar nombre poder puedo puedes nuevo bueno ahora hoy ayer mañana día año vez""",
    "french": """aimer préféré vouloir veux utiliser faire fait dire dit savoir sais souviens appelle nom pouvoir
        peux nouveau nouvelle bon bien maintenant aujourd hui hier demain jour année fois été""",
    "german": """mag mögen gern gerne liebsten möchte will benutzen verwenden machen gemacht sagen gesagt wissen
        weiß erinnern heißt heißen name gibt neu gut jetzt heute gestern morgen tag jahr mal viel viele""",
    "italian": """piace preferito voglio usare uso fare fatto dire detto sapere ricordi chiama nome posso nuovo
        buono adesso oggi ieri domani giorno anno""",
    "portuguese": """gosto favorito preferir quero usar uso fazer fiz dizer disse saber lembra chama nome posso
        novo bom agora hoje ontem amanhã dia ano""",
    "dutch": """graag favoriete wil gebruik doen gedaan zeggen zei weet heet naam nieuw goed nu vandaag gisteren
        morgen dag jaar""",
    "russian": """нравится люблю любимый хочу использую использовать делать сказал говорил знаешь помнишь зовут
        называется имя могу можно нужно новый хороший сейчас сегодня вчера завтра день год раз""",
    "hindi": "पसंद नाम करता करना किया आज कल अब नया अच्छा",
}
"""Like `common_words.LIGHT`: they shape a question and seldom name its subject. Any form of them counts."""
