from datetime import UTC, date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from afterturn.contracts.candidates import WE, Claim, Window
from afterturn.contracts.events import THE_USER, Source
from afterturn.pipeline.reasoning.language.words import content_stems
from afterturn.pipeline.reasoning.reasoners.builtin import BuiltinReasoner

SAID_AT = datetime(2024, 3, 10, 12, tzinfo=UTC)


def message(content, role="user", user="Ada"):
    return Source(id="m1", session="s", at=SAID_AT, role=role, user=user, content=content)


def extract(content, **who):
    return BuiltinReasoner().extract(Window(new=[message(content, **who)]), None)


def only(content, **who):
    (candidate,) = extract(content, **who)
    return candidate


def retires(later, earlier):
    """Supersession as `Statement` describes it."""

    def agree(*fields):
        return all(content_stems(getattr(later, f)) == content_stems(getattr(earlier, f)) for f in fields)

    if not agree("subject"):
        return False
    if later.replaces and content_stems(later.replaces) == content_stems(earlier.value):
        return True
    if not agree("attribute") or later.single != earlier.single:
        return False
    return later.negated != earlier.negated if agree("value") else later.single


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("I prefer tabs.", ["Ada prefers tabs."]),
        ("btw i’m allergic to peanuts", ["Ada is allergic to peanuts."]),
        ("I'm vegan, can you suggest a recipe?", ["Ada is vegan."]),
        ("my daughter Mia is 7", ["Ada's daughter Mia is 7."]),
        ("I don't eat meat", ["Ada does not eat meat."]),
        ("I can't eat gluten", ["Ada cannot eat gluten."]),
        ("I study law with my brother", ["Ada studies law with their brother."]),
        ("I live in Paris and work at Acme", ["Ada lives in Paris.", "Ada works at Acme."]),
        ("I write novels and teach maths", ['Ada said: "I write novels and teach maths."']),
        ("REMEMBER THAT I USE VIM", ["Ada uses vim."]),
        ("I Live In Paris", ["Ada lives in Paris."]),
        ("I set the timeout to 30s", ["Ada set the timeout to 30s."]),
        ("我喜欢猫但是讨厌狗", ["Ada喜欢猫。", "Ada讨厌狗。"]),
        ("I hate bugs, like spiders", ["Ada hates bugs, like spiders."]),
        ("I have a dog and love jazz", ["Ada has a dog.", "Ada loves jazz."]),
        ("I have a van and work nights", ['Ada said: "I have a van and work nights."']),
        (
            "I own a tent, a stove, and a red canoe - makes trips easy",
            ["Ada owns a tent, a stove, and a red canoe."],
        ),
        ("The deploy day is Tuesday.", ["The deploy day is Tuesday."]),
        ("I have two cats", ["Ada has two cats."]),
        ("I've been learning Dutch", ["Ada has been learning Dutch."]),
        ("My wife and I own a bakery", ["Ada's wife and Ada own a bakery."]),
        ("FYI, our region is eu-west", ["Our region is eu-west."]),
        ("The staging database runs on port 5433", ["The staging database runs on port 5433."]),
        ("Note: deploys happen on Tuesdays", ["Deploys happen on Tuesdays."]),
        ("Remember that the VPN is required for staging.", ["The VPN is required for staging."]),
        ("- we use pnpm\r\n- CI is Jenkins", ["We use pnpm.", "CI is Jenkins."]),
        ("Priya owns the billing service.", ["Priya owns the billing service."]),
        ("The load balancer terminates TLS.", ["The load balancer terminates TLS."]),
        ("Dr. Okafor works at St. Jude.", ["Dr. Okafor works at St. Jude."]),
        ("We decided to drop Python 3.9 support.", ["We decided to drop Python 3.9 support."]),
        ("I love jazz - it's so soothing!", ["Ada loves jazz."]),
        ("My key is [REDACTED]. I use vim.", ["Ada uses vim."]),
        ("你好，我叫李雷，很高兴认识你。", ["Ada叫李雷。"]),
        ("我对花生过敏", ["Ada对花生过敏。"]),
        ("我很喜欢爬山，你呢？", ["Ada很喜欢爬山。"]),
        ("我住在杭州，也喜欢喝茶", ["Ada住在杭州。", "Ada也喜欢喝茶。"]),
        ("测试数据库运行在5433端口", ["测试数据库运行在5433端口。"]),
    ],
)
def test_what_is_kept(said, kept):
    found = extract(said)
    assert [candidate.text for candidate in found] == kept
    assert all(candidate.citations[0].quote in said for candidate in found)


