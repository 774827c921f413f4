"""Finds credentials by their known format, or by their position in a URL or a command."""

import re

from afterturn.pipeline.privacy.values import Span, is_placeholder, looks_random

# Prefixes, and what follows one in a real key.
_KEYS = (
    (("aft_",), r"[\w-]{40,}+"),  # Our own
    (("sk-",), r"[\w-]{20,}+"),  # OpenAI, Anthropic, OpenRouter, DeepSeek, DashScope, Moonshot
    (("sk_", "rk_live_", "rk_test_", "whsec_"), r"\w{20,}+"),  # Stripe, ElevenLabs
    (("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"), r"\w{20,}+"),
    (("glpat-", "gldt-", "glrt-", "glptt-"), r"[\w-]{20,}+(?:\.\w++)*+"),  # GitLab
    (("AKIA", "ASIA", "ABIA", "ACCA"), r"[A-Z0-9]{16}\b"),  # AWS
    (("ABSK", "bedrock-api-key-"), r"[\w+/=]{40,}+"),
    (("AIza", "GOCSPX-", "ya29.", "1//0"), r"[\w-]{24,}+(?:\.[\w-]++)*+"),  # Google
    (("xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xoxc-", "xoxe-", "xapp-"), r"[\w-]{16,}+"),  # Slack
    (("hf_", "gsk_", "r8_", "xai-", "pplx-", "npm_", "ntn_", "secret_", "lin_api_"), r"[A-Za-z0-9]{30,}+"),
    (("nvapi-", "tvly-", "pcsk_", "lsv2_", "pypi-Ag", "dckr_pat_", "sb_secret_", "tskey-"), r"[\w-]{24,}+"),
    (("dop_v1_", "doo_v1_", "shpat_", "shpss_", "sbp_", "dapi"), r"[0-9a-f]{32,}+"),
    (("hvs.", "hvb.", "glsa_", "glc_", "sntrys_", "sntryu_", "ATATT", "PMAK-", "figd_"), r"[\w=+/-]{24,}+"),
    (("LTAI", "AKID", "AGE-SECRET-KEY-"), r"[A-Za-z0-9]{16,}+"),  # Alibaba Cloud, Tencent Cloud, age
    (("SG.",), r"[\w-]{16,}+\.[\w-]{16,}+"),  # SendGrid
    (("eyJ",), r"[\w-]{8,}+(?:\.[\w-]*+){1,3}[\w-]*+(?:\.[\w-]++)?(?<!\.)"),  # JWT and JWE
)
# A key starts a word. An escaped line end or a percent-encoded separator before it is no letter.
_WORD_START = r"(?:(?<![\w-]{prefix})|(?<=\\[nrt]{prefix})|(?<=%[23][0-9A-F]{prefix}))"

# A substring that must be present, and a pattern over lowered text whose group is the secret.
_TOKENS = (
    ("bearer", r"bearer[ \t]++([\w.~+/=-]{8,}+)"),
    ("hooks.slack.com/", r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{20,}+)"),
    ("/api/webhooks/", r"/api/webhooks/\d++/([\w-]{30,}+)"),
    (":aa", r"\d{8}:(aa[\w-]{33})(?![\w-])"),  # Telegram bots
    ("sig=", r"[?&]sig=([\w%+/=-]{20,}+)"),
    ("signature=", r"signature=([\w%+/=-]{20,}+)"),
    ("key=", r"[?&]key=([\w-]{24,}+)"),
)
_PASSWORDS = (
    ("://", r"://[^\s:/?#\"'<>]{0,128}+:(?!\d++[/?#,])([^\s/\"'<>]{1,256})@[\w\[$]"),
    ("curl ", r"curl [^\n|;]{0,300}?(?<= )(?:-u|--user)[ =]?[\"']?[^\s:]{1,64}+:([^\s\"']++)"),
    ("mysql", r"mysql\w{0,8} [^\n|;]{0,120}?(?<= )(?-i:-p)[\"']?([^\s\"']{3,}+)"),
    ("sshpass", r"sshpass -p ?[\"']?([^\s\"']++)"),
    ("redis-cli", r"redis-cli [^\n|;]{0,120}?(?<= )-a [\"']?([^\s\"']++)"),
    ("docker login", r"docker login [^\n|;]{0,120}?(?<= )-p [\"']?([^\s\"']++)"),
    ("identified by", r"identified by '([^'\n]{1,256}+)'"),
    ("<password>", r"<password>([^<\n]{1,256}+)</"),
)


def known_formats(text: str, lowered: str) -> list[Span]:
    """Providers' keys, bearer tokens, JWTs, signed URLs, and passwords in URLs and commands."""
    spans = []
    for prefixes, rest in _KEYS:
        for prefix in prefixes:
            if prefix in text:
                literal = re.escape(prefix)
                # The literal comes first because that lets the regex engine skip ahead to it.
                keys = re.finditer(f"{literal}{_WORD_START.format(prefix=literal)}({rest})", text, re.ASCII)
                spans += [key.span() for key in keys if _is_real_key(key[1])]
    for trigger, pattern in _TOKENS:
        if trigger in lowered:
            found = (match.span(1) for match in re.finditer(pattern, lowered, re.ASCII))
            spans += [(start, end) for start, end in found if _is_real_key(text[start:end])]
    for trigger, pattern in _PASSWORDS:
        if trigger in lowered:
            found = (match.span(1) for match in re.finditer(pattern, lowered, re.ASCII))
            spans += [(start, end) for start, end in found if not is_placeholder(text[start:end])]
    return spans


def _is_real_key(body: str) -> bool:
    return (looks_random(body) or (body.isupper() and body.isalpha())) and not is_placeholder(body)
