"""Word lists that set how much a word counts. A word in none of them is specific, and counts most."""

from afterturn.pipeline.reasoning.language.numerals import CARDINALS, ORDINALS

FUNCTION = """
    across against ago along already although always among another anything anyway around assistant away
    back besides beyond cannot despite down during each either else etc even ever every everything get got
    himself however instead let like many may maybe might mine much must neither never no none nor not
    nothing now off often oh ok okay one ones oneself only onto ourselves out over own per perhaps please
    quite rather really same shall since someone something still themselves though through throughout thus
    together toward towards under unless until up upon us user via well whenever whether within without
    yeah yep yes yet yourself
    的 了 是 在 和 与 及 或 也 都 就 很 还 又 着 过 吗 呢 吧 啊 呀 哦 啦 嘛 我 你 您 他
    她 它 们 这 那 个 一 有 对 把 被 给 从 到 为 而 且 但 之 其 得 地 会 要 请 些 于 以
    所 等 不 没 别 未 勿 用户 助手 我们 自己 非常 特别 比较 十分 千万 万一 已经 一直 一些 因为
    所以 但是 不过 而且 如果 假如 要是 除非 可能 也许 或许 不再 不要 没有 从不 不是 可以 应该 必须
    总是 经常 时候 现在 目前 最近 不仅 不但 无论 不管 以前 曾经 偶尔 有时 只有 除了 而不是
"""
"""Function words beyond `STOP_WORDS`. They count for nothing."""

FRAMING = """
    according acknowledge add admit advise agent agree appear appreciate ask believe confirm consider
    conversation currently describe discuss emphasize encourage engage especially experience explain express
    feel find forward highlight imply include indicate inform intend involve lately mention note offer open
    opinion particularly personal previously prior recent recently recommend refer reflect regard relate
    report represent reveal say seem sense share show significant specific specifically state suggest tell
    thing think value various view
    表示 提到 认为 觉得 说 告诉 感到 感觉 希望 建议 询问 分享 进行
"""
"""Words that report speech or thought. A source seldom holds them, and they assert little."""

GENERAL = """
    ability able achieve active activity age approach attend bad based beautiful become begin benefit best
    better big bit bring call care cause chance choose come commit complete connect continue create day deal
    decide deep determine develop different difficult due effort end enjoy ensure event excited explore face
    fan favorite first focus form fun future gain general give glad go goal good gratitude great grow happen
    happy hard help high hold hope idea impact important improve individual influence inspiration inspire
    interest item journey keep kind know last learn life little long look lot love main maintain make matter
    mean moment name need new next nice ongoing opportunity others part participate past people person place
    plan positive possible prefer preference process progress provide put reach ready real reason receive
    regularly remind result role see seek serve set several similar situation small source special spend start
    stay strong stuff success support sure take talk team thank time try type understand unique upcoming use
    visit want way wish work
    喜欢 喜爱 爱好 偏好 热爱 爱 使用 用 想 打算 计划 准备 开始 参加 去 做 好 来 能 让 叫 名字
    需要 兴趣 讨厌
"""
"""Words that fit almost any subject, and that a paraphrase swaps freely."""

WORD_FORMS = """
    die died, child children kid, person people, man men, woman women, favorite favourite, color colour,
    organize organise, organization organisation org, photo photograph picture, mother mom mum, father dad,
    database db, repository repo, production prod, configuration config, postgres postgresql, kubernetes k8s,
    javascript js, typescript ts, application app, documentation docs
"""
"""Plurals, spellings and abbreviations that the stemmer does not join. Commas separate the groups."""

OPPOSITES = """
    before after, enable disable, allow forbid, accept reject, win lose, pass fail, succeed fail, buy sell,
    increase decrease, add remove, start stop, open close, more less, min max, minimum maximum, good bad,
    best worst, high low, early late, true false, include exclude, above below, always sometimes,
    always rarely, big small, long short, easy hard, 前 后, 开 关, 买 卖, 多 少, 高 低, 大 小
"""
"""Pairs in which one word reverses a statement, although it may weigh too little to be missed otherwise."""

NUMBERS = (
    CARDINALS
    | {word: number for number, word in enumerate(ORDINALS[:12], 1)}
    | {"twice": 2, "dozen": 12, "hundred": 100, "thousand": 1000}
)
