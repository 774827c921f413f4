"""The English word lists that the built-in rules use. All are lower case."""

import re


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


ARTICLES = _set("a an the")
DETERMINERS = ARTICLES | _set("my our your his her their its some any each every all no")
PREPOSITIONS = _set(
    """about across after against around as at before behind between by during for from in inside
    into near of off on onto over per since through to under until via with within without"""
)
ADVERBS = _set(
    """absolutely actually already also always currently definitely especially even finally
    generally just mainly mostly never normally now often only originally personally rarely really
    recently regularly sometimes still strongly totally truly typically usually officially both"""
)
REFERRING_WORDS = _set(
    """it its that this these those they them their theirs he she him his her hers there here ones
    such something anything everything someone somewhere stuff thing things same another else both
    either others above similar itself"""
)
"""Pronouns and other words that refer to something outside the sentence."""
ADDRESSEE = _set("you your yours yourself ya u ur y'all")
HEDGES = _set(
    """if unless maybe perhaps might could would probably possibly hopefully suppose imagine pretend
    wish whether hypothetically almost kidding joking"""
)
SENTIMENT = _set(
    """amazing awesome awful beautiful best better busy cool crazy cute excited exciting fantastic fine fun glad
    good grateful great happy important incredible interesting lovely lucky nice ok okay perfect proud sad
    special stressful super sweet terrible tough upset urgent wonderful worth"""
)
"""Words of praise and mood. A clause that says only this states no fact."""
ABSTRACT = _set(
    """life love hope joy dream dreams feeling feelings moment moments experience way ways difference world
    mind support progress success challenge challenges chance nature lot lots bit time times day days while
    idea ideas thought thoughts point sense people everyone everybody nobody nothing luck goal goals future
    advice help change changes step steps myself words part news plan plans"""
)
"""Nouns too general to be worth remembering without a name or a number."""
CONVERSATION_NOUNS = _set(
    """question questions problem problems issue issues trouble error errors bug request mistake details
    information info option options reason picture photo screenshot moment situation look"""
)
"""Nouns for the business of the current conversation."""
GENERIC_NOUNS = _set("answer code file fix function line output page result script test text thing value")
"""After a bare "the", these mean whichever one is being discussed."""
MENTAL_VERBS = _set(
    """agree appreciate admire apologise apologize ask assume believe bet care consider doubt expect
    feel figured forget guess hear hope imagine know look mean mention miss need notice promise
    realise realize remember say seem sound suggest suppose tell thank think try understand wait
    want wish wonder worry let recommend check talk chat recall"""
)
"""Verbs of thinking and speaking, which comment on the conversation and state no fact."""
LIKES = _set("like love enjoy adore")
DISLIKES = _set("dislike hate detest")
PEOPLE = _set(
    """aunt baby boss boyfriend brother cat child children colleague cousin coworker dad daughter
    dog family father fiance fiancee friend girlfriend grandfather grandma grandmother grandpa
    husband kid kids kitten manager mom mother mum neighbor neighbour nephew niece parents partner
    pet pup puppy roommate sibling sister son teammate uncle wife"""
)
"""Relatives, other acquaintances and pets."""
MANY_VALUED = (PEOPLE - _set("boss dad father husband manager mom mother mum wife")) | _set(
    """allergy booking client contributor customer dependency employee example feature goal hobby
    interest member order project reservation skill student task ticket confirmation meeting
    appointment call"""
)
"""Nouns of which one may have several at once, even when a sentence speaks of one."""
SETTINGS = _set(
    """address backend branch broker bucket budget bundler cache caching cd cdn ci cloud cluster
    compiler currency database datastore db deadline dns domain editor email endpoint engine
    formatter formatting framework frontend host hosting ide language licence license limit linter
    linting locale logging manager model monitoring orm os owner platform port provider proxy queue
    region registry repo repository runner runtime scheduler server shell standup threshold timeout
    timezone tracker url version zone auth authentication payments billing storage search name id
    number"""
)
"""Nouns for a setting that has one value at a time."""
WORK = SETTINGS | _set(
    """alerts api app backup backups build builds changelog cli client clients code codebase commit
    commits company config container contract customer customers dashboard data dependencies deploy
    deploys deployment deployments docs environment feature file files function gateway hotfix
    invoice invoices job jobs library logs main meeting meetings migration migrations module
    monorepo office on-call package packages pipeline policy pr prod product production project prs
    refund refunds release releases retro review reviews schema script scripts secrets servers
    service services ship shipped site sprint stack staging table test tests ticket tickets token
    tokens vendor website wiki worker workers deployed released launched migrated tool tools folder
    directory comments function functions errors dependency branches engineers developers tech"""
)
"""Words of software and office work. A clause with one is rarely small talk."""
PRODUCTS = _set(
    """aws azure bash buildkite bun cargo circleci django docker emacs eslint fastapi flask gcp git
    github gitlab go grafana heroku java javascript jenkins jest jira kafka kotlin kubernetes linux
    macos mongodb mypy mysql neovim netlify nginx node npm oracle pip pnpm poetry postgres
    postgresql prettier pytest python rabbitmq react redis ruby ruff rust sentry slack sqlite stripe
    terraform typescript ubuntu uv vercel vim vite vitest vscode vue webpack windows yarn zsh"""
)
"""Names that people type in lower case."""
ADJECTIVES = SENTIMENT | _set(
    """back bad big blue broken clean cold complex dead done down due empty fast free full green
    high hot huge idle large late live long low new off old open out over private public quick quiet
    red right safe short sick simple slow small stale strict stuck tall up weird wrong young not too
    very so quite pretty read-only out-of-date up-to-date open-source offline online missing gone
    correct different similar"""
)
TRAITS = _set(
    """allergic vegan vegetarian pescatarian diabetic lactose gluten intolerant celiac coeliac
    colorblind colourblind color-blind colour-blind deaf blind dyslexic autistic asthmatic
    left-handed right-handed married engaged single divorced widowed pregnant retired unemployed
    self-employed fluent responsible transgender gay lesbian bisexual nonbinary tall short based
    born interested passionate afraid new on-call certified
    into diagnosed promoted hired fired employed named called enrolled"""
)
"""Lasting states that can follow "I am" or "I was"."""
HABIT_VERBS = _set(
    """administer avoid belong build coach code collect commute cook cycle design develop drink drive earn
    eat handle host lead live maintain manage meditate mentor own oversee paint play practice
    practise prefer read report reside review ride run sing ski sleep smoke speak specialise
    specialize stand study support surf swim teach train travel use volunteer wake wear weigh work
    write"""
)
"""In the simple present these say how someone lives."""
MILESTONE_VERBS = _set(
    """accept adopt apply become begin born break build buy change choose complete create decide die
    design develop enroll finish found graduate grow hire injure join launch learn leave lose marry
    migrate move open order pass publish quit register release relocate rent replace retire sell
    set settle sign start stop study switch upgrade visit win work write"""
)
"""In the past tense these report an event that matters even without a date."""
CALENDAR = re.compile(r"(?:\w+days?|January|February|March|April|May|June|July|August|\w+ember|October)\b")
"""Weekdays and months, which are capitalised but are not names of entities."""
RECURRING = _set(
    """hourly daily nightly weekly fortnightly monthly quarterly yearly annually every mondays
    tuesdays wednesdays thursdays fridays saturdays sundays weekends weekdays"""
)
ONGOING_VERBS = _set(
    """use work learn study read write build train take live move plan prepare play practice
    practise volunteer teach coach develop run lead manage migrate mentor organize organise watch
    save travel date expect research paint renovate recover switch host visit attend start"""
)
"""Activities that go on for weeks, so that "I am ...ing" is worth keeping."""
