"""`depends_on`: each task's parents and dependents, and the mistakes in them."""

import pytest

from tests.checklist.reading import read, task, with_settings


def depending(name, parents):
    return task(name, f"type: http\ndepends_on: {parents}")


def parents(checklist):
    return {each.name: each.depends_on for each in checklist.tasks if each.depends_on}


def test_parents_may_stand_anywhere_and_know_their_dependents():
    checklist = read(depending("Site", "[router, DNS]") + task("Router") + depending("DNS", "Router"))
    assert checklist.problems == ()
    assert parents(checklist) == {"Site": ("Router", "DNS"), "DNS": ("Router",)}
    assert [each.dependents for each in checklist.tasks] == [(), ("Site", "DNS"), ("Site",)]


@pytest.mark.parametrize(
    ("default", "tasks", "expected"),
    [
        ("Router", task("Router"), {"Site": ("Router",)}),
        ("[Router, DNS]", task("Router") + task("DNS"), {"Site": ("Router", "DNS")}),
        ("Router", depending("Router", "Modem") + task("Modem"), {"Site": ("Router",), "Router": ("Modem",)}),
        (
            "Router",
            task("Router") + depending("Disk", "none") + depending("Mail", "[]"),
            {"Site": ("Router",)},
        ),
    ],
)
def test_no_task_depends_on_itself_through_defaults(default, tasks, expected):
    checklist = read(with_settings(f"defaults:\n  depends_on: {default}", task("Site") + tasks))
    assert (checklist.problems, parents(checklist)) == ((), expected)


@pytest.mark.parametrize(
    ("typed", "advice"),
    [("Ruoter", "Did you mean 'Router'?"), ("Router, DNS", "[Router, DNS]"), ("zzz", "the name of a task")],
)
def test_an_unknown_name_is_a_problem_and_the_task_runs(typed, advice):
    checklist = read(depending("Site", typed) + task("Router") + task("DNS"))
    [problem] = checklist.problems
    assert (problem.name, problem.line, problem.stops) == ("Site", 4, None)
    assert advice in problem.message
    assert (len(checklist.tasks), parents(checklist)) == (3, {})


def test_an_unknown_name_in_defaults_is_reported_once():
    [problem] = read(with_settings("defaults:\n  depends_on: Ruoter", task("A") + task("B"))).problems
    assert (problem.name, problem.line) == ("", 3)


def test_a_cycle_is_a_problem_and_only_its_own_links_are_ignored():
    tasks = depending("A", "[B, Root]") + depending("B", "A") + depending("C", "A") + depending("D", "D")
    checklist = read(tasks + task("Root"))
    assert [(each.name, each.line, each.stops) for each in checklist.problems] == [
        ("A", 4, None),
        ("B", 9, None),
        ("D", 19, None),
    ]
    assert "cycle" in checklist.problems[0].message
    assert parents(checklist) == {"A": ("Root",), "C": ("A",)}


def test_a_parent_that_a_problem_stops_holds_no_one():
    checklist = read(depending("Site", "Router") + task("Router", "type: http\ninterval: soon"))
    assert [each.name for each in checklist.problems] == ["Router"]
    assert ([each.name for each in checklist.tasks], parents(checklist)) == (["Site"], {})


def test_a_chain_may_be_longer_than_the_call_stack():
    lines = (f"  - {{name: t{n}, type: http, depends_on: t{n + 1}}}\n" for n in range(1500))
    checklist = read("heartbeat:\n checks:\n" + "".join(lines) + "  - {name: t1500, type: http}\n", "a.yaml")
    assert (checklist.problems, len(parents(checklist))) == ((), 1500)
