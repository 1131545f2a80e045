"""What a channel hears after `ack`, and while a group is muted."""


def test_an_acknowledged_incident_gives_no_reminders_but_its_end_and_the_next_one_are_told(scene, hook, ops):
    scene.write({"Site": {"remind_every": "2m"}}, ops)
    scene.trouble["Site"] = "down"
    scene.beats()
    scene.world.cli("ack", "Site")
    scene.beats(4)
    scene.trouble.clear()
    scene.beats()
    scene.trouble["Site"] = "down"
    scene.beats(3)
    assert [kind for kind, _ in hook.told()] == ["alert", "recovered", "alert", "reminder"]


def test_a_groups_mute_holds_its_tasks_alerts_until_it_is_ended(scene, hook, ops):
    scene.write({"Site": {"group": "Shop"}, "Blog": {}}, ops)
    scene.beats()
    scene.trouble |= {"Site": "down", "Blog": "down"}
    assert scene.world.cli("mute", "--group", "shop", "--for", "1h").exit_code == 0
    scene.beats(2)
    assert hook.told() == [("alert", "Blog")]
    scene.world.cli("mute", "--group", "Shop", "--off")
    scene.beats()
    assert hook.told() == [("alert", "Blog"), ("alert", "Site")]
