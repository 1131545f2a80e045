"""Takes notes on what the human writes.

A model points at words (`prompt`). Code reads their clause (`checking`), and then stores the notes and
confirms them (`job`).
"""
