"""The assistant's knowledge and memories, their export as notes, and the Heart prompt."""
