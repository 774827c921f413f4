"""How much a word says. A word in none of these lists is taken to be specific, and weighs most."""

from afterturn.pipeline.reasoning.language.numerals import CARDINALS, ORDINALS

FUNCTION = """
    across against ago along already although always among another anything anyway around assistant away
    back besides beyond cannot despite down during each either else etc even ever every everything get got
    himself however instead let like many may maybe might mine much must neither never no none nor not
    nothing now off often oh ok okay one ones oneself only onto ourselves out over own per perhaps please
    quite rather really same shall since someone something still themselves though through throughout thus
    together toward towards under unless until up upon us user via well whenever whether within without wow
    yeah yep yes yet yourself
    的 了 是 在 和 与 及 或 也 都 就 很 还 又 着 过 吗 呢 吧 啊 呀 哦 啦 嘛 我 你 您 他
    她 它 们 这 那 个 一 有 对 把 被 给 从 到 为 而 且 但 之 其 得 地 会 要 请 些 于 以
    所 等 不 没 别 未 勿 用户 助手 我们 自己 非常 特别 比较 十分 千万 万一 已经 一直 一些 因为
    所以 但是 不过 而且 如果 假如 要是 除非 可能 也许 或许 不再 不要 没有 从不 不是 可以 应该 必须
    总是 经常 时候 现在 目前 最近 不仅 不但 无论 不管 以前 曾经 偶尔 有时 只有 除了 而不是
"""

FRAMING = """
    according acknowledge actively add additionally admit advise agent agree appear appreciate ask aspect
    assure availability believe compliment confirm congratulate consider conversation convey currently
    describe discuss emphasize encourage endeavor engage especially experience explain express feel find
    forward highlight imply include indicate inform inquire intend involve lately mention note offer open
    opinion particularly personal previously prior recent recently recommend refer reflect regard relate
    remark report represent reveal say seem sense share show showcase significant significantly specific
    specifically state suggest tell thing think value various view willing
    表示 提到 认为 觉得 说 告诉 感到 感觉 希望 建议 询问 分享 进行
"""
"""Words with which a writer reports speech. A source seldom holds them, and they assert little."""

GENERAL = """
    ability able accomplish accomplishment achieve achievement active activity admire age amazing
    appreciation approach attend awesome bad based beautiful become begin benefit best better big bit bring
    call care cause chance cherish choose come comfort commit complete connect connection continue cool
    create day deal decide dedicate deep deeply desire determine develop different difficult due eager
    effort emotion emotional end enjoy enjoyable ensure enthusiastic event excited exciting explore face fan
    fantastic favorite first focus fond form fulfilling fun future gain general give glad go goal good
    grateful gratitude great grow happen happiness happy hard help high hobby hold hope idea impact
    importance important improve individual influence inspiration inspire inspiring interest interested item
    journey joy keep kind know last learn life little long look lot love main maintain make matter mean
    meaningful moment motivate motivated motivation name need new next nice offer ongoing opportunity others
    part participate passion passionate past people person place plan positive possible prefer preference
    process progress proud provide pursue put reach ready real reason receive regularly remind reminder
    result reward role see seek serve set several similar situation small source special spend start stay
    strong stuff success super support supportive sure take talk team thank thankful time titled try type
    understand unique upcoming use visit want way wish wonderful work
    喜欢 喜爱 爱好 偏好 热爱 爱 使用 用 想 打算 计划 准备 开始 参加 去 做 好 来 能 让 叫 名字
    需要 兴趣 讨厌
"""
"""Words that fit almost any subject, and that a paraphrase trades freely."""

IRREGULAR = """
    seek sought, overcome overcame, die died,
    child children, person people, man men, woman women, foot feet, wife wives, tooth teeth,
    favorite favourite fave fav, color colour, organize organise, organization organisation org,
    photo photograph pic picture, database db, repository repo, production prod, configuration config,
    postgres postgresql, kubernetes k8s, javascript js, typescript ts, application app, television tv,
    mother mom mum, father dad, grandmother grandma, grandfather grandpa, tournament tourney, magazine mag,
    vacation vacay, family fam, documentation docs, want wanna, conversation convo
"""
"""Forms of one word, which a stemmer does not join, beside those of `language.verbs`."""

