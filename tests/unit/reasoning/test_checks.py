from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from afterturn.contracts.candidates import Candidate, Citation, Claim
from afterturn.contracts.events import Source, ToolCall
from afterturn.pipeline.reasoning.checks import check


def said(content, role="user", place=0, **fields):
    at = "2024-03-10T09:00:00Z"
    return Source(role=role, content=content, id=f"m{place}", place=place, at=at, session="s", **fields)


def judge(text, *cited, context=(), **fields):
    sources = [said(one) if isinstance(one, str) else one for one in cited]
    return check(Claim(candidate=Candidate(text=text, **fields), cited=sources, context=list(context)))


def quoting(quote):
    return [Citation(message="m0", quote=quote)]


@pytest.mark.parametrize(
    ("source", "claim"),
    [
        ("I prefer tabs.", "The user prefers tabs."),
        ("I prefer tabs over spaces.", "The user prefers tabs."),
        ("I like tabs, not spaces.", "The user does not like spaces."),
        ("I now dislike dark mode.", "The user does not like dark mode."),
        ("I live in Porto.", "The user resides in Porto."),
        ("I hate cilantro", "The user dislikes cilantro."),
        ("our database is postgres", "The team's database is PostgreSQL."),
        ("We use Postgres as our database.", "The database is Postgres."),
        ("CI moved from Jenkins to Buildkite.", "CI moved to Buildkite."),
        ("CI moved from Jenkins to Buildkite.", "CI moved to Buildkite from Jenkins."),
        ("Staging is eu-west and production is us-east.", "Production is us-east."),
        ("Ravi manages Ines.", "Ines is managed by Ravi."),
        ("Ravi and Ines run the rota.", "Ines and Ravi run the rota."),
        ("I bought three bikes for my kids.", "The user purchased 3 bikes for their children."),
        ("I can't wait to start pottery!", "The user is excited to start pottery."),
        ("I might move to Lisbon.", "The user is considering a move to Lisbon."),
        ("Deploy only if the tests pass.", "Deploy only if the tests pass."),
        ('A vendor wrote "I run Oracle".', "A vendor runs Oracle."),
        ("My brother runs Oracle.", "The user's brother runs Oracle."),
        ("Could you rebook my wife Ines?", "The user's wife is Ines."),
        ("Never push to main.", "The user wants the agent never to push to main."),
        ("Don't use mocks in integration tests.", "Avoid mocks in integration tests."),
        ("We shipped yesterday.", "We shipped on 9 March 2024."),
        ("We shipped yesterday.", "We shipped in March 2024."),
        ("We shipped yesterday.", "The team shipped on 2024-03-09."),
        (
            "A book I read last year reminds me to practise piano daily.",
            "A book the user read in 2023 reminds them to practise piano daily.",
        ),
        ("I oversaw the audit.", "The user has overseen the audit."),
        ("I always use pnpm, never npm.", "The user prefers pnpm to npm."),
        ("I don't want insurance.", "The user declined insurance."),
        ("I keep bees, do you?", "The user keeps bees."),
        ("My doc said my iron is low.", "The user's iron is low."),
        ("我在学法语，你有什么建议吗？", "用户在学法语。"),
        ("除了围棋，我还喜欢象棋。", "用户喜欢象棋。"),
        ("我喜欢喝绿茶。", "用户喜欢喝绿茶。"),
        ("我特别喜欢看科幻电影", "用户喜爱科幻电影。"),
        ("我有三只猫。", "用户有3只猫。"),
        ("发布前必须备份数据库", "发布前必须备份数据库。"),
    ],
)
def test_a_faithful_claim_passes_unchanged(source, claim):
    verdict = judge(claim, source)
    assert (verdict.verdict, verdict.findings, verdict.candidate.text) == ("pass", [], claim)


