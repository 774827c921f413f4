"""Conversations as chat products and data sets store them, converted to OpenAI chat messages.

Each format's module has `recognises(record)`, for a JSON object whose keys are in lower case. Messages keep the
product's own ids, so that a later export adds only what is new.
"""
