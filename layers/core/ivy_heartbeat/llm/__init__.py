"""Calls a language model, reads its replies and counts its calls, for whichever part needs one.

A caller finds the model with `choice.model_in_effect`, counts the call in a `budget.CallBudget`, makes it
with `ask.ask_model`, and reads the reply with `replies`. Nothing here tries a failed call again.

A call that fails raises `clients.ModelError`. Its subclass `clients.ContentRefused` blames the prompt's text,
so give up that prompt and go on with others. For a verdict that should not vary, put `temperature=0` in the
`Prompt`; a server that refuses a temperature is asked without it, and that is remembered.
"""
