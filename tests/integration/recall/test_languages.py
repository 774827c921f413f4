"""With no model, a message is found by its words in any language and any inflection, and by names from code."""

import unicodedata

import pytest

from afterturn.pipeline.reasoning.language.question_terms import question_terms
from afterturn.pipeline.reasoning.language.search_terms import name_terms, searchable
from afterturn.pipeline.reasoning.language.words import content_stems
from tests.inline import drain, user

ASKED = {
    "Ayer compré dos teclados mecánicos para la oficina.": ["¿Qué teclado compramos?", "teclado mecanico"],
    "Mi hermana trabaja en un hospital de Sevilla.": ["¿Dónde trabajaba mi hermana?", "hermanas"],
    "Ich habe gestern zwei Tastaturen für das Büro bestellt.": ["Welche Tastatur habe ich?", "Tastatur"],
    "Die Häuser in unserer Straße sind sehr alt.": ["Wie ist das Haus?"],
    "Die Katzen schlafen.": ["Wo ist meine Katze?"],
    "J'ai vendu mes deux chevaux à un voisin.": ["Qu'est-ce que j'ai fait de mon cheval ?"],
    "Nous avons déménagé à Lyon en avril.": ["Quand est-ce que je déménage ?", "déménagement"],
    "Ho piantato i pomodori nel mio giardino.": ["Dove cresce il pomodoro?"],
    "Eu perdi as minhas canetas na escola.": ["Onde está a minha caneta?"],
    "Ik heb mijn fietsen in de schuur gezet.": ["Waar is mijn fiets?"],
    "Jag har sålt bilarna till min granne.": ["Var är min bil?"],
    "Kitapları dün bir arkadaşıma verdim.": ["Kitaplar nerede?"],
    "Я купил новую клавиатуру для работы.": ["клавиатура", "Какая у меня клавиатура?"],
    "Моя сестра живёт в Казани с мужем.": ["Что я говорил о сестре?"],
    "Αγόρασα δύο ποδήλατα για τα παιδιά.": ["Πού είναι το ποδήλατο;"],
    "मैंने कल दो किताबें खरीदी हैं।": ["मेरी किताब कहाँ है?"],
    "اشتريت الكتاب من صديقي.": ["أين كتابي؟", "كِتَاب"],
    "ฉันเลี้ยงแมวสองตัวที่บ้าน": ["แมวของฉันชื่ออะไร"],
    "昨日、新しいメカニカルキーボードを買いました。": ["どんなキーボードを買ったの？"],
    "私の猫は魚しか食べません。": ["猫の名前は何ですか？"],
    "来月、大阪に引っ越します。": ["大阪へはいつ行きますか"],
    "朝はいつもりんごです。": ["りんごは好きですか？"],
    "저는 어제 키보드를 샀어요.": ["제 키보드는 어디에 있나요?"],
    "우리 집은 부산에 있습니다.": ["집이 어디예요?", "부산에서"],
    "The bug is in calculateShippingCost, I think.": ["shipping cost", "calculate_shipping_cost"],
    "The retry limit for uploads is too low.": ["retryLimit", "RETRY_LIMIT"],
    "Look at parseHTTPResponse first.": ["http response"],
    "He wore a red hat.": ["hat"],
}
UNANSWERED = [
    "¿Cuál es el nombre de mi perro?",
    "Wie heißt der Hund, den ich für die Kinder habe?",
    "Quel est le nom de mon chien ?",
    "Dove ho messo il mio passaporto?",
    "Waar is mijn paspoort?",
    "Как зовут мою собаку и где я с ней был?",
    "मेरा कुत्ता कहाँ है?",
    "أين جواز السفر من فضلك؟",
    "รถของฉันอยู่ที่ไหน",
    "私のパスワードは何ですか？",
    "犬はどこにいますか？",
    "제 강아지는 어디에 있습니까?",
]


def filled(client, messages):
    store = client.store("s")
    for number, text in enumerate(messages):
        store.turn_end([user(text)], session=f"session-{number}")
    drain()
    return store


def test_each_question_finds_its_message_and_function_words_find_nothing(client):
    store = filled(client, ASKED)
    missed = {}
    for message, questions in ASKED.items():
        for question in questions + [unicodedata.normalize("NFD", one) for one in questions]:
            recalled = store.recall(question)
            if not (recalled.items and recalled.items[0].text == message and message in recalled.context):
                missed[question] = [item.text for item in recalled.items]
    matched = {question: [item.text for item in store.recall(question).items] for question in UNANSWERED}
    assert missed | {question: texts for question, texts in matched.items() if texts} == {}


@pytest.mark.parametrize("name", ["loadUserTable", "load_user_table", "src/load/user_table.py"])
def test_a_name_from_code_finds_itself_before_its_words(client, name):
    own = f"The crash in {name} came back after the long deploy."
    store = filled(client, [own, "Load the user table from src with py."])
    first, second = store.recall(name).items
    assert first.text == own and "user table" in second.text


@pytest.mark.parametrize("text", ASKED)
def test_the_plain_stems_stay_indexed_for_forgetting(text):
    assert set(content_stems(text)) <= set(searchable(text))


def test_english_prose_gains_no_terms():
    text = "The son wore a hat, e.g. in the war, and/or paid 3.5 for the URLs."
    assert searchable(text) == content_stems(text)


@pytest.mark.parametrize("name", ["Ada", "Анна", "प्रिया", "マイケル", "민수", "สมชาย"])
def test_a_speaker_is_named_by_the_terms_of_the_name(name):
    terms, _ = question_terms(name)
    assert terms and terms.keys() <= set(name_terms(name))
