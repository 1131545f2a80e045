"""Takes notes on what the human writes.

A model points at words (`prompt`). Code checks those words and works out the dates (`checking`,
`spoken_time`), and then stores the notes and sets the reminders (`job`).
"""
