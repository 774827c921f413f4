"""The classes of English words that the rules turn on. All are lower case."""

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
POINTERS = _set(
    """it its that this these those they them their theirs he she him his her hers there here ones
    such something anything everything someone somewhere stuff thing things same another else both
    either others above similar itself"""
)
"""Words whose meaning lies outside the sentence."""
ADDRESSEE = _set("you your yours yourself ya u ur y'all")
HEDGES = _set(
    """if unless maybe perhaps might could would probably possibly hopefully suppose imagine pretend
    wish whether hypothetically almost kidding joking"""
)
GUSH = _set(
    """amazing awesome beautiful best better blast blessed breathtaking brilliant calming cool crazy
    cute delicious excited exciting fantastic fulfilling fun glad good gorgeous grateful great happy
    hard hilarious important incredible inspiring inspired interesting lovely lucky magical
    meaningful nice peaceful perfect powerful precious proud refreshing relaxing rewarding sad scary
    special stoked stunning super sweet thankful therapeutic thrilled tough wild wonderful worth
    yummy challenging intense epic unforgettable helpful key rough stressful motivating motivated
    priceless essential crucial neat fine okay ok terrible awful busy solid tasty rad wicked unique
    favorable urgent upset"""
)
"""Praise and mood. They colour a fact, and alone are none."""
ABSTRACT = _set(
    """life love hope joy peace happiness journey dream dreams passion strength courage comfort
    feeling feelings moment moments memories experience experiences way ways difference world heart
    soul mind motivation inspiration encouragement support progress success challenge challenges
    chance opportunity nature beauty energy vibe vibes atmosphere purpose meaning perspective growth
    connection bond impact reminder lot lots ton tons bit time times day days while break idea ideas
    thought thoughts point sense effort results reward rewards people everyone everybody nobody
    nothing luck faith patience kindness determination confidence creativity stress pressure setback
    setbacks struggles ups downs goal goals future past words advice tips help change changes step
    steps myself ourselves part power news milestone accomplishment achievement snag letdown fan
    insight insights memory mood offers addition shot call aim focus week note usual finger fingers
    crossed side story plans plan"""
)
OF_THE_MOMENT = _set(
    """question questions problem problems issue issues trouble error errors bug request mistake
    clue details information info assistance option options reason pic pics picture photo screenshot
    moment situation preference hurry rush look"""
)
"""Nouns of the conversation at hand."""
AT_HAND = _set("""answer booking code departure file fix flight function line output page passenger result script
    test text thing trip value""")
"""After a bare "the", these mean whichever one is being discussed."""
MENTAL_VERBS = _set(
    """agree appreciate admire apologise apologize ask assume believe bet care consider doubt expect
    feel figured forget guess hear hope imagine know look mean mention miss need notice promise
    realise realize remember say seem sound suggest suppose tell thank think try understand wait
    want wish wonder worry let recommend check talk chat recall"""
)
LIKES = _set("like love enjoy adore")
DISLIKES = _set("dislike hate detest")
PEOPLE = _set(
    """aunt baby boss boyfriend brother cat child children colleague cousin coworker dad daughter
    dog family father fiance fiancee friend girlfriend grandfather grandma grandmother grandpa
    husband kid kids kitten manager mom mother mum neighbor neighbour nephew niece parents partner
    pet pup puppy roommate sibling sister son teammate uncle wife"""
)
"""Someone's people and pets."""
MANY_VALUED = (PEOPLE - _set("boss dad father husband manager mom mother mum wife")) | _set(
    """allergy booking client contributor customer dependency employee example feature goal hobby
    interest member order project reservation skill student task ticket confirmation flight meeting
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
"""Nouns that name a slot, which one thing fills at a time."""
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
PRODUCTS = _set(
    """aws azure bash buildkite bun cargo circleci django docker emacs eslint fastapi flask gcp git
    github gitlab go grafana heroku java javascript jenkins jest jira kafka kotlin kubernetes linux
    macos mongodb mypy mysql neovim netlify nginx node npm oracle pip pnpm poetry postgres
    postgresql prettier pytest python rabbitmq react redis ruby ruff rust sentry slack sqlite stripe
    terraform typescript ubuntu uv vercel vim vite vitest vscode vue webpack windows yarn zsh"""
)
"""Names that people type in lower case."""
ADJECTIVES = GUSH | _set(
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
    born interested passionate afraid new on-call certified"""
)
"""What one can be for longer than a mood."""
LASTING_VERBS = _set(
    """administer avoid belong build coach code collect commute cook cycle design develop drink drive earn
    eat handle host lead live maintain manage meditate mentor own oversee paint play practice
    practise prefer read report reside review ride run sing ski sleep smoke speak specialise
    specialize stand study support surf swim teach train travel use volunteer wake wear weigh work
    write"""
)
"""In the simple present these say how someone lives."""
TURNING_VERBS = _set(
    """accept adopt apply become begin born break build buy change choose complete create decide
    design develop enroll finish found graduate grow hire injure join launch learn leave lose marry
    migrate move open order pass publish quit register release relocate rent replace retire sell
    set settle sign start stop study switch upgrade visit win work write"""
)
"""What these tell of the past still matters without a date."""
CALENDAR = re.compile(r"(?:\w+days?|January|February|March|April|May|June|July|August|\w+ember|October)\b")
"""Capitalised, yet the name of nobody."""
RECURRING = _set(
    """hourly daily nightly weekly fortnightly monthly quarterly yearly annually every mondays
    tuesdays wednesdays thursdays fridays saturdays sundays weekends weekdays"""
)
ONGOING_VERBS = _set(
    """use work learn study read write build train take live move plan prepare play practice
    practise volunteer teach coach develop run lead manage migrate mentor organize organise watch
    save travel date expect research paint renovate recover switch host visit attend start"""
)
"""What one can be in the middle of for weeks."""
