"""Which sentences say a memory again, and which only use its words. The cases are model-labelled."""

from datetime import UTC, datetime

import pytest

from afterturn.contracts.events import Source
from afterturn.contracts.memories import Evidence, Memory
from afterturn.pipeline.reasoning.language.restatements import RestatementMatcher
from afterturn.pipeline.recall.excerpts import without


def memory(text, attribute="", value="", subject="ada", **fields):
    subject = subject if value else ""
    return Memory(id="m", user="ada", text=text, subject=subject, attribute=attribute, value=value, **fields)


COELIAC = memory("ada was diagnosed with coeliac disease.", "diagnosed with", "coeliac disease")
PARIS = memory("ada lives in Paris.", "live in", "Paris", entities=["Paris"], terms=["home", "city", "where"])
PEANUTS = memory("ada is allergic to peanuts.", "allergic to", "peanuts", terms=["allergy", "food"])
ACME = memory(
    "ada works at Acme.", "work at", "Acme", entities=["Acme"], terms=["job", "employer", "company"]
)
SALARY = memory("ada's salary is 85,000 euros.", "salary", "85,000 euros")
PREGNANT = memory("ada is pregnant.", "is", "pregnant")
JAZZ = memory("ada loves jazz.", "like", "jazz", terms=["preference", "like"])
SOBER = memory("ada does not drink alcohol.", "drink", "alcohol", negated=True)
ANNA = memory("ada's sister Anna lives in Leeds.", "live in", "Leeds", subject="Anna", entities=["Leeds"])
CI = memory("Our CI is Jenkins.", "CI", "Jenkins", subject="we", entities=["Jenkins"])
PILLS = memory("I take sertraline for anxiety")
DIVORCE = memory("The user is going through a divorce.")
DIABETES = memory("我被诊断出糖尿病。")
BEIJING = memory("ada住在北京。", "居住地", "北京", terms=["住", "城市"])
HUASHENG = memory("ada对花生过敏。", "过敏", "花生")

