"""The settings as pytest flags. `python -m tests.plugin.setting_flags` writes the file that the plugin reads."""

import json

from pytest_lingtest.config.declarations import Declaration, flags_in
from pytest_lingtest.plugin.flags import SETTING_FLAGS_FILE

GROUPS = (
    *("project", "target", "selection", "pace", "report", "evidence", "limits"),
    *("model", "index", "analysis", "diagnosis", "trace"),
)


def setting_flags_json() -> str:
    """One flag a line. `workers` is left out, since in pytest that is xdist's job."""
    settings = (each for each in flags_in(*GROUPS) if each.name != "workers")
    lines = (f'  "--lingtest-{each.flag}": {json.dumps(_addoption_arguments(each))}' for each in settings)
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _addoption_arguments(setting: Declaration) -> dict[str, object]:
    if setting.is_switch:
        value = {"action": "store_const", "const": not setting.default}
    else:
        value = {"action": "append" if setting.is_list else "store", "metavar": setting.option.metavar}
    return {"dest": f"lingtest_{setting.name}", **value, "help": setting.help.replace("%", "%%")}


if __name__ == "__main__":
    SETTING_FLAGS_FILE.write_text(setting_flags_json(), "utf-8", newline="\n")
