"""Patterns that turn a Chinese clause into a statement. Wordings of one relation share an attribute."""

import re
from typing import Any

from afterturn.contracts.candidates import WE, Statement

TIME = (
    r"(?:[今昨前明后][天日晚早]|[今去明前]年|(?:上上|下下|[上下这本])个?(?:周末|(?:周|星期|礼拜)[一二三四五六日天]?|月)"
    r"|(?:周|星期)[一二三四五六日天末]|最近|前几天|这几天|这段时间|(?:\d{4}年)?\d{1,2}月(?:\d{1,2}[日号])?"
    r"|[\d一两二三四五六七八九十半]{1,3}个?[天周月年]前)(?:早上|上午|中午|下午|晚上)?"
)
_ADVERBS = (
    r"(?:现在|目前|已经|一直|平时|平常|通常|一般|其实|确实|真的|比较|非常|特别|十分"
    r"|从小|个人|刚刚|[也还都很挺超就又刚更]){0,4}"
)
PEOPLE = (
    "女儿|儿子|孩子|妻子|老婆|丈夫|老公|[男女]朋友|妈妈|爸爸|母亲|父亲"
    "|哥哥|姐姐|弟弟|妹妹|朋友|同事|室友|猫|狗"
)
_OPENING = re.compile(
    rf"(?P<before>{TIME}|现在|目前|平时)?(?P<who>我们(?:团队|公司)?|我的?(?:{PEOPLE}|老板)(?:[小阿].)?|我(?:和.{{1,5}}?(?=一起|去))?"
    rf"|[小老阿][李王张刘陈杨赵黄周吴明红]|[李王张刘陈杨赵黄周吴徐孙胡朱林何郭马罗]"
    rf"[一-鿿]{{1,2}}?(?=住在|搬|喜欢|负责|在|是|向|[又也]叫|的(?:小名|昵称|外号))|[A-Z][a-z]+ ?)"
    rf"{_ADVERBS}(?P<after>{TIME})?{_ADVERBS}(?P<said>.+)"
)
_SETTINGS = (
    "数据库|端口号?|版本|区域|地区|时区|域名|地址|邮箱|分支|框架|语言|编辑器|服务器|缓存|队列|仓库|平台|系统|负责人|预算|日期|时间"
    "|管理器|工具|环境|电话|手机号|名字|生日|职业|专业|工作|老板|经理|家乡|首都|总部|作者|站会|例会|周会|CI|ci"
)
_SLOT = re.compile(
    r"(?:(?P<owner>我们|我)的?|(?P<named>[^的]{2,20})的)?"
    r"(?P<slot>.{1,16}?) ?(?:现在|目前|已经?)?(?:从(?P<old>.{1,30}?))?"
    r"(?P<verb>不再是|不是|用的是|(?<![但还总就可只都也真于])是|(?:换|改|变)[成为到用]了?|(?:迁移|切换|升级|迁)[到成为]了?)(?P<value>.+)"
)
_ORDER = re.compile(
    r"(?P<scope>.{0,20}?)(?P<force>必须|务必|一律|一定要|禁止|严禁|不准|不允许|不得(?!不)|永远不要|千万[别不]要?|不要再?|(?<![特分区告类级个性识差])别再?|始终|统一|都要|(?<=回[答复])要|(?<=(?:提交|合并|发布|部署|上线)[前后])要)(?P<act>.{2,})"
)
_FROM_NOW = re.compile(r"请?(?:以后|今后|从现在[起开]始?|从今天[起开]始?|每次|每[天周月]|默认|总是)")
_USE = re.compile(
    r"请?(?:都|只|优先)?(?:使用|改用|用(?!户))(?P<new>.+?)(?:(?:而不是|代替|替代|不用)(?P<old>.+))?"
)
_SMALL_TALK = re.compile(
    "建议|帮助|问题|聊|谈|分享|心情|开心|高兴|烦|累|压力|担心|紧张|焦虑|难过|努力|加油|不错|天气|东西|事情?$|方法|困难|自己|客气|一下|试试|挺好|很好|重要"
)
_WORK = re.compile(
    "部署|发布|上线|备份|测试|生产|代码|提交|合并|服务|数据库|接口|例会|站会|项目|集群|日志|版本|端口"
)
_LATIN = re.compile(r"《[^《》]+》|[A-Za-z][\w.+#-]*", re.ASCII)
_EMPLOYER = {"attribute": "工作单位", "single": True, "label": "identity", "terms": ["工作", "公司"]}
_WORDINGS: list[tuple[str, dict[str, Any]]] = [
    (r"的(?:小名|昵称|外号|英文名)[是叫](?P<value>.{1,12})", {"attribute": "别名", "label": "identity"}),
    (r"(?:直接)?向(?P<value>.{2,8})汇报", {"attribute": "汇报对象", "single": True}),
    (r"(?P<no>不)?会[说讲](?P<value>.{1,12}[语文])", {"attribute": "会说", "label": "identity"}),
    (
        r"在(?P<value>[^家]{2,12}?)(?:做|当|担任).{0,8}(?:开发|工程师|经理|设计师?|运营|销售|老师|医生)",
        _EMPLOYER,
    ),
    (
        r"(?:名字?)?叫(?P<value>[^了你].{0,15})",
        {"attribute": "名字", "single": True, "label": "identity"},
    ),
    (
        r"(?P<no>不再?)?(?:居?住在|在(?=.{2,8}(?:住|生活)$)|定居在?|(?:从.+?)?搬家?[到去来]了?)(?P<value>.+?)(?:住|生活)?了?",
        {"attribute": "居住地", "single": True, "label": "identity", "terms": ["住", "城市"]},
    ),
    (
        r"(?:(?P<no>不再?)?在(?=.+(?:工作|上班|任职)了?$)|就职于|入职了?|跳槽[到去]了?|加入了(?=.*(?:公司|[A-Za-z])|..$))(?P<value>.{2,}?)(?:工作|上班|任职)?了?",
        _EMPLOYER,
    ),
    (
        r"(?P<value>[\d一二三四五六七八九十]{1,3})岁了?",
        {"attribute": "年龄", "single": True, "label": "identity"},
    ),
    (r"来自(?P<value>.+)", {"attribute": "家乡", "label": "identity"}),
    (r"对(?P<value>.+?)(?P<no>不)?过敏", {"attribute": "过敏", "label": "identity"}),
    (
        r"(?:(?P<no>不再?太?|没那么)?最?(?:喜欢上?|热爱|喜爱|偏好|偏爱|爱好|爱(?=[吃喝看听玩]))|(?P<hates>讨厌))(?:的是|是)?(?P<value>[^的].*?)了?",
        {"attribute": "喜欢", "label": "preference", "terms": ["爱好", "偏好"]},
    ),
    (
        r"对(?P<value>.+?)(?:也|都|很|非常|比较|特别|挺|一直)*(?P<no>不|没有?)?[感有]?兴趣",
        {"attribute": "喜欢", "label": "preference", "terms": ["爱好"]},
    ),
    (
        r"(?:决定)?(?:(?P<no>不再?)?(?:使用|改用|采用|用)|从(?P<replaces>.+?)(?:换|迁移|切换)[到成])"
        r"了?(?:的是)? ?(?P<value>[A-Za-z].*?)了?",
        {"attribute": "使用", "label": "workflow"},
    ),
    (
        r"是(?:一[名个位]|个)?(?P<value>.*(?:[师员生家者人手长监理迷]|主管|编辑|会计|护士))",
        {"attribute": "是", "label": "identity"},
    ),
    (r"(?P<no>不再?)?负责(?P<value>.+?)了?", {"attribute": "负责"}),
    (r"(?P<no>不能?)(?:吃|喝)(?P<value>.+)", {"attribute": "吃", "label": "preference"}),
    (rf"(?:养了|养着|有(?=.*(?:{PEOPLE})$))(?P<value>[一两三四\d][个只条].+)", {"attribute": "有"}),
    (
        r"(?:正?在|开始)(?P<value>(?:学|练|读|看《|追|准备|研究|写|做|找|尝试|减肥|健身).+)",
        {"attribute": "在做"},
    ),
    (r"(?:打算|计划|决定)(?P<value>.{3,})", {"attribute": "计划"}),
    (r"(?P<value>(?:每[天周月年晚]|经常|常常|习惯).{3,})", {"attribute": "习惯"}),
    (
        r"(?P<value>(?:一起)?(?:去|参加|参观|买|看|读|学会?|做|尝试做?|完成|申请|通过|获得|收到|报名?|发布|上线|部署|签|辞|找到|开始|吃)[了过].{2,}"
        r"|(?:一起)?去.{2,8}了.*|(?:结婚|毕业|辞职|离职|退休|升职|上线|发布)了)",
        {"attribute": "经历", "kind": "event"},
    ),
]
_RELATIONS = [(re.compile(pattern), fields) for pattern, fields in _WORDINGS]
_SYSTEM = re.compile(
    r"(?:我们的?)?(.{2,16}?)((?:运行|部署|托管|安排|定|(?<=服务器)|(?<=集群)|(?<=数据库))在"
    r"|监听|使用|依赖|每[天周月])(.{2,})"
)
_PLANNED = re.compile(r"(?:要|得|需要|会|将|打算|计划|准备|想去)(.{2,})")
_AHEAD = re.compile(r"[明后下]|周|星期|\d")