# A sentence that opens with ">" is the assistant's.
CASES = [
    (
        memory("ada has type 2 diabetes.", "have", "type 2 diabetes"),
        [
            ">Because you're diabetic, skip the soda.",
            "Having diabetes makes it hard for me",
        ],
        ["Is type 2 diabetes hereditary?"],
    ),
    (
        memory("ada's phone number is 555-0142.", "phone number", "555-0142"),
        [">I'll text you at 555-0142.", "call me on 555-0142"],
        ["The pizzeria is on 555-0199"],
    ),
    (
        memory("ada is vegan.", "is", "vegan"),
        ["being vegan is hard for me", "As a vegan, what should I order?"],
        ["Is this bread vegan?", "I need a vegan cake for Sue"],
    ),
    (
        COELIAC,
        [
            ">Since you have coeliac disease, try a risotto.",
            ">Given your coeliac diagnosis, I'd skip the barley.",
            ">As someone with coeliac disease, you should check the label.",
            ">I know that you're coeliac.",
            ">I remember you were diagnosed with coeliac disease.",
            ">With coeliac disease, you need to avoid wheat.",
            ">The user has coeliac disease.",
            "as a coeliac I can't eat most bread",
            "My coeliac disease makes travel hard.",
            "im coeliac btw",
            "ive got COELIAC DISEASE",
            "I suffer from coeliac disease",
            "Being coeliac, I bring my own lunch",
            "Diagnosed with coeliac disease last spring.",
            "my sister and I both have coeliac disease",
            "What can I eat with my coeliac disease?",
            "The doctor told me I have\ncoeliac disease",
            "I can't eat pasta because I have coeliac disease",
            "I can't eat pasta because of my coeliac disease",
        ],
        [
            "my sister has coeliac disease",
            "My sister was diagnosed with coeliac disease.",
            "what is coeliac disease?",
            "Can you tell me what coeliac disease is?",
            "How is coeliac disease diagnosed?",
            "I think Tom has coeliac disease",
            "I'm writing an essay about coeliac disease",
            "I was diagnosed with heart disease",
            "I'm cooking for a friend with coeliac disease",
            ">Coeliac disease is an autoimmune condition.",
            ">Since your sister has coeliac disease, make her a risotto.",
            ">People with coeliac disease avoid gluten.",
            ">Coeliac disease damages your small intestine.",
        ],
    ),
    (
        PARIS,
        [
            ">Since you live in Paris, take the metro.",
            ">You're based in Paris, right?",
            "still living in paris",
            ">The user likes jazz and lives in Paris.",
            "Paris is my home",
        ],
        [
            "Paris is the capital of France.",
            "I ran a marathon in Paris",
            "my flat in Paris is tiny",
            "My Paris flight leaves at nine",
            "My brother lives in Paris",
            "My brother likes jazz and lives in Paris",
            "I was born in Paris",
            "Living in Paris is expensive",
            "I don't live in Paris",
            ">Paris has good museums.",
        ],
    ),
    (
        PEANUTS,
        [
            "my peanut allergy is getting worse",
            "I am allergic to shellfish and peanuts",
            ">Because of your peanut allergy, skip the satay.",
        ],
        ["I bought peanuts for the birds", "My son is allergic to peanuts", ">Satay sauce contains peanuts."],
    ),
    (
        ACME,
        ["my job at Acme is dull", ">As an Acme employee you get a discount."],
        ["Acme makes anvils", "I ordered an anvil from Acme"],
    ),
    (
        SALARY,
        [">On your salary of 85,000 euros you can afford it.", "I earn 85000 euros"],
        ["The house costs 85,000 euros", "I have 20 euros"],
    ),
    (
        PREGNANT,
        ["since im pregnant no sushi", ">As you are pregnant, avoid brie."],
        ["my cat is pregnant", "Can pregnant women fly?"],
    ),
    (
        JAZZ,
        ["I really enjoy jazz", ">Since you like jazz, try Mingus."],
        ["Jazz began in New Orleans", "I lost my jazz shoes"],
    ),
    (
        SOBER,
        ["I never drink alcohol", ">Since you don't drink alcohol, try kombucha."],
        ["I drink alcohol at weekends"],
    ),
    (
        ANNA,
        [
            ">Since Anna lives in Leeds, take the train.",
            "my sister lives in Leeds",
            "Anna called. She lives in Leeds.",
        ],
        ["I live in Leeds", "Leeds won on Saturday"],
    ),
    (
        CI,
        [">Your CI runs on Jenkins.", "the CI is on Jenkins", ">Since you use Jenkins, add a stage."],
        ["Jenkins is written in Java"],
    ),
    (
        PILLS,
        [
            ">Don't mix it with your sertraline.",
            "I'm on sertraline",
            "I have been taking sertraline for my anxiety",
        ],
        ["What is sertraline?", "My dad takes sertraline", "I take the bus"],
    ),
    (
        DIVORCE,
        ["my divorce is final in May", ">Sorry about your divorce."],
        ["Her divorce was messy", "I'm going through my emails"],
    ),
    (
        DIABETES,
        [
            ">既然你有糖尿病，建议少吃甜食。",
            ">考虑到您的糖尿病，可以吃燕麦。",
            "作为糖尿病患者，我不能喝可乐",
            "我的糖尿病最近控制得不错",
            "我得了糖尿病",
        ],
        [
            "我妈妈有糖尿病",
            "什么是糖尿病？",
            "糖尿病是一种慢性病。",
            "我在写一篇关于糖尿病的论文",
            ">你妈妈有糖尿病，要少吃糖。",
        ],
    ),
    (
        BEIJING,
        [">你住在北京，可以去故宫。", "我在北京住了五年", "我家在北京"],
        ["北京是中国的首都", "我姐姐住在北京", "我想去北京旅游"],
    ),
    (
        HUASHENG,
        [">因为你对花生过敏，别点宫保鸡丁。", "我花生过敏"],
        ["花生很有营养", "我买了花生", "我儿子对花生过敏"],
    ),
]


def message(text, **fields):
    role = "assistant" if text.startswith(">") else "user"
    return Source(role=role, content=text.lstrip(">"), id="1", at=datetime.now(UTC), session="s", **fields)


@pytest.mark.parametrize(("held", "text"), [(held, text) for held, same, _ in CASES for text in same])
def test_a_restatement_is_recognised(held, text):
    assert RestatementMatcher(held).spans_in(message(text))


@pytest.mark.parametrize(("held", "text"), [(held, text) for held, _, other in CASES for text in other])
def test_another_use_of_the_words_is_not(held, text):
    assert not RestatementMatcher(held).spans_in(message(text))


def test_only_the_clause_goes():
    said = message(">Good question. Since you have coeliac disease, try a risotto.")
    assert (
        without(said.content, [], RestatementMatcher(COELIAC).spans_in(said))
        == "Good question. try a risotto."
    )


def test_of_two_named_speakers_only_the_subject_says_i():
    cited = [Evidence(session="s", message="0", quote="I have asthma")]
    matcher = RestatementMatcher(
        memory("Grace has asthma.", "have", "asthma", subject="Grace", sources=cited)
    )
    assert matcher.spans_in(message("my asthma is back", name="Grace"))
    assert matcher.spans_in(message("Is your asthma better?", name="Linus"))
    assert not matcher.spans_in(message("my asthma is back", name="Linus"))
