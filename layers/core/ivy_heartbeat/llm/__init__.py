"""Calls a language model, reads its replies and counts its calls, for whichever part needs one.

A caller finds the model with `choice.model_in_effect`, counts the call in a `budget.CallBudget`, makes it
with `ask.ask_model`, and reads the reply with `replies`. Nothing here tries a failed call again.
"""