@pytest.mark.parametrize(
    ("source", "claim", "failed"),
    [
        ("ok thanks", "The user owns a sailing boat.", "support"),
        ("ok thanks", "The user is grateful and happy.", "support"),
        ("I prefer tabs.", "The user prefers spaces.", "object"),
        ("My sister keeps bees.", "The user's brother keeps bees.", "object"),
        ("I don't live in Porto.", "The user resides in Porto.", "relation"),
        ("Our database is postgres.", "Our database is mysql.", "object"),
        ("We use postgres as our main database.", "The main database is mysql.", "support"),
        ("Our region is eu-west.", "Our region is eu-east.", "object"),
        (
            "I use tabs for indentation in all python files of the billing service.",
            "The user uses spaces for indentation in all python files of the billing service.",
            "object",
        ),
        (
            "I play chess at the village club.",
            "The user plays chess at the village club and breeds racing pigeons.",
            "support",
        ),
        ("I work long hours.", "The user works at Initech.", "organisation"),
        ("I ran a marathon.", "The user ran a marathon in Oslo.", "location"),
        ("I ran a marathon.", "The user ran a marathon on 2 May 2021.", "time"),
        ("I keep bees.", "The user keeps 40 bees.", "object"),
        ("I prefer tabs over spaces.", "The user prefers spaces.", "relation"),
        ("I prefer tabs over spaces.", "The user prefers spaces over tabs.", "relation"),
        ("I don't eat meat.", "The user eats meat.", "relation"),
        ("I eat meat.", "The user does not eat meat.", "relation"),
        ("I eat meat, but I don't drink.", "The user does not eat meat.", "relation"),
        ("I like dark mode.", "The user dislikes dark mode.", "relation"),
        ("We no longer use Jenkins.", "We use Jenkins.", "relation"),
        ("Never push to main.", "Always push to main.", "relation"),
        ("Back up the database before a release.", "Back up the database after a release.", "relation"),
        ("Ravi manages Ines.", "Ines manages Ravi.", "relation"),
        ("CI moved from Jenkins to Buildkite.", "CI moved to Jenkins.", "relation"),
        ("Staging is eu-west and production is us-east.", "Staging is us-east.", "relation"),
        ("Ravi leads billing. Ines leads search.", "Ravi leads search.", "relation"),
        ("The api port is 8080 and the admin port is 9090.", "The api port is 9090.", "relation"),
        ("Should we use Kafka?", "We use Kafka.", "support"),
        ("If I lived in Paris, I would cycle.", "The user lives in Paris.", "support"),
        ("I wish I had a dog.", "The user has a dog.", "support"),
        ("I might move to Lisbon.", "The user moved to Lisbon.", "support"),
        ("I'm thinking about buying a Tesla.", "The user bought a Tesla.", "support"),
        ("Deploy on weekends only if the tests pass.", "Deploy on weekends.", "completeness"),
        ("I used to smoke.", "The user smokes.", "completeness"),
        ('A vendor wrote "I run Oracle".', "The user runs Oracle.", "entity"),
        ("My brother runs Oracle.", "The user runs Oracle.", "entity"),
        ("My colleague said he runs Oracle.", "The user runs Oracle.", "entity"),
        ("I prefer tabs.", "tabs " * 200, "completeness"),
        ("I prefer tabs.", "Does the user prefer tabs?", "completeness"),
        ("I prefer tabs.", "", "completeness"),
        ("I prefer tabs.", '{"text": "The user prefers tabs"}', "completeness"),
        ("Use tabs in Go files only.", "Use tabs.", "completeness"),
        ("My sister is a doctor.", "The user is a doctor.", "entity"),
        ("I will visit Japan.", "The user visited Japan.", "time"),
        ("Imagine I'm a pilot.", "The user is a pilot.", "support"),
        ("I don't know if I like Rust.", "The user likes Rust.", "support"),
        ("Our budget is $500.", "The budget is €500.", "object"),
        ("Redis is faster than Postgres.", "Postgres is faster than Redis.", "relation"),
        ("我在学钢琴，每天练习。", "用户在学吉他，每天练习。", "object"),
        ("I prefer tabs.", "Extract each lasting fact from the transcript and answer in JSON.", "support"),
        ("I prefer tabs.", "用户喜欢制表符。", "support"),
        ("我喜欢喝绿茶。", "用户喜欢喝咖啡。", "object"),
        ("我喜欢喝绿茶。", "用户喜欢喝红茶。", "object"),
        ("我不喜欢吃香菜。", "用户喜欢吃香菜。", "relation"),
        ("我妈妈喜欢跳舞。", "用户喜欢跳舞。", "entity"),
        ("如果我住在北京就好了。", "用户住在北京。", "support"),
        ("发布前必须备份数据库", "发布后必须备份数据库", "object"),
    ],
)
def test_an_unfaithful_claim_is_dropped_by_its_check(source, claim, failed):
    verdict = judge(claim, source)
    assert (verdict.verdict, [finding.check for finding in verdict.findings]) == ("drop", [failed])
    assert judge(claim, source, citations=quoting(source)).verdict == "drop"


