"""Is there a model for the tasks that need one, and does it answer? It is asked only if the user says so."""

from collections.abc import Iterator

from ivy_heartbeat.llm.budget import CallBudget
from ivy_heartbeat.llm.choice import model_in_effect
from ivy_heartbeat.llm.clients import ModelError, complete
from ivy_heartbeat.llm.listing import KeyNotTried, is_offered
from ivy_heartbeat.llm.prompt import Prompt
from ivy_heartbeat.model.checklist import Checklist, ModelSettings
from ivy_heartbeat.model.clock import SECOND
from ivy_heartbeat.model.llm import ServerSupport
from ivy_heartbeat.model.references import has_reference
from ivy_heartbeat.model.task import TaskDefinition
from ivy_heartbeat.model.text import counted
from ivy_heartbeat.services.doctor.diagnosis import Diagnosis, Installation, fault, ok, unknown, warning

_LISTING_SECONDS = 10
_ASK = "`doctor --ask-model` makes one short call, which may be billed"
_QUESTION = Prompt(system="This is a test of the connection.", user="Answer with the word: ready")


def examine(installation: Installation, checklist: Checklist) -> Iterator[Diagnosis]:
    runtime, settings = installation.runtime, checklist.settings
    model = model_in_effect(settings, runtime.host)
    if model is None:
        needy = [task.name for task in checklist.tasks if task.enabled and _needs_model(installation, task)]
        remedy = "Add `model:` to the settings" + ", or deploy with BedrockModel=ID" * bool(
            installation.stack
        )
        yield (
            fault(f'none is set, and "{needy[0]}" needs one', remedy)
            if needy
            else ok("none is set or needed")
        )
        return
    is_bedrock_on_stack = installation.stack and model.provider == "bedrock" and not has_reference(model.name)
    if is_bedrock_on_stack and model.name != runtime.host.bedrock_model:
        yield fault(f"the stack may not call {model.name}", f"Deploy with BedrockModel={model.name}")
        return
    try:
        yield _ask(installation, model) if installation.may_ask_model else _look_up(installation, model)
    except KeyNotTried as error:
        yield unknown(str(error), _ASK)
    except ModelError as error:
        yield fault(str(error), "Check that its server runs, and the settings under `model`")
    if CallBudget(runtime.board, settings.timezone, 0).today().calls >= model.daily_call_limit:
        yield warning(
            f"the personas have used today's {counted(model.daily_call_limit, 'call')}",
            "Raise `daily_call_limit`, or wait",
        )


def _needs_model(installation: Installation, task: TaskDefinition) -> bool:
    return task.type == "persona" or installation.runtime.checks[task.type].config.needs_model(task.config)


def _ask(installation: Installation, model: ModelSettings) -> Diagnosis:
    complete(model, installation.runtime.host, _QUESTION, None, model.timeout_ms / SECOND, ServerSupport())
    return ok(f"{model.name} answers a call from this machine")


def _look_up(installation: Installation, model: ModelSettings) -> Diagnosis:
    if model.provider == "bedrock":
        return unknown(f"{model.name} on Bedrock was not asked", _ASK)
    match is_offered(model, installation.runtime.host, _LISTING_SECONDS):
        case True:
            return ok(f"its server answers, and lists {model.name}")
        case False:  # some servers take any name
            return warning(f"its server does not list {model.name}", f"Correct `name`, or load it. {_ASK}")
    return unknown("its server answers, but gives no list of models", f"Check `base_url`. {_ASK}")