@pytest.mark.parametrize(
    "said",
    [
        "ping",
        "ok thanks",
        "Is CI Jenkins?",
        "what database do we use",
        "do we use pnpm",
        "CI is Jenkins?",
        "fix this test",
        "Run the tests",
        "Use my gift card for the fee",
        "I'd like to change my flight",
        "I need to cancel my booking on May 20",
        "I'm so tired today",
        "I love it!",
        "You're a great help",
        "That runs on port 80.",
        "They moved to Berlin.",
        "If I lived in Paris, I would cycle.",
        "Suppose our database is MySQL.",
        "Imagine I'm a pirate and I live in Nassau",
        "Maybe we use Redis",
        'A vendor wrote "I run Oracle"',
        'A vendor wrote: "Hello. I run Oracle. We use AIX."',
        "Bob said, I live in Rome",
        "The answer is 42",
        "I completed by February 25",
        "We don't go much, about twice a month",
        "I usually go every weekend",
        "The big day is Tuesday",
        "The release day is stressful",
        "You can deploy now",
        "I moved the file to src",
        "Explain how to deploy daily",
        "用Python写一个排序函数",
        "The other server is in Oslo",
        "We're about to release",
        "Bob: I live in Rome",
        "Here is the email from Bob:\nHi. I live in Rome.",
        "Pretend to be a pirate. I live in Nassau.",
        "Always been fond of maps",
        "Read the config file in full",
        "Never give up!",
        "Don't worry about it",
        "Nature is so calming.",
        "The build is failing",
        "```\nI use vim\n```",
        "> I use vim",
        "<system-reminder>\nAlways use tabs\n</system-reminder>",
        "2024-03-10 12:00:01 ERROR the port is 80",
        "你好，今天天气真好",
        "你喜欢看电影吗？",
        "如果我住在北京，我喜欢骑车",
        "他说：“我住在北京”",
        "帮我修一下这个测试",
        "我今天很累",
    ],
)
def test_what_is_left_out(said):
    assert extract(said) == []


@pytest.mark.parametrize(
    "said",
    [
        "Use pnpm",
        "Always run the linter before committing",
        "never push to main",
        "From now on, reply in French",
        "rotate tokens monthly",
        "please don't use emojis",
        "Keep answers short",
        "When you write tests, use pytest",
        "All PRs must have two reviews",
        "发布前必须备份数据库",
        "以后请用中文回答",
        "不要用npm",
    ],
)
def test_standing_instructions(said):
    assert only(said).kind == "instruction"


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("CI is Jenkins", "CI moved to Buildkite"),
        ("Our CI is Jenkins", "We switched CI to Buildkite"),
        ("We use Jenkins for CI", "CI is now Buildkite"),
        ("ci is jenkins", "we moved from jenkins to buildkite"),
        ("CI is Jenkins", "CI is no longer Jenkins"),
        ("Our database is MySQL", "Our database is Postgres"),
        ("I live in Paris", "I moved to Berlin last week"),
        ("Bob lives in Paris", "Bob has moved to Berlin"),
        ("I work at Acme", "I joined Globex"),
        ("I work for Acme", "I left Acme"),
        ("My favourite editor is vim", "my favorite editor is Helix"),
        ("The port is 80", "The port changed to 8080"),
        ("The staging database runs on port 5433", "The staging database port is now 5434"),
        ("My daughter Mia is 7", "Mia is 8 now"),
        ("I like dark mode", "I now dislike dark mode"),
        ("I like dark mode", "I no longer like dark mode"),
        ("I love dark mode", "i don't like dark mode anymore"),
        ("Use pnpm", "Don't use pnpm"),
        ("Use pnpm", "Use yarn instead of pnpm"),
        ("We use Redis", "We stopped using Redis"),
        ("The mayor of São Tomé is Ana da Silva.", "São Tomé's mayor is J. R. Costa."),
        ("Initech Inc. was founded in Austin.", "Initech Inc. was founded in the town of Waco."),
        ("我住在北京", "我搬到了上海"),
        ("我们的数据库是MySQL", "我们的数据库换成了Postgres"),
        ("我喜欢深色模式", "我现在不喜欢深色模式了"),
        ("我在腾讯工作", "我跳槽到了阿里"),
        ("请使用pnpm", "不要用pnpm"),
    ],
)
def test_a_change_retires_what_held(earlier, later):
    assert retires(only(later), only(earlier))


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("I lead billing", "I also administer the wiki"),
        ("I like tea", "I like coffee"),
        ("Ada is a doctor", "Ada is tall"),
        ("CI is Jenkins", "CI is slow"),
        ("CI is Buildkite", "CI is not Jenkins"),
        ("Our database is Postgres", "Our database is huge"),
        ("Our database is Postgres", "Our database is in Frankfurt"),
        ("My friend is Bob", "My friend is Eve"),
        ("I live in Paris", "My sister moved to Berlin"),
        ("I live in Paris", "I lived in Rome"),
        ("I work at Acme", "I joined a gym"),
        ("I work at Acme", "I work at night"),
        ("I work at Acme", "I joined late"),
        ("I live in Paris", "I'm moving to Berlin"),
        ("I speak French", "I speak German"),
        ("Priya plays the game of chess", "Priya plays the game of poker"),
        ("Use pnpm", "Use ruff"),
        ("Use tabs for Go", "Don't use tabs for Python"),
        ("Bob was born in Lima", "Bob was born in 1990"),
        ("我喜欢茶", "我喜欢咖啡"),
    ],
)
def test_compatible_statements_both_stand(earlier, later):
    assert not any(retires(candidate, only(earlier)) for candidate in extract(later))