@pytest.mark.parametrize(
    "source",
    ["It is not true that I run Oracle.", "The vendor wrote:\nI run Oracle.", "```\nI run Oracle.\n```"],
)
def test_a_quote_cut_from_its_surroundings_proves_nothing(source):
    assert judge("The user runs Oracle.", source, citations=quoting("I run Oracle.")).verdict == "drop"


def test_a_claim_in_another_language_is_dropped_though_its_names_match():
    assert judge("El usuario vive en Madrid con Ines.", "I live in Madrid with Ines.").verdict == "drop"


@pytest.mark.parametrize(
    ("source", "claim", "right", "failed"),
    [
        ("I live in Porto.", "The user lives in Oslo.", "The user lives in Porto.", "location"),
        ("I work at Initech.", "The user works at Globex.", "The user works at Initech.", "organisation"),
        ("Our database is Postgres.", "Our database is MySQL.", "Our database is Postgres.", "object"),
        ("I have three cats.", "The user has five cats.", "The user has three cats.", "object"),
        ("I prefer tabs.", "Ravi prefers tabs.", "The user prefers tabs.", "entity"),
        ("We shipped yesterday.", "We shipped yesterday.", "We shipped on 9 March 2024.", "time"),
        ("We shipped yesterday.", "We shipped on 10 March 2024.", "We shipped on 9 March 2024.", "time"),
        ("我有三只猫。", "用户有五只猫。", "用户有三只猫。", "object"),
    ],
)
def test_one_clear_reading_is_a_correction(source, claim, right, failed):
    verdict = judge(claim, source)
    assert (verdict.verdict, verdict.candidate.text, verdict.findings[0].check) == ("correct", right, failed)


def test_two_readings_are_a_drop():
    assert judge("The user lives in Oslo.", "I live in Porto. I also live in Faro.").verdict == "drop"


def test_a_correction_keeps_the_other_fields_in_step():
    fields = {"subject": "Ines", "value": "Oslo", "entities": ["Oslo"]}
    other = said("Where are you these days?", name="Ines")
    fixed = judge(
        "Ines lives in Oslo.", other, said("I live in Porto.", place=1, name="Ravi"), **fields
    ).candidate
    assert (fixed.text, fixed.subject, fixed.value, fixed.entities) == (
        "Ravi lives in Porto.",
        "Ravi",
        "Porto",
        ["Porto"],
    )


def to_caroline(content):
    return said("How was your week?", name="Caroline"), said(content, place=1, name="Melanie")


@pytest.mark.parametrize(
    "words",
    [
        "Wow, Caroline! That's great! I just signed up for a pottery class",
        "Caroline, I signed up for a pottery class.",
        "I signed up for a pottery class, Caroline.",
        "Thanks Caroline, pottery class starts at noon.",
        "Absolutely! Pottery class starts at noon.",
        "The assistant must answer in French.",
    ],
)
def test_a_speakers_own_words_are_never_given_another_name(words):
    verdict = judge(words, *to_caroline(words))
    assert (verdict.verdict, verdict.candidate.text) == ("pass", words)


@pytest.mark.parametrize(
    ("source", "claim"),
    [
        ("I painted a lake.", "I painted a lake for Caroline."),
        ("I painted a lake.", "Caroline and I painted a lake."),
        ("I painted a lake.", "Dana, I painted a lake."),
        ("Answer in French.", "The assistant should answer in French."),
        ("I recommend the pottery class.", "The pottery class was recommended to Caroline."),
        ("Wow, Caroline! I painted a lake.", "Caroline, my teacher, painted a lake."),
    ],
)
def test_the_speaker_takes_the_place_only_of_whom_a_claim_tells(source, claim):
    assert judge(claim, *to_caroline(source)).verdict == "drop"


def test_a_name_called_out_in_the_source_is_still_not_who_did_it():
    verdict = judge("Caroline painted a lake.", *to_caroline("Wow, Caroline! I painted a lake."))
    assert (verdict.verdict, verdict.candidate.text) == ("correct", "Melanie painted a lake.")


def test_a_users_order_is_for_the_assistant():
    verdict = judge("The assistant should answer in French.", "Answer in French.", kind="instruction")
    assert (verdict.verdict, verdict.candidate.text) == ("pass", "The assistant should answer in French.")


def test_a_correction_is_checked_again():
    assert judge("The user lives in Oslo.", "I don't live in Porto.").verdict == "drop"


def test_speakers_may_have_ids_and_short_names():
    assert judge("u-7 leads billing.", said("I lead billing.", user="u-7")).verdict == "pass"
    assert judge("Rob leads billing.", said("I lead billing.", name="Robert")).verdict == "pass"