SYNONYMS = """
    like love enjoy fond fan favorite prefer preference adore passion passionate appreciate cherish interest,
    child kid kiddo youngster youth, friend buddy pal, dog pup puppy, cat kitten kitty, movie film flick,
    book novel, story tale, script screenplay, job work career profession employ, home house apartment,
    buy purchase order, start begin launch, finish complete wrap done, make create build craft,
    talk discuss chat conversation speak, attend go visit join participate, trip travel journey vacation,
    happy joy glad happiness joyful delight pleasure,
    excited thrilled stoked pumped eager enthusiastic psyched,
    grateful thankful thank appreciate gratitude blessed lucky,
    hard difficult tough challenge struggle rough,
    calm peace peaceful relax unwind chill serene tranquil soothing, scared afraid fear frightened scary,
    nervous anxious worry stress, help support assist aid, encourage motivate inspire cheer, big large huge,
    small little tiny, fast quick rapid, beautiful gorgeous stunning lovely pretty,
    great awesome amazing wonderful fantastic incredible, tasty delicious yummy, sick ill unwell,
    injury hurt injure, fix repair mend resolve, error bug fault failure, delete remove erase,
    ship release deploy publish, live reside based move, move relocate migrate switch, lead head manage run,
    choose pick select decide, want wish hope desire aspire aim dream goal, plan intend aim,
    try attempt experiment, learn study, teach instruct coach mentor, exercise workout train fitness gym,
    car vehicle, shop store, company business firm, colleague coworker teammate, team teammate squad,
    song music tune track, art artwork painting, photo image snapshot, food meal dish, cook bake recipe,
    nature outdoors outside, hike trail trek, competition contest tournament, game match, win victory,
    recommend suggest advise advice tip, important crucial essential vital key matter, show display exhibit,
    marry wedding marriage, die death passed, class course lesson, school college university education,
    brief short concise terse, answer reply response, use utilize, need require must, get receive obtain,
    watch see, speech presentation talk, mistake error, problem issue trouble setback, pet animal,
    pet dog pup puppy, pet cat kitten, loyal loyalty, reservation booking, cost price, minute min,
    dollar usd, email mail, strong strength, proud pride, choose choice, lose loss,
    喜欢 喜爱 爱好 偏好 热爱 爱 兴趣, 使用 用, 打算 计划 准备 想, 叫 名字, 参加 去
"""
"""Each group's words may stand for one another."""

OPPOSITES = """
    before after, enable disable, allow forbid, accept reject, win lose, pass fail, succeed fail, buy sell,
    increase decrease, add remove, start stop, open close, more less, min max, minimum maximum, good bad,
    best worst, high low, early late, dark light, true false, include exclude, public private, join leave,
    above below, always sometimes, always rarely, fast slow, big small, long short, happy sad, easy hard,
    前 后, 开 关, 买 卖, 赢 输, 多 少, 高 低, 大 小, 早 晚
"""

NICKNAMES = """
    robert bob bobby, william bill billy, elizabeth liz beth betty, richard dick rick, james jim jimmy,
    john jack johnny, margaret peggy maggie, katherine kate katie kathy, michael mike, thomas tom,
    anthony tony, edward ted eddie, charles chuck charlie, david dave, joseph joe, andrew andy drew,
    nathan nate, stephen steve, jacob jake, susan sue, rebecca becky, nicholas nick, deborah debbie
"""
"""Short names that are not simply the start of the long one."""

NUMBERS = (
    CARDINALS
    | {word: number for number, word in enumerate(ORDINALS[:12], 1)}
    | {"twice": 2, "dozen": 12, "hundred": 100, "thousand": 1000}
)
