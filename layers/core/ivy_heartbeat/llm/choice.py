"""Which model is used."""

from ivy_heartbeat.model.checklist import ModelSettings, Settings
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.structs import replace

NO_MODEL = (
    "no model is set. In the checklist's front matter, add `model:` with provider, base_url and name; "
    "or on AWS set the stack parameter BedrockModel"
)


def model_in_effect(settings: Settings, host: Host) -> ModelSettings | None:
    """The checklist's model or, if it names none, the stack's. None if neither does."""
    model = settings.model or ModelSettings(provider="bedrock")
    model = replace(model, proxy=model.proxy or settings.proxy)
    if model.name:
        return model
    return replace(model, name=host.bedrock_model) if host.bedrock_model else None