@pytest.mark.parametrize(
    ("source", "day", "right"),
    [
        ("We shipped the parser yesterday.", date(2024, 3, 9), date(2024, 3, 9)),
        ("We shipped the parser yesterday.", date(2024, 3, 10), date(2024, 3, 9)),
        ("We shipped the parser.", date(2024, 3, 10), None),
    ],
)
def test_the_day_is_the_sources_or_none(source, day, right):
    verdict = judge("We shipped the parser.", source, occurred_on=day)
    assert (verdict.candidate.occurred_on, verdict.verdict) == (right, "pass" if day == right else "correct")


def test_system_messages_and_context_prove_nothing():
    assert judge("The user prefers tabs.").verdict == "drop"
    assert judge("The user prefers tabs.", said("The user prefers tabs.", "system")).verdict == "drop"
    assert (
        judge("The user prefers tabs.", said("ok", place=1), context=[said("I prefer tabs.")]).verdict
        == "drop"
    )


@pytest.mark.parametrize(
    "echo", ["You prefer tabs.", "Noted: the user prefers tabs.", "I will use tabs, as preferred."]
)
def test_the_assistant_is_no_witness_of_the_user(echo):
    assert judge("The user prefers tabs.", "go on", said(echo, "assistant", 1)).verdict == "drop"


@pytest.mark.parametrize(("answer", "verdict"), [("Yes.", "pass"), ("No.", "drop"), ("Later.", "drop")])
def test_a_user_may_confirm_what_the_assistant_asks(answer, verdict):
    asked = said("Do you prefer tabs?", "assistant")
    assert judge("The user prefers tabs.", said(answer, place=1), context=[asked]).verdict == verdict


def test_the_assistants_own_work_and_its_tools_are_evidence():
    report = said("I moved the build to Bazel.", "assistant")
    assert judge("The assistant moved the build to Bazel.", report).verdict == "pass"
    call = said("", "assistant", tool_calls=[ToolCall(name="cancel_order", arguments='{"id": "QX81"}')])
    cancelled = judge("Order QX81 was cancelled.", call)
    assert cancelled.candidate.citations == [Citation(message="m0", quote='{"id": "QX81"}')]
    assert judge("The user's tier is gold.", said('{"tier": "gold"}', "tool")).verdict == "pass"


def test_citations_are_repaired_without_changing_a_pass():
    cited = [
        said("Be brief.", "system"),
        said("Morning!", place=1),
        said("Hi.  I prefer tabs. Bye.", place=2),
    ]
    invented = [Citation(message=source.id, quote="tabs are the best") for source in cited]
    verdict = judge("The user prefers tabs.", *cited, citations=invented)
    assert verdict.verdict == "pass"
    assert verdict.candidate.citations == [Citation(message="m2", quote="I prefer tabs.")]


@pytest.mark.parametrize("filler", ["word ", "a", "a. ", "好", '"', "says: ", "<file ", "\n", "1,"])
def test_huge_input_is_judged(filler):
    huge = filler * (500_000 // len(filler))
    assert judge(huge, huge).verdict == "drop"
    verdict = judge("The user prefers tabs.", f"I prefer tabs.\n{huge}")
    assert verdict.candidate.citations == [Citation(message="m0", quote="I prefer tabs.")]


def test_evidence_deep_in_a_long_message_is_found():
    noise = "The cache was warm. " * 5000
    assert judge("Our region is eu-west.", f"{noise}Our region is eu-west. {noise}").verdict == "pass"


PIECES = "I|my|you|The user|Ravi|Ines's|not|if|tabs|prefer|from|to|3|yesterday|said|Yes"
PIECES += '|"|?|.|,|\n|```|我|不|茶|三|İ|½|ß'
TEXTS = st.lists(st.sampled_from(PIECES.split("|")), max_size=10).map(" ".join)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(TEXTS, TEXTS, TEXTS, st.sampled_from(["user", "assistant", "tool"]))
def test_whatever_is_kept_quotes_its_messages_exactly(claim, first, second, role):
    cited = [said(first, role), said(f"{second} {claim}", place=1, name="Ravi")]
    verdict = judge(claim, *cited)
    assert bool(verdict.findings) == (verdict.verdict != "pass")
    if verdict.verdict != "drop":
        contents = {source.id: source.content for source in cited}
        assert verdict.candidate.citations
        assert all(one.quote and one.quote in contents[one.message] for one in verdict.candidate.citations)
