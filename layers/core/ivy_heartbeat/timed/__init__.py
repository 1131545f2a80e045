"""Messages at a time that the user chose: reminders and briefings, and the agenda that they draw on."""
