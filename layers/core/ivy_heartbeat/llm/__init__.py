"""Calls a language model, reads its replies and counts its calls.

Find the model with `budget.model_in_effect`, count the call in a `budget.CallBudget`, make it with
`clients.ask_model`, and read the reply with the functions of `completion`.
"""
