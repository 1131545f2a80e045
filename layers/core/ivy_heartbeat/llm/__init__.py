"""Calls a language model, reads its replies and counts its calls, for whichever part needs one."""