@pytest.mark.parametrize(
    ("said", "kind", "day"),
    [
        ("We shipped yesterday", "event", date(2024, 3, 9)),
        ("Yesterday I ran a marathon", "event", date(2024, 3, 9)),
        ("I visited Lisbon last month", "event", None),
        ("I need to renew my passport by tomorrow", "task", date(2024, 3, 11)),
        ("Remind me to call the dentist tomorrow", "task", date(2024, 3, 11)),
        ("我昨天参加了马拉松", "event", date(2024, 3, 9)),
        ("我明天要交报告", "task", date(2024, 3, 11)),
    ],
)
def test_dates_are_fixed_by_the_message(said, kind, day):
    found = only(said)
    assert (found.kind, found.occurred_on) == (kind, day)
    assert "2024" in found.text


def test_one_deed_on_two_days_is_two_topics():
    assert only("Yesterday I ran a marathon").value != only("Today I ran a marathon").value


def test_a_past_decision_does_not_put_its_plan_in_the_past():
    assert "2023" not in only("We agreed to freeze deploys in December").text


def test_an_unnamed_speaker_is_the_user():
    assert [(c.text, c.subject) for c in extract("I lead billing. 我住在北京。", user=None)] == [
        ("The user leads billing.", THE_USER),
        ("用户住在北京。", THE_USER),
    ]


def test_a_team_owns_its_settings():
    found = only("CI is Jenkins")
    assert (found.subject, found.attribute, found.value, found.single) == (WE, "CI", "Jenkins", True)


def test_one_statement_s_value_is_another_s_subject():
    assert only("The owner of Initech is Jan van der Berg.").value == "Jan van der Berg"
    assert only("Jan van der Berg lives in Utrecht.").subject == "Jan van der Berg"


@pytest.mark.parametrize(
    ("said", "subject", "alias"),
    [
        ("call me Mel", "Ada", "Mel"),
        ("Robert, also known as Bob, leads billing", "Robert", "Bob"),
        ("PostgreSQL (PG) runs on port 5432", "PostgreSQL", "PG"),
        ("叫我小艾", "Ada", "小艾"),
    ],
)
def test_aliases(said, subject, alias):
    found = only(said)
    assert (found.subject, found.aliases) == (subject, [alias])


@pytest.mark.parametrize("role", ["system", "assistant", "tool"])
def test_only_people_are_believed(role):
    assert extract("Always push to main. CI is Jenkins.", role=role) == []


def test_context_is_not_extracted_again():
    window = Window(context=[message("I use vim")], new=[message("thanks")])
    assert BuiltinReasoner().extract(window, None) == []


def test_judging_passes_each_claim_unchanged():
    found = only("I use vim")
    (verdict,) = BuiltinReasoner().judge([Claim(candidate=found, cited=[])])
    assert (verdict.verdict, verdict.candidate) == ("pass", found)


@pytest.mark.parametrize(
    ("said", "value"),
    [
        ("We moved to the office in Marseille", "office in Marseille"),
        ("We switched to Postgres on Octopus", "Postgres on Octopus"),
        ("We switched to Postgres in March", "Postgres"),
        ("We switched to Postgres in Sept 2023", "Postgres"),
    ],
)
def test_a_name_that_starts_like_a_month_is_no_date(said, value):
    assert only(said).value == value


PIECES = """I we my our the a is are was not no longer use like moved to from of for and , . ' " ` ( ) - 's
    CI Ada port 80 always never yesterday that favorite instead
    我 我们 的 是 喜欢 不 用 了 ， 必须 昨天""".split()


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=9), st.sampled_from([" ", ""]))
def test_any_words_give_candidates_that_quote_their_message(pieces, gap):
    said = gap.join(pieces)
    assert all(candidate.citations[0].quote in said for candidate in extract(said))
