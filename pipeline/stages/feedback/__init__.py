"""Corrections, complaints and confirmations, turned into changes to the memories that they mean."""
