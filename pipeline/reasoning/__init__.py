"""Language, rules, model calls, embedders and the checks. Nothing here knows about stores."""
