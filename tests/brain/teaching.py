"""Short ways to fill and read a brain."""

from ivy_heartbeat.brain import knowledge, memories
from ivy_heartbeat.brain.knowledge import KnowledgeEdit, KnowledgeQuery, MemoryQuery, NewKnowledge, NewMemory


def teach(world, topic, content="Some fact", **more):
    return knowledge.teach(world.board, NewKnowledge.read({"topic": topic, "content": content, **more}))


def edit(world, entry_id, **changes):
    return knowledge.edit_knowledge(world.board, entry_id, KnowledgeEdit.read(changes))


def knowledge_page(world, **query):
    return knowledge.list_knowledge(world.board, KnowledgeQuery.read(query))


def topics(world, **query):
    return [entry.topic for entry in knowledge_page(world, **query).items]


def remember(world, content, type="semantic", **more):
    return memories.add_memory(world.board, NewMemory.read({"type": type, "content": content, **more}))


def memory_page(world, **query):
    return memories.list_memories(world.board, MemoryQuery.read(query))


def remembered(world, **query):
    return [memory.content for memory in memory_page(world, **query).items]


def every_page(read, world, **query):
    pages = [read(world, **query)]
    while pages[-1].cursor:
        pages.append(read(world, **query, cursor=pages[-1].cursor))
    return [record for page in pages for record in page.items]


def count_reads(world, monkeypatch):
    """A list that grows by the number of items in each answer of the real table."""
    sizes, table = [], world.board.table

    def counting(real):
        def read(*arguments):
            found = real(*arguments)
            sizes.append(len(found))
            return found

        return read

    for name in ("get_many", "query", "query_index"):
        monkeypatch.setattr(table, name, counting(getattr(table, name)))
    return sizes
