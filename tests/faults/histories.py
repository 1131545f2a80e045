"""Random histories of failures, mutes, maintenance, edits and channel outages, and what must hold after."""

from ivy_heartbeat.app.operations.task_edits import edit_task, reset_task
from ivy_heartbeat.blackboard.jobs import EVERYTHING
from ivy_heartbeat.model.clock import MINUTE, iso
from ivy_heartbeat.model.errors import NotFound
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.notices.mutes import end_every_mute, mute, unmute
from tests.faults.simulation import SLOW, Simulation
from tests.servers.http import Reply

PARENTS = {"Router": [], "Switch": ["Router"], "Site": ["Switch"], "Shop": ["Router", "Disk"], "Disk": []}
SEVERITIES = ["low", "medium", "high", "critical"]
CHOICES = {
    "severity": SEVERITIES,
    "alert_after": [1, 1, 2, "2 of 4"],
    "recover_after": [1, 1, 2],
    "hold_flapping": [True, False, False],
    "interval": ["1m", "1m", "5m"],
    "remind_every": ["3m", "1d"],
    "timeout_seconds": [30, SLOW["timeout_seconds"]],
    "enabled": [True, True, True, False],
}


class History(Simulation):
    def __init__(self, world, webhook, random, **options):
        super().__init__(world, webhook, **options)
        self.random = random
        self.log = []
        self.heard = {}  # the notices that each channel has taken
        self.has_refused = False
        self._webhook = webhook
        self._causes = {}
        self._answers = {}  # the status that a channel answers with, while it does not work
        self._absent = set()
        self._settings = {}
        self._edits = 0
        self._channels = {"ops": {}, "chat": {}, "pager": {"min_severity": "high"}}
        self._keys = {name: {"channels": ["ops", "pager"], "hold_flapping": False} for name in PARENTS}
        webhook.routes["*"] = self._receive_on_channel
        self._save()

    def live(self, minutes):
        events = [self._fail_or_pass] * 6 + [self._outage_of_router, self._mute, self._quiet_hours]
        events += [self._maintenance, self._edit, self._edit, self._remove_or_restore, self._switch_by_api]
        events += [self._set_channels, self._rename_channel, self._set_min_severity, self._break_or_mend]
        for _ in range(minutes):
            for event in self.random.choices(events, k=self.random.randrange(4)):
                self.log.append(
                    (iso(self.world.clock()), event.__name__, event(self.random.choice([*PARENTS])))
                )
            self._save()
            self.minute()
            self.world.clock.advance(self.random.choice([0] * 8 + [4, 12]) * MINUTE)

    def end_all_holds(self):
        """Whatever is failing goes on failing, for long enough that flapping and every wait are over."""
        self._answers, self._settings = {}, {}
        for keys in self._keys.values():
            keys.pop("maintenance", None)
            keys["channels"] = [name for name in keys["channels"] if name in self._channels]
        self._save()
        end_every_mute(self.world.board, actor="test")
        for _ in range(5):
            self.calm_down()

    def verify_knowledge(self):
        """Each channel knows of exactly the incidents that are open, or of a failing task they depend on."""
        states = {state.name: state for state in self.world.board.tasks.states.all()}
        for name, state in states.items():
            is_failing = name in self.failing and state.standing == "scheduled"
            assert bool(state.incident) == is_failing, f"the incident of {name} does not match its results"
        for channel in self._channels:
            known = self._known_to(channel)
            for name, incident_id in known.items():
                assert states[name].incident_id == incident_id, f"{channel} never heard the end of {name}"
            for name, state in states.items():
                if state.incident and self._wants(channel, name):
                    assert self._is_explained(name, known, states), f"{channel} never heard of {name}"
        waiting = self.world.board.jobs.waiting(100).items
        assert {job.hold for job in waiting} <= {"parent"}, waiting
        for channel in self._channels:
            open_ids = {state.incident_id for state in states.values()}
            assert self.world.board.untold.of(channel).keys() <= open_ids, f"{channel} has a stray record"

    def verify_no_nagging(self):
        """Without faults, nothing arrives twice, and no end comes to a channel that has had no alert."""
        for channel, notices in self.heard.items():
            assert len({each["id"] for each in notices}) == len(notices), f"{channel} got a notice twice"
        alerted = {each.get("incidentId") for each in self.accepted if each["kind"] == "alert"}
        ended = {each["incidentId"] for each in self.accepted if each["kind"] in ("recovered", "closed")}
        assert self.has_refused or ended <= alerted

    def _known_to(self, channel):
        latest = {each["check"]: each for each in self.heard.get(channel, []) if "incidentId" in each}
        return {
            name: each["incidentId"] for name, each in latest.items() if each["kind"] in ("alert", "reminder")
        }

    def _wants(self, channel, name):
        keys, lowest = self._keys[name], self._channels[channel].get("min_severity", "low")
        is_severe_enough = SEVERITIES.index(keys.get("severity", "medium")) >= SEVERITIES.index(lowest)
        return channel in keys["channels"] and is_severe_enough

    def _is_explained(self, name, known, states):
        failing_parents = [each for each in PARENTS[name] if each in states and states[each].incident]
        return name in known or any(self._is_explained(each, known, states) for each in failing_parents)

    def _save(self):
        tasks = {
            name: {
                "type": "probe",
                "depends_on": [each for each in PARENTS[name] if each not in self._absent],
            }
            | keys
            for name, keys in self._keys.items()
            if name not in self._absent
        }
        channels = {
            name: {"webhook": self._webhook.url(f"/{name}/{self._edits}")} | keys
            for name, keys in self._channels.items()
        }
        self.world.write(tasks, interval="1m", channels=channels, defaults={"channels": []}, **self._settings)

    def _evaluate(self, _config, context):
        name = context.task.name
        return (
            Result.alert("down").because(self._causes.get(name, ""))
            if name in self.failing
            else Result.ok("up")
        )

    def _receive_on_channel(self, request):
        channel = request.path.split("/")[1]
        if channel in self._answers:
            self.has_refused |= self._answers[channel] == 400
            return Reply(self._answers[channel])
        return self._receive(request)

    def _take(self, request):
        super()._take(request)
        self.heard.setdefault(request.path.split("/")[1], []).append(request.json())

    # What can happen. Each gives a description, for the report of a history that breaks the property.

    def _fail_or_pass(self, name):
        self._causes[name] = self.random.choice("ab")
        self.failing ^= {name} if self.random.random() < 0.8 else set()
        return sorted(self.failing)

    def _outage_of_router(self, _name):
        behind = set(PARENTS) - {"Disk"}
        self.failing = self.failing - behind if "Router" in self.failing else self.failing | behind
        return sorted(self.failing)

    def _mute(self, name):
        name, minutes = self.random.choice([name, name, EVERYTHING]), self.random.choice([0, 3, 10, 600])
        if minutes:
            mute(self.world.board, name, minutes * MINUTE)
        else:
            unmute(self.world.board, name)
        return name, minutes

    def _quiet_hours(self, _name):
        self._settings = {} if self._settings else {"quiet_hours": "08:00-23:00"}
        return self._settings

    def _maintenance(self, name):
        now, minutes = self.world.clock(), self.random.choice([2, 8, 600])
        self._keys[name]["maintenance"] = [{"from": iso(now), "until": iso(now + minutes * MINUTE)}]
        return name, minutes

    def _edit(self, name):
        key = self.random.choice([*CHOICES])
        self._keys[name][key] = self.random.choice(CHOICES[key])
        return name, key, self._keys[name][key]

    def _remove_or_restore(self, name):
        self._absent = set() if self._absent else {name}
        return sorted(self._absent)

    def _switch_by_api(self, name):
        try:
            if self.world.task(name).overridden:
                return name, reset_task(self.world.runtime, name, actor="test").enabled
            return name, edit_task(self.world.runtime, name, actor="test", enabled=False).enabled
        except NotFound:
            return None

    def _set_channels(self, name):
        self._keys[name]["channels"] = self.random.sample([*self._channels, "opps"], self.random.randrange(4))
        return name, self._keys[name]["channels"]

    def _rename_channel(self, _name):
        self._edits += 1
        old, new = self.random.choice([*self._channels]), f"renamed{self._edits}"
        self._channels[new] = self._channels.pop(old)
        for keys in self._keys.values():
            keys["channels"] = [new if each == old else each for each in keys["channels"]]
        return old, new

    def _set_min_severity(self, _name):
        channel = self.random.choice([*self._channels])
        self._channels[channel]["min_severity"] = self.random.choice(["low", "low", "high"])
        return channel, self._channels[channel]["min_severity"]

    def _break_or_mend(self, _name):
        channel = self.random.choice([*self._channels])
        if not self._answers.pop(channel, None):
            self._answers[channel] = self.random.choice([503, 503, 400])
        return dict(self._answers)