def read(clause: str, speaker: str) -> Statement | None:
    """The statement's text is the clause itself, still in the first person."""
    if len(clause) < 3:
        return None
    found = (
        _directive(clause, speaker)
        or _personal(clause, speaker)
        or _copula(clause, speaker)
        or _system(clause)
    )
    return found and found.but(
        entities=[name.strip("《》") for name in dict.fromkeys(_LATIN.findall(clause))]
    )


def _system(clause: str) -> Statement | None:
    fact = _SYSTEM.fullmatch(clause)
    if not fact or not _WORK.search(clause) or re.search("[我请帮把]", fact[1]):
        return None
    return Statement(text=clause, subject=fact[1].strip(), attribute=fact[2], value=fact[3].strip())


def _directive(clause: str, speaker: str) -> Statement | None:
    if name := re.fullmatch(
        r"(?:以后|你可以|可以|请|就)*(?:叫|称呼)我(?![去们来])(.{1,12}?)(?:就[好行]了?)?", clause
    ):
        return Statement(
            text=f"我也叫{name[1]}",
            label="identity",
            subject=speaker,
            attribute="昵称",
            value=name[1],
            single=True,
            aliases=[name[1]],
        )
    if todo := re.fullmatch(r"(?:待办[：:]|请?(?=.{0,8}提醒我.{2}))(.+)", clause):
        return Statement(text=todo[1], kind="task", subject=speaker, attribute="待办", value=todo[1])
    if _SMALL_TALK.search(clause) or re.search("我(?!们)", clause[:4]) or re.match("先|暂时", clause):
        return None
    lasting = _FROM_NOW.match(clause)
    act = clause[lasting.end() :] if lasting else clause
    order = _ORDER.fullmatch(act)
    concrete = bool(
        _WORK.search(clause) or _LATIN.search(clause) or re.search("回答|回复|[中英]文|注释|表情", clause)
    )
    if order and not (concrete or order["force"] in ("必须", "务必", "一律", "禁止", "严禁", "永远不要")):
        return None
    scope, act = (order["scope"].lstrip("请"), order["act"]) if order else ("", act)
    use = _USE.fullmatch(act)
    if not order and not (concrete and (lasting or (use and not re.search("一[个段份篇]|帮|给我", act)))):
        return None
    return Statement(
        text=clause,
        kind="instruction",
        label="style" if re.search("回答|回复|语气|表情|缩进", clause) else "workflow",
        subject=speaker,
        attribute=scope + ("使用" if use else "要求"),
        value=(use["new"] if use else act).strip(" 了"),
        negated=bool(order and re.search("[不别禁]", order["force"])),
        replaces=(use["old"] or "").strip() if use else "",
    )


