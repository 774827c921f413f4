"""Words so usual that sharing one of them is no sign that two texts have one subject."""

from enum import IntEnum

from afterturn.pipeline.reasoning.language.words import content_stems


class Grade(IntEnum):
    """How much it tells that a text holds the term."""

    NAME = 0
    LIGHT = 1
    EVERYDAY = 2
    TELLING = 3


LIGHT = frozenset(
    content_stems(
        """able actually again ago already always another anything around ask away back bad become begin best
        better big bring call come consider current currently day describe done due during each early else
        end enjoy enough even ever every everything example explain far favorite favourite feel few find first former
        formerly get give go going good got great happen hello help hey hi keep kind know last late later
        least less let like likely little long look lot love made make many may maybe mean mention might
        month much must name need never new next no not nothing now number off often ok okay old one only
        out over own part past people per person please prefer previous previously put really recent
        recently remember right said same say see seem several share show simple since something sometimes soon
        sort start still sure take talk tell term thank thing think three through time today together tomorrow
        try two type under until up upon use user usually want way week well went whether within without
        year yes yesterday yet"""
    )
)
"""They shape a question and seldom name its subject."""

EVERYDAY = frozenset(
    content_stems(
        """add age air animal answer area art bank base black blue board body book box boy break build
        business buy capital car card care case cause center change check child city class clean clear close
        cold color colour company cook cost country course cover create cup cut dark deep different door
        draw drink drive earth easy eat event experience eye face fact fall family fast field file fire fish
        fix food form free friend full fun game girl green ground group grow hand hard head health hear heart
        heavy high history hold home hot hour house idea important interest issue job kid land language large
        law lead learn leave level life light line list live local low main man market match meet member mind
        minute money moon morning mountain move movie music nature night note office open order paper party
        pay picture place plan plant play point power price problem process question rate read real reason
        record red report rest result river road rock role room rule run school sea season second send set
        short side sign size small song sound space speak special speed sport stand star state stay step
        stop store story study sun system table teach team test top town train travel tree turn value view
        visit walk watch water weather white win woman word work world write"""
    )
)
"""They name a subject in a short question, and turn up by chance in a longer one."""

CHINESE_GLUE = (
    "为什么|什么|怎么样|怎么|哪里|哪儿|哪个|哪些|多少|我们|你们|他们|以前|之前|曾经|现在|目前|记得|请问|知道|告诉"
    "|是否|有没有|一下|一个|这个|那个|[的了吗呢吧啊呀是我你他她它在和与都也很谁哪这那]"
)
"""What stands between the words of a question that carry its meaning."""
CHINESE_LIGHT = frozenset(
    "喜欢 使用 可以 需要 时候 今天 昨天 明天 最近 名字 事情 东西 用 有 叫 去 做 要 说 过 最".split()
)