def _personal(clause: str, speaker: str) -> Statement | None:
    opening = _OPENING.fullmatch(clause)
    if not opening or _SMALL_TALK.search(opening["said"]):
        return None
    who, said, when = opening["who"].strip(), opening["said"], opening["before"] or opening["after"] or ""
    subject = (
        WE
        if who.startswith("我们")
        else speaker
        if who[:2] in ("我", "我和")
        else re.sub("^我的?", lambda _: f"{speaker}的", who)
    )
    if _AHEAD.match(when) and (plan := _PLANNED.fullmatch(said)):
        return Statement(text=clause, kind="task", subject=subject, attribute="待办", value=plan[1])
    for pattern, fields in _RELATIONS:
        if not (found := pattern.fullmatch(said)):
            continue
        parts = found.groupdict()
        value, negated = parts["value"].strip(), bool(parts.get("no") or parts.get("hates"))
        statement = Statement(
            text=clause,
            subject=subject,
            value=value,
            replaces=(parts.get("replaces") or "").strip(),
            **fields,
        )
        if negated:
            return statement.but(negated=True, single=False, replaces=value if statement.single else "")
        if statement.attribute == "名字" and re.search("[又也]叫", clause):
            statement = statement.but(attribute="别名", single=False)
        return statement.but(aliases=[value]) if statement.attribute in ("名字", "别名") else statement
    return None


def _copula(clause: str, speaker: str) -> Statement | None:
    found = _SLOT.fullmatch(clause)
    if not found or _SMALL_TALK.search(clause):
        return None
    slot, value = found["slot"].strip(), found["value"].strip(" 了")
    favourite = slot.startswith(("最喜欢的", "最爱的"))
    setting = re.search(f"(?:{_SETTINGS})$", slot)
    owned = found["owner"] and clause[len(found["owner"])] == "的"
    if not (favourite or setting or owned) or not value or re.search("^[很太挺不为因]|非常|的$", value):
        return None
    if found["named"] and not (found["owner"] or setting):
        return None
    denied = found["verb"].startswith("不")
    return Statement(
        text=clause,
        label="preference" if favourite else "context",
        subject=speaker if found["owner"] == "我" or favourite else found["named"] or WE,
        attribute=slot,
        value=value,
        single=bool(favourite or setting) and not denied and not re.match("一[个种份]", value),
        negated=denied,
        replaces=value if denied else (found["old"] or "").strip(),
    )
